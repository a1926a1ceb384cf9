"""Render the templates in worlds/: one robot, sized from its profile, in any scene, for Gazebo or Gazebo Classic."""

import math
from string import Template
from typing import Any
from xml.etree import ElementTree

from jaql_nav.common.enums import StringEnum
from jaql_nav.common.files import find_package_resource
from jaql_nav.errors import ProfileError
from jaql_nav.gazebo.robot_model import DriveType, compute_robot_values, get_drive_type
from jaql_nav.gazebo.scene_models import SceneModelManager, format_pose
from jaql_nav.profile import Profile
from jaql_nav.sim.hardware import get_default_hardware
from jaql_nav.sim.scene import Scene

WORLD_SERVICE_PREFIX = "/world/jaql"

_MAX_PHYSICS_STEP = 0.01  # seconds


class SimulatorName(StringEnum):
    GAZEBO = "gazebo"  # Harmonic or later
    CLASSIC = "classic"


def count_physics_steps(profile: Profile) -> int:
    """The physics steps per control period. It is an integer, so the sensors publish at the end of each period."""
    return math.ceil(profile.control_period / _MAX_PHYSICS_STEP - 1e-9)


def world_sdf(
    profile: Profile, scene: Scene, simulator: str = SimulatorName.GAZEBO, real_time_factor: float = 1.0
) -> str:
    """The content of a complete world file. `simulator` is "gazebo" or "classic"."""
    physics_step = profile.control_period / count_physics_steps(profile)
    drive_type = get_drive_type(get_default_hardware(profile)[0])
    if simulator == SimulatorName.CLASSIC:
        if drive_type == DriveType.ACKERMANN:
            raise ProfileError("a car needs Gazebo Harmonic or later, and not simulator:=classic")
        drive_type = DriveType.DIFFERENTIAL
    values = compute_robot_values(profile, drive_type) | {
        "start_pose": format_pose((*scene.start[:2], 0.0, scene.start[2])),
        "physics_step": physics_step,
        "real_time_factor": real_time_factor,
        "steps_per_second": real_time_factor / physics_step,
    }
    plugins = ElementTree.fromstring(_render_template(f"{simulator}_plugins.xml", values))
    values |= plugins.attrib
    values |= {group.tag: "".join(ElementTree.tostring(element, "unicode") for element in group) for group in plugins}
    robot_model = _render_template("robot.sdf", values)
    scene_models = SceneModelManager(scene).format_initial_models(profile.goal_radius)
    return _render_template("world.sdf", values | {"models": f"{robot_model}\n{scene_models}"})


def _render_template(name: str, values: dict[str, Any]) -> str:
    return Template(find_package_resource(f"worlds/{name}").read_text()).substitute(values)
