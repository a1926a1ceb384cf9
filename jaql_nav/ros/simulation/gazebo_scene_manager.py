"""The base class of the simulator nodes for Gazebo and Gazebo Classic. It applies scenes and monitors Gazebo."""

import math
import time

import numpy as np
from nav_msgs.msg import Odometry
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Bool

from jaql_nav.common.enums import StringEnum
from jaql_nav.common.geometry import Array, Pose
from jaql_nav.errors import JaqlError
from jaql_nav.gazebo.laser import diagnose_scan
from jaql_nav.gazebo.scene_models import SceneModelManager, SceneUpdate
from jaql_nav.perception.scan import ProcessedScan
from jaql_nav.ros.common import topics
from jaql_nav.ros.common.messages import parse_odometry, parse_scan
from jaql_nav.ros.common.node import OK, WARN
from jaql_nav.ros.simulation.scene_manager import TRUE_POSE, SceneManagerNode
from jaql_nav.sim.scene import Scene

_START_POSE_TOLERANCE = (0.01, 0.005)  # metres and radians; small, because scenes may differ only in the start's yaw
_ODOMETRY_TIMEOUT = 5.0  # seconds
_HEALTH_CHECK_PERIOD = 0.5  # seconds


class _GazeboFault(StringEnum):
    NO_ODOMETRY = "Gazebo has sent no odometry: it has stalled or is paused, or the bridge is not running"
    NO_SCAN = (
        "Gazebo runs, but its laser sends nothing: the render engine has not started (ogre2 needs OpenGL 3.3 or EGL)"
    )
    ROBOT_NOT_MOVED = "Gazebo has not moved the robot to the scene's start: is its model named 'robot'?"


class GazeboSceneManagerNode(SceneManagerNode):
    """Subclasses implement `apply_scene_update`, and set `has_contact` at each contact."""

    def __init__(self) -> None:
        super().__init__()
        self.has_contact = False  # since the previous bumper message
        self._scene_timeout = self.declare_static_parameter("timeout", 15.0)
        self._model_manager = SceneModelManager(self.scene)
        self._stamped_odometry: tuple[float, Pose] | None = None
        self._stamped_true_pose: tuple[float, Pose] | None = None
        self._is_true_pose_pending = False  # until odometry with a matching stamp arrives
        self._last_match_time: float | None = None  # steady clock
        self._fault: str | None = _GazeboFault.NO_ODOMETRY  # why the scene is not ready
        self._scene_request_time = time.monotonic()
        self._odometry_at_scene_request: Pose | None = None
        self._bumper_publisher = self.create_topic_publisher(topics.BUMPER._replace(qos=topics.RELIABLE))
        self.create_topic_subscription(topics.ODOM, self._on_odometry)
        self.create_topic_subscription(TRUE_POSE, self._on_true_pose)
        self.create_topic_subscription(topics.SCAN, self._on_scan)
        self.create_steady_timer(_HEALTH_CHECK_PERIOD, self._check_health)

    def apply_scene_update(self, update: SceneUpdate) -> None:
        raise NotImplementedError

    def apply_scene(self, scene: Scene, move_robot: bool) -> None:
        if self._stamped_odometry is None:
            raise JaqlError("Gazebo has not started yet")
        self.apply_scene_update(self._model_manager.update_scene(scene, move_robot))
        if move_robot:
            self._fault, self._scene_request_time = _GazeboFault.NO_SCAN, time.monotonic()
            self._odometry_at_scene_request = self._stamped_odometry[1]

    def is_scene_ready(self) -> bool:
        """Gazebo responds before it applies an update, so the true pose and the scan must confirm the scene."""
        return self._fault is None

    def _on_scan(self, message: LaserScan) -> None:
        if self._fault is None or self._stamped_odometry is None or self._stamped_true_pose is None:
            return
        true_pose = self._stamped_true_pose[1]
        if self._odometry_at_scene_request is not None:
            # The robot may have been driven since the request, but no farther than its odometry reports.
            odometry_change = _compute_pose_difference(self._stamped_odometry[1], self._odometry_at_scene_request)
            if (_compute_pose_difference(true_pose, self.scene.start) > odometry_change + _START_POSE_TOLERANCE).any():
                self._fault = _GazeboFault.ROBOT_NOT_MOVED
                return
        self._fault = diagnose_scan(ProcessedScan(parse_scan(message), self.profile.laser), true_pose, self.scene)

    def _on_odometry(self, message: Odometry) -> None:
        self._stamped_odometry = parse_odometry(message)
        self._match_poses()

    def _on_true_pose(self, message: Odometry) -> None:
        self._stamped_true_pose, self._is_true_pose_pending = parse_odometry(message), True
        self._match_poses()

    def _match_poses(self) -> None:
        """Process each true pose once, when the odometry of the same control period has also arrived."""
        if self._stamped_odometry is None or self._stamped_true_pose is None or not self._is_true_pose_pending:
            return
        (t, true_pose), (odometry_time, odometry) = self._stamped_true_pose, self._stamped_odometry
        if abs(t - odometry_time) <= self.profile.control_period / 2:
            self._bumper_publisher.publish(Bool(data=self.has_contact))
            self.has_contact = self._is_true_pose_pending = False
            self._last_match_time = time.monotonic()
            if self._fault is _GazeboFault.NO_ODOMETRY:
                self._fault = _GazeboFault.NO_SCAN
            self.update_pose(t, true_pose, odometry)

    def _check_health(self) -> None:
        now = time.monotonic()
        if self._last_match_time is not None and now - self._last_match_time > _ODOMETRY_TIMEOUT:
            self._scene_request_time = now  # not an error, because the user may have paused Gazebo
            self.update_diagnostic("gazebo", WARN, _GazeboFault.NO_ODOMETRY.value)
        elif self._fault is None:
            self.update_diagnostic("gazebo", OK, "Gazebo is running")
        elif now - self._scene_request_time > self._scene_timeout:
            raise JaqlError(f"after {self._scene_timeout:g} s, {self._fault}")


def _compute_pose_difference(first: Pose, second: Pose) -> Array:
    """(2,): the distance in metres and the absolute yaw difference in radians."""
    return np.array([math.dist(first[:2], second[:2]), abs(math.remainder(first[2] - second[2], math.tau))])
