"""The arguments of sim.launch.py and gazebo.launch.py."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from jaql_nav.common.config_loader import parse_float
from jaql_nav.common.enums import LearnerName, StringEnum
from jaql_nav.errors import InputError
from jaql_nav.gazebo.world import SimulatorName

_MIN_FLOAT, _MAX_FLOAT = 0.01, 1000.0  # the range of `real_time_factor` and `timeout`


class TeacherName(StringEnum):
    SCRIPTED = "scripted"
    GAMEPAD = "gamepad"


class BridgeName(StringEnum):
    ROS_GZ = "ros_gz"
    JAQL = "jaql"


class LaunchArgument(NamedTuple):
    default: str | int | float | bool  # its type is the argument's type
    description: str
    choices: tuple[str, ...] = ()


def _make_enum_argument(default: StringEnum, description: str) -> LaunchArgument:
    return LaunchArgument(default.value, description, tuple(member.value for member in type(default)))


_COMMON_ARGUMENTS = {
    "robot": LaunchArgument("burger", "A built-in profile's name, or a profile's path"),
    "world": LaunchArgument("post", "A task such as open, post, clutter or room; a scene file; or a glob pattern"),
    "teacher": _make_enum_argument(TeacherName.SCRIPTED, "Who drives in phase one"),
    "gamepad": LaunchArgument("", "A gamepad layout's name or path; game_controller by default, for every robot"),
    "joy": LaunchArgument(True, "With the gamepad teacher, start its driver. False if `joy` is already published"),
    "teach": LaunchArgument(3, "Episodes in phase one"),
    "practise": LaunchArgument(5, "Episodes in phase two"),
    "scored": LaunchArgument(3, "Episodes in each evaluation, which follows every fifth episode and each phase"),
    "evaluate": LaunchArgument(0, "Episodes in a final evaluation, on new scenes"),
    "learner": _make_enum_argument(LearnerName.JAQL, "The learning method"),
    "seed": LaunchArgument(0, "The random seed of the scenes, the scripted teacher and the exploration"),
    "real_time_factor": LaunchArgument(1.0, "The maximum ratio of simulated time to real time"),
    "picture": LaunchArgument("", "A .png file for a plot of the episodes"),
    "results": LaunchArgument("", "A .json file for the episodes' outcomes and the evaluation metrics"),
    "trainer": LaunchArgument(True, "Run the schedule, then exit. If false, a button or service starts each episode"),
    "goal_heading": LaunchArgument(False, "Whether goals have a heading. It is implied if the world's goals have one"),
    "rviz": LaunchArgument(False, "Open RViz"),
}

ARGUMENTS = {
    "sim": {"model": LaunchArgument("sim.jaql", "The model file, which is created or continued"), **_COMMON_ARGUMENTS},
    "gazebo": {
        "model": LaunchArgument("gazebo.jaql", "The model file, which is created or continued"),
        **_COMMON_ARGUMENTS,
        "gui": LaunchArgument(True, "Open Gazebo's window"),
        "simulator": _make_enum_argument(SimulatorName.GAZEBO, "Gazebo Harmonic or later, or Gazebo Classic"),
        "bridge": _make_enum_argument(BridgeName.ROS_GZ, "ros_gz_bridge, or this package's gazebo_bridge"),
        "timeout": LaunchArgument(15.0, "Seconds that Gazebo may take to start, or to apply a scene"),
    },
}


def parse_arguments(launch_name: str, overrides: Mapping[str, str]) -> dict[str, Any]:
    """The typed value of every argument of the "sim" or "gazebo" launch, from `overrides` or else its default."""
    arguments = ARGUMENTS[launch_name]
    for name in overrides:
        if name not in arguments:
            raise InputError(f"unknown argument '{name}'; the arguments are: {', '.join(arguments)}")
    try:
        return {
            name: _parse_value(name, argument, overrides.get(name, str(argument.default)))
            for name, argument in arguments.items()
        }
    except ValueError as error:
        raise InputError(str(error)) from None


def _parse_value(name: str, argument: LaunchArgument, text: str) -> str | int | float | bool:
    if isinstance(argument.default, bool):
        return _validate_choice(name, text.lower(), ("true", "false")) == "true"
    if isinstance(argument.default, int):
        if not text.isdecimal() or int(text) >= 2**31:
            raise ValueError(f"{name} must be a non-negative integer below 2^31, not '{text}'")
        return int(text)
    if isinstance(argument.default, float):
        value = parse_float(name, text)
        if not _MIN_FLOAT <= value <= _MAX_FLOAT:
            raise ValueError(f"{name} must be {_MIN_FLOAT:g} to {_MAX_FLOAT:g}, not {text}")
        return value
    return _validate_choice(name, text, argument.choices) if argument.choices else text


def _validate_choice(name: str, text: str, choices: tuple[str, ...]) -> str:
    if text not in choices:
        raise ValueError(f"{name} must be {' or '.join(choices)}, not '{text}'")
    return text
