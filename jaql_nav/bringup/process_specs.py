"""The processes of a simulation, their parameters and their environment variables."""

import json
import os
import shutil
from pathlib import Path
from typing import Any, NamedTuple

from jaql_nav.bringup.arguments import BridgeName, TeacherName
from jaql_nav.bringup.operator_nodes import select_gamepad_driver
from jaql_nav.common.files import find_package_resource
from jaql_nav.control.gamepad import DEFAULT_LAYOUT, load_layout
from jaql_nav.errors import InputError
from jaql_nav.gazebo.scene_models import validate_scene
from jaql_nav.gazebo.server import check_gazebo_installed
from jaql_nav.gazebo.world import SimulatorName, world_sdf
from jaql_nav.profile import load_profile
from jaql_nav.sim.world import draw_scene, load_and_validate_scenes

PACKAGE = "jaql_nav"
ROBOT_NODES = ("obstacle_extractor", "goal_memory", "joystick_teacher", "learner", "guard")

# Without these, a real robot on the same host would move: its base subscribes to cmd_vel, and Nav2 to goal_pose.
# The option is spelt out, because gzserver parses -r as its own --record.
_REMAPPINGS = ["--remap", "cmd_vel:=jaql/sim/cmd_vel", "--remap", "goal_pose:=jaql/sim/goal_pose"]
_TIMEOUT_MARGIN = 10.0  # seconds added to the watchdogs, because a simulation stalls under CPU load
_CLASSIC_CLOCK_RATE = 50.0  # Hz
_RENDER_ENGINE_HINT = "its render engine may have failed to start: ogre2 needs OpenGL 3.3, or EGL with no display"


class ProcessSpec(NamedTuple):
    """One process of a simulation. The simulation ends when any of its processes exits."""

    name: str
    command: list[str]
    package: str | None = None  # the ROS package of the executable, or None for one on the PATH
    failure_hint: str = ""  # the likely cause of an unexpected exit, for a program that may not report one
    is_foreground: bool = False  # prints its progress and its own errors to the terminal
    is_closable: bool = False  # the user may close it, so exit code 0 is not an error


def get_environment_overrides() -> dict[str, str]:
    """Restrict traffic to loopback. A simulation needs no dead-man, so its commands must never reach a real robot."""
    return {
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        "ROS_STATIC_PEERS": "",
        "ROS_DISCOVERY_SERVER": "",
        **({"ROS_LOCALHOST_ONLY": "1"} if os.environ.get("ROS_DISTRO") == "humble" else {}),
        "GZ_IP": "127.0.0.1",
        "GZ_PARTITION": os.environ.get("GZ_PARTITION", f"jaql-{os.environ.get('ROS_DOMAIN_ID', 0)}"),
        "GAZEBO_IP": "127.0.0.1",
        "GAZEBO_MODEL_DATABASE_URI": "",  # otherwise Classic contacts its online model database
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
    }


def build_process_specs(arguments: dict[str, Any], directory: Path) -> list[ProcessSpec]:
    """The processes for the parsed `arguments`. Their parameter files and world file are written to `directory`."""
    scenes = load_and_validate_scenes(arguments["world"], load_profile(arguments["robot"]))
    parameters = {name: value for name, value in arguments.items() if value != ""}
    parameters |= {"require_deadman": False, "patience": _TIMEOUT_MARGIN}
    parameters.setdefault("gamepad", DEFAULT_LAYOUT)  # a simulated robot has no teleop of its own
    parameters["goal_heading"] |= any(scene.goal_yaw is not None for scene in scenes)
    if "simulator" in arguments:  # only the gazebo launch has this argument
        for scene in scenes:
            validate_scene(scene)
        world_path = _write_world_file(arguments, directory)
        is_classic = arguments["simulator"] == SimulatorName.CLASSIC
        build_specs = _build_classic_specs if is_classic else _build_gazebo_specs
        specs = build_specs(parameters, world_path, directory)
    else:
        specs = [_build_node_spec("simulator", parameters, directory)]
    specs += [_build_node_spec(name, parameters | {"use_sim_time": True}, directory) for name in ROBOT_NODES]
    if arguments["trainer"]:
        specs.append(_build_node_spec("trainer", parameters, directory)._replace(is_foreground=True))
    if arguments["teacher"] == TeacherName.GAMEPAD and arguments["joy"]:
        driver = select_gamepad_driver(load_layout(parameters["gamepad"]))
        ros_arguments = _build_ros_arguments("joy", dict(driver.parameters), directory)
        specs.append(ProcessSpec("joy", [driver.executable, *ros_arguments], driver.package))
    if arguments["rviz"]:
        config_path = find_package_resource("config/jaql.rviz")
        ros_arguments = _build_ros_arguments("rviz", {"use_sim_time": True}, directory)
        specs.append(_build_node_spec("frames", parameters, directory))
        specs.append(ProcessSpec("rviz", ["rviz2", "-d", str(config_path), *ros_arguments], "rviz2"))
    return specs


def _write_world_file(arguments: dict[str, Any], directory: Path) -> Path:
    profile, path = load_profile(arguments["robot"]), directory / "world.sdf"
    scene = draw_scene(arguments["world"], profile, [arguments["seed"], 0])
    path.write_text(world_sdf(profile, scene, arguments["simulator"], arguments["real_time_factor"]))
    return path


def _build_classic_specs(parameters: dict[str, Any], world_path: Path, directory: Path) -> list[ProcessSpec]:
    if shutil.which("gzserver") is None:
        raise InputError("the gzserver command was not found: install Classic with ros-humble-gazebo-ros-pkgs")
    plugins = ["-s", "libgazebo_ros_init.so", "-s", "libgazebo_ros_factory.so"]
    ros_arguments = _build_ros_arguments("gazebo", {"publish_rate": _CLASSIC_CLOCK_RATE}, directory)
    server_command = ["gzserver", str(world_path), *plugins, *ros_arguments, "--"]
    specs = [
        ProcessSpec("gazebo", server_command, failure_hint="is another gzserver running?"),
        _build_node_spec("classic_simulator", parameters, directory),
    ]
    if parameters["gui"]:
        specs.append(ProcessSpec("window", ["gzclient"], is_closable=True))
    return specs


def _build_gazebo_specs(parameters: dict[str, Any], world_path: Path, directory: Path) -> list[ProcessSpec]:
    check_gazebo_installed()
    bridge_parameters = {"config_file": str(find_package_resource("config/bridge.yaml"))}
    if parameters["bridge"] == BridgeName.JAQL:
        is_lockstep = parameters["real_time_factor"] > 1
        node_parameters = parameters | bridge_parameters | {"lockstep": is_lockstep}
        bridge = _build_node_spec("gazebo_bridge", node_parameters, directory)
    else:
        is_lockstep = False
        ros_arguments = _build_ros_arguments("bridge", bridge_parameters, directory)
        bridge = ProcessSpec("bridge", ["parameter_bridge", *ros_arguments], "ros_gz_bridge")

    server_command = ["gz", "sim", "-s"]
    if not is_lockstep:
        server_command.append("-r")  # start unpaused
    if not parameters["gui"]:
        server_command.append("--headless-rendering")
    specs = [
        ProcessSpec("gazebo", [*server_command, str(world_path)], failure_hint=_RENDER_ENGINE_HINT),
        bridge,
        _build_node_spec("gazebo_simulator", parameters, directory),
    ]
    if parameters["gui"]:
        hint = "with no display, pass gui:=false"
        specs.append(ProcessSpec("window", ["gz", "sim", "-g"], failure_hint=hint, is_closable=True))
    return specs


def _build_node_spec(name: str, parameters: dict[str, Any], directory: Path) -> ProcessSpec:
    return ProcessSpec(name, [name, *_build_ros_arguments(name, parameters, directory)], PACKAGE)


def _build_ros_arguments(name: str, parameters: dict[str, Any], directory: Path) -> list[str]:
    """Write `parameters` to a file in `directory`, and return the command-line arguments that load it.

    Every string is quoted. Otherwise ROS would parse a model named 2024 as a number.
    """
    lines = [f"    {key}: {json.dumps(value, ensure_ascii=False)}" for key, value in parameters.items()]
    path = directory / f"{name}.yaml"
    path.write_text("\n".join(["/**:", "  ros__parameters:", *lines, ""]), encoding="utf-8")
    return ["--ros-args", *_REMAPPINGS, "--params-file", str(path)]
