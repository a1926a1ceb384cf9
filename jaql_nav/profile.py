"""The robot profile: the parameters of a robot that cannot be learned."""

import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jaql_nav.common.config_loader import load_config_file, parse_angle, parse_float, validate_mapping
from jaql_nav.common.files import PACKAGE_DIRECTORY
from jaql_nav.common.footprint import Footprint, Vertices, get_footprint, parse_vertices
from jaql_nav.errors import ProfileError

PROFILE_DIRECTORY = PACKAGE_DIRECTORY / "profiles"

# The minimum, maximum and unit of each key. A value outside its range is probably in another unit.
_RANGES = {
    "radius": (0.02, 2.0, "m"),
    "speed": (0.01, 5.0, "m/s"),
    "max_speed": (0.01, 5.0, "m/s"),
    "max_reverse_speed": (0.01, 5.0, "m/s"),
    "goal_yaw_tolerance": (0.02, 3.15, "rad"),
    "max_turn_rate": (0.05, 6.29, "rad/s"),
    "control_period": (0.02, 1.0, "s"),
    "goal_radius": (0.02, 2.0, "m"),
    "stop_time": (0.05, 10.0, "s"),
    "laser.x": (-2.0, 2.0, "m"),
    "laser.y": (-2.0, 2.0, "m"),
    "laser.min_range": (0.0, 2.0, "m"),
}
_REQUIRED_KEYS = ("speed", "max_turn_rate", "control_period", "goal_radius", "laser")
_OPTIONAL_KEYS = ("radius", "footprint", "max_speed", "max_reverse_speed", "goal_yaw_tolerance", "stop_time")
_LASER_KEYS = ("x", "y", "yaw", "min_range", "upside_down")
_DEFAULT_STOP_TIME = 1.0  # seconds
_DEFAULT_YAW_TOLERANCE = 0.25  # radians


@dataclass(frozen=True)
class LaserConfig:
    """The laser's pose in the base frame, and the true radius of its blind zone. Metres and radians."""

    x: float = 0.0
    y: float = 0.0
    yaw: float = 0.0
    min_range: float = 0.0
    upside_down: bool = False


@dataclass(frozen=True)
class Profile:
    """SI units. `docs/reference.md` defines each key. With a `footprint`, `radius` is that of its bounding circle."""

    radius: float
    speed: float
    max_turn_rate: float
    control_period: float
    goal_radius: float
    laser: LaserConfig
    max_speed: float | None = None
    stop_time: float = _DEFAULT_STOP_TIME
    footprint: Vertices | None = None
    max_reverse_speed: float | None = None
    goal_yaw_tolerance: float = _DEFAULT_YAW_TOLERANCE

    @property
    def body(self) -> Footprint:
        """The robot's shape, whether a polygon or a disc."""
        return get_footprint(self.footprint or self.radius)

    @property
    def speed_limit(self) -> float:
        """The highest forward speed that may be commanded, in m/s."""
        return self.max_speed or self.speed

    def get_speed_limit(self, direction: float) -> float:
        """The limit in m/s for the sign of `direction`. Without `max_reverse_speed`, it is the same both ways."""
        return (direction < 0 and self.max_reverse_speed) or self.speed_limit


def list_built_in_profiles() -> list[str]:
    return sorted(path.stem for path in PROFILE_DIRECTORY.glob("*.yaml"))


def load_profile(robot: str | os.PathLike[str] | Profile) -> Profile:
    """The profile with this built-in name, or in the file at this path."""
    if isinstance(robot, Profile):
        return robot
    built_in_names = list_built_in_profiles()
    path = PROFILE_DIRECTORY / f"{robot}.yaml" if robot in built_in_names else Path(os.path.expanduser(robot))
    if not os.path.isfile(path):
        raise ProfileError(f"profile '{robot}' is not a file, nor one of: {', '.join(built_in_names)}")
    try:
        content = load_config_file(path)
        profile = parse_profile(content)
        # A yaw of 2 degrees, read as 2 radians, would make the collision monitor check the wrong side.
        if (yaw := profile.laser.yaw) and "." not in str(content["laser"]["yaw"]) and yaw.is_integer():
            raise ValueError(f"laser.yaw is {yaw:g}: write {math.radians(yaw):.4f} if that is degrees, or else {yaw}")
    except ValueError as error:
        raise ProfileError(f"profile {path}: {error}") from None
    return profile


def validate_profile(profile: Profile) -> Profile:
    """Apply the range checks of a profile file to a profile that was constructed in Python."""
    try:
        return parse_profile(serialize_profile(profile))
    except ValueError as error:
        raise ProfileError(f"profile: {error}") from None


def serialize_profile(profile: Profile) -> dict[str, Any]:
    """The inverse of `parse_profile`. Model files store these keys."""
    laser = profile.laser
    return {
        **({"footprint": list(map(list, profile.footprint))} if profile.footprint else {"radius": profile.radius}),
        "speed": profile.speed,
        "max_turn_rate": profile.max_turn_rate,
        "control_period": profile.control_period,
        "goal_radius": profile.goal_radius,
        "laser": {
            "x": laser.x,
            "y": laser.y,
            "yaw": laser.yaw,
            "min_range": laser.min_range,
            "upside_down": laser.upside_down,
        },
        "max_speed": profile.max_speed,
        "stop_time": profile.stop_time,
        "max_reverse_speed": profile.max_reverse_speed,
        "goal_yaw_tolerance": profile.goal_yaw_tolerance,
    }


def parse_profile(content: Any) -> Profile:
    """Build a profile from a mapping of its documented keys. Raises ValueError."""
    values = validate_mapping("the profile", content, _REQUIRED_KEYS + _OPTIONAL_KEYS, _REQUIRED_KEYS)
    if ("radius" in values) == ("footprint" in values):
        problem = "both are given" if "radius" in values else "the key 'radius' is missing from the profile"
        raise ValueError(f"give either radius or footprint: {problem}")
    footprint = parse_vertices(values["footprint"]) if "footprint" in values else None
    radius = get_footprint(footprint).radius if footprint else values["radius"]
    profile = Profile(
        radius=_parse_in_range("radius", radius),
        speed=_parse_in_range("speed", values["speed"]),
        max_turn_rate=_parse_in_range("max_turn_rate", values["max_turn_rate"]),
        control_period=_parse_in_range("control_period", values["control_period"]),
        goal_radius=_parse_in_range("goal_radius", values["goal_radius"]),
        laser=_parse_laser(values["laser"]),
        max_speed=_parse_optional("max_speed", values),
        stop_time=_parse_in_range("stop_time", values.get("stop_time", _DEFAULT_STOP_TIME)),
        footprint=footprint,
        max_reverse_speed=_parse_optional("max_reverse_speed", values),
        goal_yaw_tolerance=_parse_optional("goal_yaw_tolerance", values) or _DEFAULT_YAW_TOLERANCE,
    )
    if profile.speed > profile.speed_limit:
        raise ValueError(f"speed ({profile.speed:g}) is above max_speed ({profile.max_speed:g})")
    if profile.max_reverse_speed and not profile.max_speed:
        raise ValueError("max_reverse_speed needs max_speed, because a robot at constant speed never reverses")
    return profile


def _parse_laser(content: Any) -> LaserConfig:
    values = validate_mapping("laser", content, _LASER_KEYS)
    upside_down = values.get("upside_down", False)
    if not isinstance(upside_down, bool):
        raise ValueError("laser.upside_down must be true or false")
    x, y, min_range = (_parse_in_range(f"laser.{key}", values.get(key, 0.0)) for key in ("x", "y", "min_range"))
    return LaserConfig(x, y, parse_angle("laser.yaw", values.get("yaw", 0.0)), min_range, upside_down)


def _parse_optional(key: str, values: dict[str, Any]) -> float | None:
    return None if values.get(key) is None else _parse_in_range(key, values[key])


def _parse_in_range(key: str, value: Any) -> float:
    minimum, maximum, unit = _RANGES[key]
    result = parse_angle(key, value) if unit.startswith("rad") else parse_float(key, value)
    if not minimum <= result <= maximum:
        raise ValueError(f"{key} is {result:g}, but must be {minimum:g} to {maximum:g}, in {unit}")
    return result
