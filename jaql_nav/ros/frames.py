"""TF for a simulated robot, from its odometry and its profile. Only RViz needs it."""

import math

from geometry_msgs.msg import Quaternion, TransformStamped
from nav_msgs.msg import Odometry
from scipy.spatial.transform import Rotation
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from jaql_nav.profile import LaserConfig
from jaql_nav.ros.common import topics
from jaql_nav.ros.common.node import JaqlNode, spin_node


class FramesNode(JaqlNode):
    def __init__(self) -> None:
        super().__init__("frames")
        static_publisher = self.create_topic_publisher(topics.Topic("/tf_static", TFMessage, topics.LATCHED))
        static_publisher.publish(TFMessage(transforms=[_make_laser_transform(self.profile.laser)]))
        self._tf_publisher = self.create_topic_publisher(topics.Topic("/tf", TFMessage, topics.RELIABLE))
        self.create_topic_subscription(topics.ODOM, self._on_odometry)

    def _on_odometry(self, message: Odometry) -> None:
        pose = message.pose.pose
        stamped = TransformStamped(header=message.header, child_frame_id=message.child_frame_id)
        stamped.transform.translation.x, stamped.transform.translation.y = pose.position.x, pose.position.y
        stamped.transform.rotation = pose.orientation
        self._tf_publisher.publish(TFMessage(transforms=[stamped]))


def _make_laser_transform(laser: LaserConfig) -> TransformStamped:
    """The pose of the frame `laser` in `base_link`."""
    stamped = TransformStamped(header=Header(frame_id="base_link"), child_frame_id="laser")
    stamped.transform.translation.x, stamped.transform.translation.y = laser.x, laser.y
    roll = math.pi if laser.upside_down else 0.0
    x, y, z, w = Rotation.from_euler("xyz", [roll, 0.0, laser.yaw]).as_quat().tolist()
    stamped.transform.rotation = Quaternion(x=x, y=y, z=z, w=w)
    return stamped


def main() -> None:
    spin_node(FramesNode)


if __name__ == "__main__":
    main()
