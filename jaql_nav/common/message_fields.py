"""Read the fields of standard ROS messages, whether rclpy or a bag reader decoded them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from jaql_nav.common.geometry import Array, Pose, Velocity


def stamp_to_seconds(stamp: Any) -> float:
    return stamp.sec + stamp.nanosec * 1e-9


def quaternions_to_yaws(quaternions: Array | Sequence[Sequence[float]]) -> Array:
    """The yaws (n,) of quaternions (n, 4) in x, y, z, w order, or NaN for one that is zero or not finite."""
    quaternions = np.reshape(quaternions, (-1, 4))
    with np.errstate(over="ignore"):
        norms = np.linalg.norm(quaternions, axis=1)
    is_valid = np.isfinite(norms) & (norms > 0)
    yaws = np.full(len(quaternions), math.nan)
    if is_valid.any():
        matrices = Rotation.from_quat(quaternions[is_valid]).as_matrix()
        yaws[is_valid] = np.arctan2(matrices[:, 1, 0], matrices[:, 0, 0])
    return yaws


def pose_from_message(pose: Any) -> Pose:
    """The planar pose of a geometry_msgs/Pose. Its yaw is NaN if the quaternion is invalid."""
    q = pose.orientation
    return pose.position.x, pose.position.y, float(quaternions_to_yaws([(q.x, q.y, q.z, q.w)])[0])


def velocity_from_message(message: Any) -> Velocity:
    """The planar velocity of a Twist or a TwistStamped."""
    twist = getattr(message, "twist", message)
    return Velocity(twist.linear.x, twist.angular.z)
