"""Update a running Gazebo server through the `gz` command, which every installation has."""

import json
import re
import subprocess
from pathlib import Path

from scipy.spatial.transform import Rotation

from jaql_nav.errors import JaqlError
from jaql_nav.gazebo.scene_models import ModelPose, SceneUpdate, format_sdf_document
from jaql_nav.gazebo.world import WORLD_SERVICE_PREFIX

_ATTEMPT_TIMEOUTS = (2, 2, 3)  # seconds for each attempt at a service call
_COMMAND_TIMEOUT = 15  # seconds for the `gz` process to exit
_MIN_GZ_SIM_VERSION = 8  # Harmonic


def check_gazebo_installed() -> None:
    """Check the version of gz-sim, because Gazebo Classic also has a `gz` command."""
    version = re.match(r"\d+", _run_gz_command("sim", "--versions"))
    if version is None or int(version[0]) < _MIN_GZ_SIM_VERSION:
        raise JaqlError(
            "Gazebo Harmonic or later was not found: install ros-$ROS_DISTRO-ros-gz, or run `make gazebo`."
            " On Humble, pass simulator:=classic"
        )


def apply_scene_update(update: SceneUpdate, directory: Path) -> None:
    """Gazebo reads a new model from `directory` asynchronously, so `directory` must still exist after the call.

    The world is never reset, because a reset disables the contact sensor.
    """
    if update.model_to_remove:
        _call_world_service("remove", "Entity", f'name: "{update.model_to_remove}" type: MODEL')
    poses = " ".join(_format_pose_message(name, pose) for name, pose in update.poses.items())
    _call_world_service("set_pose_vector", "Pose_V", poses)
    if update.sdf_to_create:
        path = directory / "static_obstacles.sdf"  # a large scene would exceed the command-line length limit
        path.write_text(format_sdf_document(update.sdf_to_create))
        _call_world_service("create", "EntityFactory", f"sdf_filename: {json.dumps(str(path), ensure_ascii=False)}")


def _format_pose_message(name: str, pose: ModelPose) -> str:
    x, y, z, yaw = pose
    _, _, quaternion_z, quaternion_w = Rotation.from_euler("z", yaw).as_quat()
    return (
        f'pose {{name: "{name}" position {{x: {x:f} y: {y:f} z: {z:f}}}'
        f" orientation {{z: {quaternion_z:f} w: {quaternion_w:f}}}}}"
    )


def _call_world_service(service: str, request_type: str, request: str) -> None:
    """`request` is a gz.msgs.`request_type` in protobuf's text format.

    Under CPU load a response is sometimes lost, so the call is retried. Gazebo ignores a repeated removal or creation.
    """
    name = f"{WORLD_SERVICE_PREFIX}/{service}"
    options = ["-s", name, "--reqtype", f"gz.msgs.{request_type}", "--reptype", "gz.msgs.Boolean"]
    for timeout in _ATTEMPT_TIMEOUTS:
        # The exit code is 0 even on failure, so check the response itself.
        if "data: true" in _run_gz_command("service", *options, "--timeout", str(1000 * timeout), "--req", request):
            return
    raise JaqlError(
        f"Gazebo did not respond to {name} in {sum(_ATTEMPT_TIMEOUTS)} s: it has stopped, is in another GZ_PARTITION,"
        " or runs another world"
    )


def _run_gz_command(*arguments: str) -> str:
    """The command's standard output, or an empty string if `gz` is missing or times out."""
    try:
        return subprocess.run(["gz", *arguments], capture_output=True, text=True, timeout=_COMMAND_TIMEOUT).stdout
    except (FileNotFoundError, subprocess.TimeoutExpired):
        return ""
