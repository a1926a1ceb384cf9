"""Distinguish another robot from an edited profile of the same robot.

Episodes are in SI units, so they stay valid when a profile is edited. Only another robot's are invalid.
"""

import math
import os
from pathlib import Path
from typing import Any, NamedTuple

from jaql_nav.profile import Profile, list_built_in_profiles, load_profile

# The built-in profiles of format 1, by the keys that it did not allow to change. Never edit these values.
_FORMAT_1_KEYS = ("radius", "speed", "max_speed", "max_turn_rate", "control_period")
_FORMAT_1_BUILT_INS: dict[tuple[float | None, ...], str] = {
    (0.125, 0.15, None, 0.85, 0.2): "burger",
    (0.24, 0.16, None, 0.68, 0.2): "waffle",
    (0.175, 0.25, None, 1.5, 0.125): "turtlebot4",
    (0.16, 0.25, None, 1.5, 0.1): "rosbot",
    (0.335, 0.5, None, 1.5, 0.1): "jackal",
}

# A smaller difference is a new measurement or a tuning of the same robot.
_RELATIVE_TOLERANCE = 0.2
_LASER_DISTANCE_TOLERANCE = 0.03  # metres
_LASER_YAW_TOLERANCE = 0.2  # radians


class RobotIdentity(NamedTuple):
    name: str | None = None  # a built-in profile's name, or a profile file's stem
    built_in: str | None = None  # the built-in profile that has the same values

    @classmethod
    def from_profile(cls, profile: Profile, robot: str | os.PathLike[str] | Profile | None) -> "RobotIdentity":
        """`robot` is the argument from which `profile` was loaded, if there was one."""
        built_in = next((name for name in list_built_in_profiles() if load_profile(name) == profile), None)
        return cls(Path(robot).stem if isinstance(robot, str | os.PathLike) else None, built_in)

    @classmethod
    def from_format_1(cls, serialized_profile: dict[str, Any]) -> "RobotIdentity":
        built_in = _FORMAT_1_BUILT_INS.get(tuple(serialized_profile.get(key) for key in _FORMAT_1_KEYS))
        return cls(built_in, built_in)

    def merge(self, newer: "RobotIdentity") -> "RobotIdentity":
        """The identity after a change of profile. A modified built-in robot keeps its `built_in`."""
        return RobotIdentity(newer.name or self.name, newer.built_in or self.built_in)


def describe_robot_mismatch(
    stored: Profile, stored_identity: RobotIdentity, requested: Profile, requested_identity: RobotIdentity
) -> str | None:
    """The evidence that `requested` is another robot and how to proceed, or None if it may be the same robot."""
    if stored_identity.built_in and requested_identity.built_in:
        if stored_identity.built_in == requested_identity.built_in:
            return None
        return (
            f"it was recorded with {stored_identity.built_in}, and the profile is {requested_identity.built_in}; "
            f"use the robot {stored_identity.built_in}, or a new model file"
        )
    if not _is_different(stored.radius, requested.radius) or not _has_different_laser(stored, requested):
        return None
    # Equal names suggest an edited file. They are not proof, because many robots have a robot.yaml.
    has_same_name = requested_identity.name is not None and requested_identity.name in stored_identity
    if has_same_name and not _has_different_limits(stored, requested):
        return None
    return (
        f"both its size (radius {stored.radius:g} m, not {requested.radius:g} m) and its laser differ from the "
        "profile's; use a new model file or, for the same robot, change one at a time with jaql train --robot"
    )


def _is_different(first: float, second: float) -> bool:
    return not math.isclose(first, second, rel_tol=_RELATIVE_TOLERANCE)


def _has_different_laser(stored: Profile, requested: Profile) -> bool:
    first, second = stored.laser, requested.laser
    return (
        math.dist((first.x, first.y), (second.x, second.y)) > _LASER_DISTANCE_TOLERANCE
        or abs(first.min_range - second.min_range) > _LASER_DISTANCE_TOLERANCE
        or abs(math.remainder(first.yaw - second.yaw, math.tau)) > _LASER_YAW_TOLERANCE
        or first.upside_down != second.upside_down
    )


def _has_different_limits(stored: Profile, requested: Profile) -> bool:
    return _is_different(stored.speed, requested.speed) or _is_different(stored.max_turn_rate, requested.max_turn_rate)
