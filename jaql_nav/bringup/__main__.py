"""`python -m jaql_nav.bringup sim|gazebo NAME:=VALUE ...`: the simulation launch files, without `ros2 launch`."""

import sys
import tempfile
from pathlib import Path

from jaql_nav.bringup.arguments import ARGUMENTS, BridgeName, parse_arguments
from jaql_nav.bringup.process_specs import build_process_specs
from jaql_nav.bringup.supervisor import supervise_processes
from jaql_nav.errors import ERROR_PREFIX, InputError, JaqlError

_DEFAULTS_WITHOUT_ROS = {"sim": {}, "gazebo": {"bridge": BridgeName.JAQL.value, "gui": "false"}}


def main(launch_name: str = "", *assignments: str) -> int:
    if launch_name not in ARGUMENTS or not all(":=" in assignment for assignment in assignments):
        raise InputError("usage: python -m jaql_nav.bringup sim|gazebo [NAME:=VALUE ...]")
    overrides = dict(assignment.split(":=", 1) for assignment in assignments)
    arguments = parse_arguments(launch_name, _DEFAULTS_WITHOUT_ROS[launch_name] | overrides)
    with tempfile.TemporaryDirectory(prefix="jaql-") as directory:
        return supervise_processes(build_process_specs(arguments, Path(directory)), Path(directory))


if __name__ == "__main__":
    try:
        sys.exit(main(*sys.argv[1:]))
    except JaqlError as error:
        sys.exit(f"{ERROR_PREFIX}{error}")
