"""Planar poses and frames, in metres and radians. In the base frame, x is forward and y is left.

Vectorized code represents a position as the complex number x + iy, and a heading as a unit complex number, so that
rotation is multiplication.
"""

import math
from collections.abc import Iterable, Sized
from typing import Any, NamedTuple

import numpy as np

from jaql_nav.errors import InputError

Array = np.ndarray
Point = tuple[float, float]  # x, y
Pose = tuple[float, float, float]  # x, y, yaw
Goal = tuple[float, ...]  # x, y, and optionally yaw


class Velocity(NamedTuple):
    """A commanded or measured forward speed (m/s) and turn rate (rad/s, counter-clockwise positive)."""

    speed: float
    turn: float


ZERO_VELOCITY = Velocity(0.0, 0.0)


def wrap_angle(angles: Array) -> Array:
    """The equivalent angles in [-pi, pi)."""
    return (angles + math.pi) % math.tau - math.pi


def _make_rotation_matrix(yaw: float) -> Array:
    cos, sin = math.cos(yaw), math.sin(yaw)
    return np.array([[cos, -sin], [sin, cos]])


def to_local(pose: Pose, points: Array | Point) -> Array:
    """Transform points (..., 2) from the frame that `pose` is given in to the base frame of a robot at `pose`."""
    return (np.asarray(points) - pose[:2]) @ _make_rotation_matrix(pose[2])


def to_world(pose: Pose, points: Array | Point) -> Array:
    """The inverse of `to_local`."""
    return np.asarray(points) @ _make_rotation_matrix(pose[2]).T + pose[:2]


def pose_to_local(pose: Pose, other: Goal) -> Array:
    """As `to_local`, for a position (2,) or a pose (3,)."""
    yaws = [math.remainder(yaw - pose[2], math.tau) for yaw in other[2:]]
    return np.append(to_local(pose, (other[0], other[1])), yaws)


def pose_to_world(pose: Pose, other: Array | Goal) -> Goal:
    """The inverse of `pose_to_local`."""
    yaws = [math.remainder(yaw + pose[2], math.tau) for yaw in other[2:]]
    return (*to_world(pose, (other[0], other[1])).tolist(), *yaws)


def require_goal(goal: Iterable[float]) -> Goal:
    is_pose = isinstance(goal, Sized) and len(goal) == 3
    return require_finite("goal", goal, 3 if is_pose else 2)


def points_to_complex(points: Array) -> Array:
    """Convert rows (n, 2 or more) that start with x, y to complex positions (n,)."""
    return points[:, 0] + 1j * points[:, 1]


def complex_to_points(positions: Array) -> Array:
    """Convert complex positions (n,) to points (n, 2)."""
    return np.column_stack([positions.real, positions.imag])


def require_finite(name: str, values: Iterable[float], count: int) -> tuple[Any, ...]:
    """Return `values` as a tuple of `count` finite floats, or raise an InputError about the parameter `name`."""
    try:
        numbers = tuple(float(value) for value in values)
    except (TypeError, ValueError):
        numbers = ()
    if len(numbers) != count or not all(map(math.isfinite, numbers)):
        raise InputError(f"the {name} must be {count} finite number{'s' * (count > 1)}, not {values!r}")
    return numbers
