"""The base class of every simulator node. It selects scenes, and publishes their goals in the odometry frame."""

import math
from dataclasses import replace

from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Odometry
from rclpy.parameter import Parameter
from std_msgs.msg import Empty, Header

from jaql_nav.common.geometry import Goal, Pose, pose_to_local, pose_to_world
from jaql_nav.common.messages import EpisodeStatus
from jaql_nav.errors import InputError
from jaql_nav.ros.common import topics
from jaql_nav.ros.common.messages import decode_key_values, make_pose, make_stamp
from jaql_nav.ros.common.node import JaqlNode
from jaql_nav.sim.scene import Scene
from jaql_nav.sim.world import draw_scene

TRUE_POSE = topics.Topic("jaql/true_pose", Odometry, topics.RECENT)  # for evaluation; no robot node subscribes

_GOAL_DELAY_PERIODS = 3  # control periods before a new scene's goal is published, so that the nodes have scans of it
_GOAL_TOLERANCE = 1e-6  # metres


def is_goal_acknowledged(goal: Goal | None, status: EpisodeStatus) -> bool:
    """Whether the learner node's `status` reports `goal`, which is in the odometry frame."""
    return goal is not None and status.goal is not None and math.dist(goal[:2], status.goal[:2]) < _GOAL_TOLERANCE


class SceneManagerNode(JaqlNode):
    """Subclasses implement `apply_scene`, and call `update_pose` each control period.

    The parameters `world` and `scene_seed` select the next scene, and may be set at any time.
    """

    def __init__(self) -> None:
        super().__init__("simulator", default_robot="burger")
        self.declare_parameter("world", "post")
        self.declare_parameter("scene_seed", [self.declare_static_parameter("seed", 0), 0])
        self.scene = self._sample_next_scene()
        self._true_pose = self.scene.start
        self._ready_period_count = 0  # consecutive control periods in which the scene was ready
        self._goal: Goal | None = None  # in the odometry frame
        self._is_goal_acknowledged = False
        self._previous_goal: Goal | None = None  # set until the learner node has cleared it
        self._status = EpisodeStatus()
        self._goal_publisher = self.create_topic_publisher(topics.GOAL_POSE)
        self._carried_publisher = self.create_topic_publisher(topics.CARRIED)
        self.create_topic_subscription(topics.STATUS, self._on_status)
        self.create_trigger_service("new_scene", self._on_new_scene)
        self.create_trigger_service("move_posts", self._on_move_posts)

    def apply_scene(self, scene: Scene, move_robot: bool) -> None:
        """Set the scene's obstacles and, if `move_robot`, move the robot to its start. Odometry must not jump."""
        raise NotImplementedError

    def is_scene_ready(self) -> bool:
        """Whether the latest `apply_scene` has taken effect."""
        return True

    def update_pose(self, t: float, true_pose: Pose, odometry: Pose) -> None:
        """Record the poses at simulated time `t`, and publish the goal until the learner node acknowledges it."""
        self._true_pose = true_pose
        if self._previous_goal is not None:
            self._carried_publisher.publish(Empty())
        elif self._goal is None:
            self._ready_period_count = self._ready_period_count + 1 if self.is_scene_ready() else 0
            if self._ready_period_count >= _GOAL_DELAY_PERIODS:
                self._goal = pose_to_world(odometry, pose_to_local(true_pose, self.scene.goal_pose))
        self._is_goal_acknowledged |= is_goal_acknowledged(self._goal, self._status)
        if self._goal is not None and not self._is_goal_acknowledged:
            header = Header(stamp=make_stamp(t), frame_id="odom")
            pose = make_pose(*self._goal)
            pose.orientation.w *= len(self._goal) == 3  # a quaternion of zeros means any heading
            self._goal_publisher.publish(PoseStamped(header=header, pose=pose))

    def _on_status(self, message: DiagnosticStatus) -> None:
        self._status = decode_key_values(EpisodeStatus, message)
        if self._status.goal != self._previous_goal:
            self._previous_goal = None

    def _sample_next_scene(self) -> Scene:
        seed = list(self.get_parameter("scene_seed").value)
        if not seed or min(seed) < 0:
            raise InputError(f"the parameter 'scene_seed' must be one or more non-negative integers, not {seed}")
        scene = draw_scene(self.get_parameter("world").value, self.profile, seed)
        self.set_parameters([Parameter("scene_seed", value=[*seed[:-1], seed[-1] + 1])])
        return scene

    def _on_new_scene(self) -> str:
        scene = self._sample_next_scene()
        self.apply_scene(scene, move_robot=True)
        self._carried_publisher.publish(Empty())
        self._previous_goal = self._status.goal
        self.scene, self._ready_period_count = scene, 0
        self._goal, self._is_goal_acknowledged = None, False
        return f"set the scene '{scene.name}'"

    def _on_move_posts(self) -> str:
        """Apply the next scene's obstacles, without changing the robot's pose or its goal."""
        scene = replace(
            self._sample_next_scene(), start=self._true_pose, goal=self.scene.goal, goal_yaw=self.scene.goal_yaw
        )
        scene.validate_start_clearance(self.profile.body)
        self.apply_scene(scene, move_robot=False)
        self.scene = scene
        return f"set the obstacles of '{scene.name}'"
