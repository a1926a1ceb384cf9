"""Conversions between Gazebo and ROS messages, as in ros_gz_bridge, for the types that this package bridges."""

from array import array
from collections.abc import Callable
from typing import Any, NamedTuple

from builtin_interfaces.msg import Time
from geometry_msgs.msg import Twist
from gz.msgs11 import boolean_pb2, clock_pb2, laserscan_pb2, odometry_pb2, twist_pb2
from nav_msgs.msg import Odometry
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Bool, Header

from jaql_nav.common.enums import StringEnum


class BridgeDirection(StringEnum):
    GZ_TO_ROS = "GZ_TO_ROS"
    ROS_TO_GZ = "ROS_TO_GZ"


class Conversion(NamedTuple):
    ros_type: Any
    gz_type: Any
    convert: Callable[[Any], Any]


def _convert_time(time: Any) -> Time:
    return Time(sec=time.sec, nanosec=time.nsec)


def _get_header_value(header: Any, key: str) -> str:
    return next((pair.value[0] for pair in header.data if pair.key == key), "")


def _copy_fields(source: Any, target: Any, fields: str = "xyz") -> None:
    for field in fields:
        setattr(target, field, getattr(source, field))


def _convert_odometry(message: Any) -> Odometry:
    header = Header(stamp=_convert_time(message.header.stamp), frame_id=_get_header_value(message.header, "frame_id"))
    result = Odometry(header=header, child_frame_id=_get_header_value(message.header, "child_frame_id"))
    _copy_fields(message.pose.position, result.pose.pose.position)
    _copy_fields(message.pose.orientation, result.pose.pose.orientation, "xyzw")
    _copy_fields(message.twist.linear, result.twist.twist.linear)
    _copy_fields(message.twist.angular, result.twist.twist.angular)
    return result


def _convert_scan(message: Any) -> LaserScan:
    return LaserScan(
        header=Header(stamp=_convert_time(message.header.stamp), frame_id=message.frame),
        angle_min=message.angle_min,
        angle_max=message.angle_max,
        angle_increment=message.angle_step,
        range_min=message.range_min,
        range_max=message.range_max,
        ranges=array("f", message.ranges),
    )


def _convert_twist(message: Twist) -> Any:
    result = twist_pb2.Twist()
    _copy_fields(message.linear, result.linear)
    _copy_fields(message.angular, result.angular)
    return result


# Keyed by a bridge file's `direction`, `ros_type_name` and `gz_type_name`.
CONVERSIONS: dict[tuple[str, str, str], Conversion] = {
    (BridgeDirection.GZ_TO_ROS, "rosgraph_msgs/msg/Clock", "gz.msgs.Clock"): Conversion(
        Clock, clock_pb2.Clock, lambda message: Clock(clock=_convert_time(message.sim))
    ),
    (BridgeDirection.GZ_TO_ROS, "std_msgs/msg/Bool", "gz.msgs.Boolean"): Conversion(
        Bool, boolean_pb2.Boolean, lambda message: Bool(data=message.data)
    ),
    (BridgeDirection.GZ_TO_ROS, "nav_msgs/msg/Odometry", "gz.msgs.Odometry"): Conversion(
        Odometry, odometry_pb2.Odometry, _convert_odometry
    ),
    (BridgeDirection.GZ_TO_ROS, "sensor_msgs/msg/LaserScan", "gz.msgs.LaserScan"): Conversion(
        LaserScan, laserscan_pb2.LaserScan, _convert_scan
    ),
    (BridgeDirection.ROS_TO_GZ, "geometry_msgs/msg/Twist", "gz.msgs.Twist"): Conversion(
        Twist, twist_pb2.Twist, _convert_twist
    ),
}
