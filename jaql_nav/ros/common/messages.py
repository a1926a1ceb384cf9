"""Conversions between standard ROS messages and the core's types."""

import json
from array import array
from typing import TypeVar

import numpy as np
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from geometry_msgs.msg import Pose as PoseMessage
from geometry_msgs.msg import PoseArray, Quaternion, Twist
from nav_msgs.msg import Odometry
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import LaserScan, PointCloud2, PointField
from std_msgs.msg import Header

from jaql_nav.common.geometry import Goal, Pose, Velocity, require_finite
from jaql_nav.common.message_fields import pose_from_message, stamp_to_seconds
from jaql_nav.common.messages import CommandFeedback, CommandRequest, EpisodeStatus
from jaql_nav.mapping.obstacles import Obstacles
from jaql_nav.perception.scan import Scan

MessageT = TypeVar("MessageT", CommandRequest, CommandFeedback, EpisodeStatus)

# The published `DiagnosticStatus.name` of each type. It is part of the wire format, and not the class name.
_WIRE_NAMES: dict[type, str] = {CommandRequest: "Wanted", CommandFeedback: "Ruling", EpisodeStatus: "Status"}

_FIELD_DTYPE = np.dtype("<f4")
_POINT_FIELDS = [
    PointField(name=name, offset=_FIELD_DTYPE.itemsize * index, datatype=PointField.FLOAT32, count=1)
    for index, name in enumerate(("x", "y", "z", "radius"))
]
_CYLINDER_COLUMNS = [0, 1, 3]  # x, y and radius


def make_stamp(t: float) -> Time:
    sec, nanosec = divmod(round(t * 1e9), 10**9)
    return Time(sec=sec, nanosec=nanosec)


def parse_pose(message: PoseMessage) -> Pose:
    """The planar pose. Raises InputError unless it is finite."""
    return require_finite("pose", pose_from_message(message), 3)


def parse_odometry(message: Odometry) -> tuple[float, Pose]:
    """The stamp in seconds, and the planar pose. Raises InputError unless the pose is finite."""
    return stamp_to_seconds(message.header.stamp), parse_pose(message.pose.pose)


def make_pose(x: float, y: float, yaw: float = 0.0) -> PoseMessage:
    _, _, z, w = Rotation.from_rotvec([0.0, 0.0, yaw]).as_quat().tolist()
    message = PoseMessage(orientation=Quaternion(z=z, w=w))
    message.position.x, message.position.y = float(x), float(y)
    return message


def make_goal(goal: Goal | None) -> PoseArray:
    """No pose for no goal, one for a position, and the same pose twice if its heading counts."""
    return PoseArray(poses=[make_pose(*goal)] * (len(goal) - 1) if goal else [])


def parse_goal(message: PoseArray) -> Goal | None:
    """The inverse of `make_goal`."""
    return parse_pose(message.poses[0])[: 1 + len(message.poses)] if message.poses else None


def make_twist(velocity: Velocity) -> Twist:
    message = Twist()
    message.linear.x, message.angular.z = map(float, velocity)
    return message


def parse_scan(message: LaserScan) -> Scan:
    stamp = stamp_to_seconds(message.header.stamp)
    return Scan(message.ranges, message.angle_min, message.angle_increment, message.range_min, message.range_max, stamp)


def make_scan(header: Header, scan: Scan) -> LaserScan:
    """The stamp is that of `header`, and `scan.stamp` is ignored."""
    return LaserScan(
        header=header,
        angle_min=float(scan.angle_min),
        angle_max=float(scan.angle_min + scan.angle_increment * (len(scan.ranges) - 1)),
        angle_increment=float(scan.angle_increment),
        range_min=float(scan.range_min),
        range_max=float(scan.range_max),
        ranges=array("f", np.asarray(scan.ranges, dtype=np.float32).tobytes()),
    )


def parse_obstacles(message: PointCloud2) -> Obstacles:
    """The inverse of `make_point_cloud`."""
    rows = np.frombuffer(message.data, dtype=_FIELD_DTYPE).reshape(-1, len(_POINT_FIELDS))
    discs = rows[:, _CYLINDER_COLUMNS].astype(float)
    is_cylinder = discs[:, 2] > 0
    return Obstacles(discs[is_cylinder], discs[~is_cylinder, :2])


def make_point_cloud(header: Header, obstacles: Obstacles) -> PointCloud2:
    """One row (x, y, z, radius) for each cylinder, then one with radius 0 for each surface point."""
    cylinder_count = len(obstacles.cylinders)
    rows = np.zeros((cylinder_count + len(obstacles.points), len(_POINT_FIELDS)), dtype=_FIELD_DTYPE)
    rows[:cylinder_count, _CYLINDER_COLUMNS] = obstacles.cylinders
    rows[cylinder_count:, :2] = obstacles.points
    return PointCloud2(
        header=header,
        height=1,
        width=len(rows),
        fields=_POINT_FIELDS,
        point_step=_FIELD_DTYPE.itemsize * len(_POINT_FIELDS),
        row_step=rows.nbytes,
        data=array("B", rows.tobytes()),
        is_dense=True,
    )


def decode_key_values(message_type: type[MessageT], message: DiagnosticStatus) -> MessageT:
    return message_type.from_dict({pair.key: json.loads(pair.value) for pair in message.values})


def encode_key_values(message: CommandRequest | CommandFeedback | EpisodeStatus) -> DiagnosticStatus:
    """JSON values in a standard message, so that the package needs no custom interfaces."""
    values = [KeyValue(key=key, value=json.dumps(value, default=float)) for key, value in message.to_dict().items()]
    return DiagnosticStatus(name=_WIRE_NAMES[type(message)], values=values)
