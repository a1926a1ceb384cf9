"""The chassis, wheels and drive plugin of Gazebo's robot, from its footprint and its simulated hardware."""

import math
from typing import Any

import numpy as np

from jaql_nav.common.enums import StringEnum
from jaql_nav.common.footprint import Footprint
from jaql_nav.errors import ProfileError
from jaql_nav.profile import Profile
from jaql_nav.sim.hardware import Dynamics, get_default_hardware

_MASS = 5.0  # kg
_WHEEL_RADIUS, _CASTER_RADIUS = 0.04, 0.02  # metres
_WHEEL_INSET = 0.005  # metres from the chassis's side to the outside of a wheel
_MIN_HALF_WIDTH = 0.085  # metres: a narrower chassis cannot contain the wheels
_PANEL_THICKNESS, _CHASSIS_HEIGHT, _CHASSIS_Z = 0.02, 0.1, 0.08  # metres
_SKID_AXLE_FRACTION = 0.5  # of the chassis's extent ahead of and behind the origin
# A fraction of the rear track. AckermannSteering's odometry averages the two steering angles, so its yaw error grows
# with the square of the front track.
_STEERED_TRACK_FRACTION = 0.4
_MIN_CASTER_OFFSET = 0.03  # metres from the axle
_MIN_LASER_RANGE = 0.05  # metres
_BEAM_COUNT = 720  # with 360, the rendered laser misses a fifth of the hits on a 3-inch post
_ACCELERATION_TIME = 0.25  # seconds from rest to a limit, unless the hardware is slower

_CHASSIS_MATERIAL = "<material><ambient>0.1 0.35 0.8 1</ambient><diffuse>0.1 0.35 0.8 1</diffuse></material>"
_FRICTIONLESS = "<mu>0</mu><mu2>0</mu2>"
# Viscous friction along the axle (slip1, in m/s per N) lets the base skid about its centre. The high Coulomb limits
# prevent longitudinal slip, and a small slip1 limits the lateral drift in turns, which odometry cannot measure.
_SKID_FRICTION = "<fdir1>0 1 0</fdir1><mu>8</mu><mu2>8</mu2><slip1>0.005</slip1>"
# Wheels and casters may extend beyond the footprint, so they share no bit with the obstacles of scene_models.py.
_WHEEL_COLLIDE_BITMASK = "0x01"
_LIGHT_INERTIAL = (
    "<inertial><mass>0.3</mass><inertia><ixx>0.001</ixx><iyy>0.001</iyy><izz>0.001</izz></inertia></inertial>"
)
_SIDES = {"left": 1, "right": -1}


class DriveType(StringEnum):
    """It belongs to the simulated hardware. The learner is never told it."""

    DIFFERENTIAL = "differential"
    SKID = "skid"
    ACKERMANN = "ackermann"


def get_drive_type(dynamics: Dynamics) -> DriveType:
    if dynamics.wheelbase is not None:
        return DriveType.ACKERMANN
    return DriveType.SKID if dynamics.skid_loss else DriveType.DIFFERENTIAL


def compute_robot_values(profile: Profile, drive_type: DriveType) -> dict[str, Any]:
    """The values of the placeholders in worlds/ that depend on the robot, in SI units."""
    body, laser, (dynamics, lidar) = profile.body, profile.laser, get_default_hardware(profile)
    if body.half_width < _MIN_HALF_WIDTH:
        raise ProfileError(f"Gazebo's robot needs a radius or half width of at least {_MIN_HALF_WIDTH} m")
    rear, front = body.vertices[:, 0].min() - body.padding, body.vertices[:, 0].max() + body.padding
    wheel_y, wheelbase = body.half_width - _WHEEL_RADIUS - _WHEEL_INSET, dynamics.wheelbase or 0.0
    axles = {
        DriveType.DIFFERENTIAL: {"rear": 0.0},
        DriveType.SKID: {
            "rear": -_SKID_AXLE_FRACTION * min(front, -rear),
            "front": _SKID_AXLE_FRACTION * min(front, -rear),
        },
        DriveType.ACKERMANN: {"rear": 0.0, "front": wheelbase},
    }[drive_type]
    collisions, visuals = _format_chassis(body)
    half_tracks = {"rear": wheel_y, "front": wheel_y}
    if drive_type == DriveType.ACKERMANN:
        half_tracks["front"] *= _STEERED_TRACK_FRACTION
    wheels = [
        _format_wheel(f"{axle}_{side}", x, sign * half_tracks[axle], drive_type, is_steered=axle == "front")
        for axle, x in axles.items()
        for side, sign in _SIDES.items()
    ]
    driven_axles = axles if drive_type == DriveType.SKID else ["rear"]
    joints = [f"<{side}_joint>{axle}_{side}_axle</{side}_joint>" for axle in driven_axles for side in _SIDES]
    if drive_type == DriveType.ACKERMANN:
        joints += [f"<{side}_steering_joint>front_{side}_kingpin</{side}_steering_joint>" for side in _SIDES]
        joints.append(
            f"<kingpin_width>{2 * half_tracks['front']:g}</kingpin_width><wheel_base>{wheelbase:g}</wheel_base>"
        )
        # AckermannSteering's minimum turning radius is wheel_base / sin(steering_limit).
        steering_limit = math.asin(math.tan(dynamics.max_steering))
        joints.append(f"<steering_limit>{steering_limit:g}</steering_limit><steer_p_gain>10</steer_p_gain>")
    field_of_view = min(abs(lidar.view), math.tau * (1 - 1 / _BEAM_COUNT))
    return {
        "mass": _MASS,
        "centre_x": np.mean(list(axles.values())),
        "inertia": _MASS / 2 * body.radius**2,  # of a solid disc
        "chassis": "\n".join([*collisions, *visuals]),
        "chassis_names": "".join(f"<collision>chassis_{index}</collision>" for index in range(len(collisions))),
        "casters": _format_casters(rear, front) if drive_type == DriveType.DIFFERENTIAL else "",
        "heading_marker_x": front - 1.5 * _CASTER_RADIUS,
        "wheels": "\n".join(wheels),
        "drive_joints": "".join(joints),
        "drive_library": "ackermann-steering" if drive_type == DriveType.ACKERMANN else "diff-drive",
        "drive_system": "AckermannSteering" if drive_type == DriveType.ACKERMANN else "DiffDrive",
        "wheel_radius": _WHEEL_RADIUS,
        "wheel_diameter": 2 * _WHEEL_RADIUS,
        "wheel_separation": 2 * wheel_y,
        "acceleration": min(profile.speed_limit / _ACCELERATION_TIME, dynamics.acceleration),
        "turn_acceleration": profile.max_turn_rate / _ACCELERATION_TIME,
        "sensor_rate": 1 / profile.control_period,
        "laser_x": laser.x,
        "laser_y": laser.y,
        "laser_yaw": laser.yaw,
        "laser_roll": math.pi * laser.upside_down,
        "beam_count": _BEAM_COUNT,
        "min_angle": -abs(lidar.view) / 2,
        "max_angle": field_of_view - abs(lidar.view) / 2,
        "min_range": max(laser.min_range, _MIN_LASER_RANGE),
    }


def _format_chassis(body: Footprint) -> tuple[list[str], list[str]]:
    """The collisions and visuals: a cylinder, or a panel inside each edge, because a polygon may be concave."""
    if body.is_disc:
        shapes = [(0j, 0.0, f"<cylinder><radius>{body.radius}</radius><length>{_CHASSIS_HEIGHT}</length></cylinder>")]
    else:
        starts = body.vertices @ (1, 1j)
        edges = np.roll(starts, -1) - starts
        inward = 1j * np.sign((starts.conj() * edges).imag.sum()) * edges / np.abs(edges)
        boxes = (f"<box><size>{abs(edge):g} {_PANEL_THICKNESS} {_CHASSIS_HEIGHT}</size></box>" for edge in edges)
        shapes = list(zip(starts + edges / 2 + inward * _PANEL_THICKNESS / 2, np.angle(edges), boxes, strict=True))
    elements = [
        f"<pose>{centre.real:g} {centre.imag:g} {_CHASSIS_Z} 0 0 {yaw:g}</pose><geometry>{geometry}</geometry>"
        for centre, yaw, geometry in shapes
    ]
    return (
        [f'<collision name="chassis_{index}">{element}</collision>' for index, element in enumerate(elements)],
        [
            f'<visual name="panel_{index}">{element}{_CHASSIS_MATERIAL}</visual>'
            for index, element in enumerate(elements)
        ],
    )


def _format_casters(rear: float, front: float) -> str:
    """The rear caster is slightly raised, so that the wheels always carry the weight."""
    positions = {
        "front": (max(front - _CASTER_RADIUS, _MIN_CASTER_OFFSET), _CASTER_RADIUS),
        "rear": (min(rear + _CASTER_RADIUS, -_MIN_CASTER_OFFSET), _CASTER_RADIUS + 5e-4),
    }
    return "\n".join(
        f'<collision name="{name}_caster"><pose>{x:g} 0 {z:g} 0 0 0</pose>{_format_sphere(_CASTER_RADIUS)}'
        f"{_format_surface(_FRICTIONLESS)}</collision>"
        for name, (x, z) in positions.items()
    )


def _format_wheel(name: str, x: float, y: float, drive_type: DriveType, is_steered: bool) -> str:
    """A sphere touches the ground at one point, so the wheels move the robot as its odometry expects."""
    pose, sphere = f"<pose>{x:g} {y:g} {_WHEEL_RADIUS} 0 0 0</pose>", _format_sphere(_WHEEL_RADIUS)
    surface = _format_surface(_SKID_FRICTION if drive_type == DriveType.SKID else "")
    link = (
        f'<link name="{name}_wheel">{pose}{_LIGHT_INERTIAL}<collision name="tyre">{sphere}{surface}</collision>'
        f'<visual name="wheel">{sphere}</visual></link>'
    )
    if not (is_steered and drive_type == DriveType.ACKERMANN):
        return link + _format_joint(f"{name}_axle", "base_link", f"{name}_wheel", "0 1 0")
    return (
        f'{link}<link name="{name}_knuckle">{pose}{_LIGHT_INERTIAL}</link>'
        + _format_joint(f"{name}_kingpin", "base_link", f"{name}_knuckle", "0 0 1")
        + _format_joint(f"{name}_axle", f"{name}_knuckle", f"{name}_wheel", "0 1 0")
    )


def _format_joint(name: str, parent: str, child: str, axis: str) -> str:
    links = f"<parent>{parent}</parent><child>{child}</child>"
    return f'<joint name="{name}" type="revolute">{links}<axis><xyz>{axis}</xyz></axis></joint>'


def _format_sphere(radius: float) -> str:
    return f"<geometry><sphere><radius>{radius}</radius></sphere></geometry>"


def _format_surface(friction: str) -> str:
    contact = f"<contact><collide_bitmask>{_WHEEL_COLLIDE_BITMASK}</collide_bitmask></contact>"
    return f"<surface>{contact}<friction><ode>{friction}</ode></friction></surface>"
