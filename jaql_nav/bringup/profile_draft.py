"""Draft profiles for `jaql check`: from conservative defaults, or from a Nav2 parameter file."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jaql_nav.common.config_loader import load_config_file, parse_float
from jaql_nav.errors import ProfileError
from jaql_nav.profile import LaserConfig, Profile, parse_profile, serialize_profile

# A wide, slow robot.
DEFAULT_DRAFT = Profile(
    radius=0.3, speed=0.15, max_turn_rate=0.8, control_period=0.1, goal_radius=0.2, laser=LaserConfig()
)

# The names of each limit in the controllers MPPI, DWB, Regulated Pure Pursuit and Graceful.
_SPEED_KEYS = ("vx_max", "max_vel_x", "desired_linear_vel", "max_linear_vel", "v_linear_max")
_REVERSE_KEYS = ("vx_min", "min_vel_x")
_TURN_KEYS = ("wz_max", "max_vel_theta", "rotate_to_heading_angular_vel", "v_angular_max")


def load_nav2_profile(path: Path, base: Profile) -> Profile:
    """`base`, with the footprint, limits and goal tolerances of a Nav2 parameter file. Raises ProfileError."""
    try:
        content = load_config_file(path)
        values = {key: value for key, value in serialize_profile(base).items() if key not in ("radius", "footprint")}
        values |= _read_shape(content) | _read_limits(content)
        values["speed"] = min(base.speed, values["max_speed"] or math.inf)
        return parse_profile(values)
    except ValueError as error:
        raise ProfileError(f"Nav2 parameters {path}: {error}") from None


def format_draft(profile: Profile, is_shape_known: bool, is_mount_known: bool) -> str:
    """A profile as YAML. Without a known mount it does not load, so that the robot cannot drive with a guess."""
    values = serialize_profile(profile)
    laser = ", ".join(f"{key}: {_format_value(value)}" for key, value in values.pop("laser").items())
    lines = {key: f"{key}: {_format_value(value)}" for key, value in values.items() if value is not None}
    if not is_shape_known:
        lines["radius"] += "  # a default: measure the circle that the robot sweeps, or give its footprint"
    lines["laser"] = ("" if is_mount_known else "# Measure and uncomment:\n# ") + f"laser: {{{laser}}}"
    return "\n".join(["# Drafted by jaql check.", *lines.values()]) + "\n"


def _read_shape(content: Any) -> dict[str, Any]:
    """The local costmap's, or else the global one's. As in Nav2, a footprint overrides a radius."""
    for name in ("local_costmap", "global_costmap"):
        costmap = list(_find_values(content, (name,)))
        for footprint in _find_values(costmap, ("footprint",)):
            if str(footprint).replace(" ", "") not in ("", "[]"):
                return {"footprint": footprint}
        for radius in _find_values(costmap, ("robot_radius",)):
            return {"radius": radius}
    raise ValueError("neither local_costmap nor global_costmap has a footprint or a robot_radius")


def _read_limits(content: Any) -> dict[str, float | None]:
    """Where the controllers and the velocity smoother differ, the stricter limit applies."""
    controller, smoother = (list(_find_values(content, (name,))) for name in ("controller_server", "velocity_smoother"))

    def read_numbers(keys: tuple[str, ...], smoother_key: str = "", axis: int = 0) -> list[float]:
        numbers = [parse_float(" or ".join(keys), value) for value in _find_values(controller, keys)]
        rows = [row for row in _find_values(smoother, (smoother_key,)) if isinstance(row, list) and len(row) > axis]
        return numbers + [parse_float(smoother_key, row[axis]) for row in rows]

    limits: dict[str, float | None] = {
        key: min(numbers)
        for key, numbers in {
            "max_speed": read_numbers(_SPEED_KEYS, "max_velocity"),
            "max_turn_rate": read_numbers(_TURN_KEYS, "max_velocity", axis=2),
            "goal_radius": read_numbers(("xy_goal_tolerance",)),
            "goal_yaw_tolerance": read_numbers(("yaw_goal_tolerance",)),
        }.items()
        if numbers
    }
    if yaw_tolerance := limits.get("goal_yaw_tolerance"):  # 6.28 is a common way to accept any heading
        limits["goal_yaw_tolerance"] = min(yaw_tolerance, math.pi)
    # The smoother's limit alone does not show that the robot may reverse while it navigates.
    if "max_speed" in limits and read_numbers(_REVERSE_KEYS):
        limits["max_reverse_speed"] = max(-max(read_numbers(_REVERSE_KEYS, "min_velocity")), 0.0) or None
    return limits


def _find_values(content: Any, keys: tuple[str, ...]) -> Iterator[Any]:
    """The values of `keys` at any depth, because plugins and namespaces nest them. A key may have a namespace."""
    if isinstance(content, list):
        for item in content:
            yield from _find_values(item, keys)
    elif isinstance(content, dict):
        for key, value in content.items():
            if str(key).replace(".", "/").rpartition("/")[2] in keys:
                yield value
            else:
                yield from _find_values(value, keys)


def _format_value(value: float | bool | list[Any]) -> str:
    """As YAML. Adding 0.0 converts -0.0 to 0.0, and an integer to a float."""
    if isinstance(value, list):
        return f"[{', '.join(map(_format_value, value))}]"
    return str(value).lower() if isinstance(value, bool) else str(round(value, 4) + 0.0)
