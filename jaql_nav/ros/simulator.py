"""The built-in simulator as a ROS robot. It subscribes to `cmd_vel`, and publishes sensor data and `/clock`."""

import math

import numpy as np
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from std_msgs.msg import Bool, Header

from jaql_nav.common.geometry import ZERO_VELOCITY, Pose
from jaql_nav.common.message_fields import velocity_from_message
from jaql_nav.ros.common import topics
from jaql_nav.ros.common.messages import make_pose, make_scan, make_stamp, make_twist
from jaql_nav.ros.common.node import spin_node
from jaql_nav.ros.simulation.lockstep import LockstepScheduler
from jaql_nav.ros.simulation.scene_manager import TRUE_POSE, SceneManagerNode
from jaql_nav.sim.robot import SimulatedRobot
from jaql_nav.sim.scene import Scene


class SimulatorNode(SceneManagerNode):
    def __init__(self) -> None:
        super().__init__()
        self._rng = np.random.default_rng(self.get_parameter("seed").value)
        self._robot = SimulatedRobot(self.profile, self.scene, self._rng)
        self._command, self._step_count = ZERO_VELOCITY, 0
        self._odometry_publisher, self._true_pose_publisher, self._scan_publisher, self._bumper_publisher = (
            self.create_topic_publisher(topic._replace(qos=topics.RELIABLE))
            for topic in (topics.ODOM, TRUE_POSE, topics.SCAN, topics.BUMPER)
        )
        self.create_topic_subscription(topics.Topic(topics.CMD_VEL, Twist, topics.RELIABLE), self._on_command)
        self._scheduler = LockstepScheduler(self, self._step_simulation)
        self._step_simulation()

    def apply_scene(self, scene: Scene, move_robot: bool) -> None:
        self._robot = SimulatedRobot(self.profile, scene, self._rng, odometry=self._robot.odometry)

    def _on_command(self, message: Twist) -> None:
        command = velocity_from_message(message)
        self._command = command if all(map(math.isfinite, command)) else ZERO_VELOCITY

    def _step_simulation(self) -> None:
        robot = self._robot
        robot.advance(self._command, self.profile.control_period)
        self._step_count += 1
        t = self._step_count * self.profile.control_period
        self._odometry_publisher.publish(self._make_odometry(t, "odom", robot.odometry))
        self._true_pose_publisher.publish(self._make_odometry(t, "world", robot.pose))
        self._bumper_publisher.publish(Bool(data=robot.bumped))
        self._scan_publisher.publish(make_scan(Header(stamp=make_stamp(t), frame_id="laser"), robot.scan()))
        self.update_pose(t, robot.pose, robot.odometry)
        self._scheduler.on_sensors_published(t)

    def _make_odometry(self, t: float, frame_id: str, pose: Pose) -> Odometry:
        message = Odometry(header=Header(stamp=make_stamp(t), frame_id=frame_id), child_frame_id="base_link")
        message.pose.pose, message.twist.twist = make_pose(*pose), make_twist(self._robot.velocity)
        return message


def main() -> None:
    spin_node(SimulatorNode)


if __name__ == "__main__":
    main()
