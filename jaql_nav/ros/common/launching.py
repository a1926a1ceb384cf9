"""Shared by the launch files: a simulation's description for `ros2 launch`, and the process exit handler."""

import atexit
import tempfile
from functools import partial
from pathlib import Path

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction, SetEnvironmentVariable, Shutdown
from launch.events.process import ProcessExited
from launch_ros.substitutions import ExecutableInPackage

from jaql_nav.bringup.arguments import ARGUMENTS, parse_arguments
from jaql_nav.bringup.process_specs import ProcessSpec, build_process_specs, get_environment_overrides


def build_launch_description(launch_name: str) -> LaunchDescription:
    """`launch_name` is "sim" or "gazebo"."""
    directory = tempfile.TemporaryDirectory(prefix="jaql-")
    atexit.register(directory.cleanup)  # the description may be garbage collected before the nodes read their files

    def build_actions(context: LaunchContext) -> list[Action]:
        values = {name: context.launch_configurations[name] for name in ARGUMENTS[launch_name]}
        specs = build_process_specs(parse_arguments(launch_name, values), Path(directory.name))
        return [_build_process_action(spec, context) for spec in specs]

    declarations = [
        DeclareLaunchArgument(name, default_value=str(default), description=description, choices=list(choices) or None)
        for name, (default, description, choices) in ARGUMENTS[launch_name].items()
    ]
    variables = [SetEnvironmentVariable(name, value) for name, value in get_environment_overrides().items()]
    return LaunchDescription([*declarations, *variables, OpaqueFunction(function=build_actions)])


def _build_process_action(spec: ProcessSpec, context: LaunchContext) -> Action:
    """The executable is resolved immediately, so a missing package is reported before any process starts."""
    executable, *arguments = spec.command
    if spec.package:
        executable = ExecutableInPackage(executable, spec.package).perform(context)
    on_exit = partial(handle_process_exit, spec.name, failure_hint=spec.failure_hint)
    return ExecuteProcess(cmd=[executable, *arguments], name=spec.name, output="screen", on_exit=on_exit)


def handle_process_exit(
    name: str, event: ProcessExited, context: LaunchContext, failure_hint: str = ""
) -> Action | None:
    """Shut the launch down when the process `name` exits."""
    if context.is_shutdown:
        return None
    if event.returncode:  # only an exception makes `ros2 launch` exit with a non-zero code
        raise RuntimeError("; ".join(filter(None, [f"{name} failed", failure_hint])))
    return Shutdown(reason=f"{name} has exited")
