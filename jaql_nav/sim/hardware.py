"""Simulator parameters that are not in a profile: the base's response, and the laser driver's conventions."""

import math
from dataclasses import dataclass

from jaql_nav.profile import Profile, load_profile


@dataclass(frozen=True)
class Dynamics:
    delay: float = 0.1  # seconds before a command has any effect
    lag: float = 0.1  # the time constant of the response, in seconds
    speed_gain: float = 0.95
    turn_gain: float = 0.95  # negative for reversed steering
    bias: float = 0.0  # radians of uncommanded left rotation per metre
    odometry_error: float = 0.005  # the maximum relative error of distance and rotation; also scales heading drift
    acceleration: float = math.inf  # m/s^2
    turn_acceleration: float = math.inf  # rad/s^2
    speed_dead_band: float = 0.0  # m/s: a smaller command does not move the base
    turn_dead_band: float = 0.0  # rad/s, at rest
    skid_loss: float = 0.0  # the fraction of the turn gain that a skid-steered base loses at rest
    wheelbase: float | None = None  # metres, for a car
    max_steering: float = 0.45  # radians, for a car


@dataclass(frozen=True)
class Lidar:
    beams: int = 360
    extra_beams: int = 0  # the maximum random addition to `beams`, as when the count depends on the motor's speed
    first: float = -math.pi  # radians: the first beam's angle, in the laser's frame
    view: float = math.tau  # radians: the field of view, negative for a clockwise driver
    reach: float = 8.0  # metres: the maximum range
    limits: tuple[float, float] | None = None  # range_min and range_max, if the driver reports incorrect ones
    missing: float = math.inf  # the range that the driver reports for no return
    noise: float = 0.005  # the standard deviation of a range, in metres
    drop_out: float = 0.01  # the fraction of returns that are missing


_LDS_02 = Lidar(258, extra_beams=5, first=0.0, limits=(0.0, 100.0), missing=math.nan, drop_out=0.03)

# The Burger's delay, lag and gains are a fit to a public recording. Everything else is assumed.
_BUILT_IN_HARDWARE = {
    "burger": (Dynamics(delay=0.09, lag=0.07, speed_gain=0.92, turn_gain=0.91), _LDS_02),
    "waffle": (Dynamics(speed_gain=0.92, turn_gain=0.9), Lidar(first=0.0, reach=3.5, missing=0.0, noise=0.01)),
    "turtlebot4": (Dynamics(lag=0.2, speed_gain=1.0, acceleration=0.9), Lidar(1080, reach=12.0)),
    "jackal": (
        Dynamics(
            delay=0.05, turn_gain=0.85, acceleration=3.0, turn_acceleration=6.0, turn_dead_band=0.15, skid_loss=0.3
        ),
        Lidar(1081, first=-0.75 * math.pi, view=1.5 * math.pi, reach=10.0),
    ),
    "rosbot": (
        Dynamics(lag=0.15, turn_gain=0.85, bias=0.03, acceleration=1.0, turn_acceleration=4.0, skid_loss=0.2),
        Lidar(720, reach=12.0),
    ),
    "car": (Dynamics(delay=0.08, acceleration=1.8, speed_dead_band=0.06, wheelbase=0.32), Lidar(720, reach=12.0)),
}


def get_default_hardware(profile: Profile) -> tuple[Dynamics, Lidar]:
    """The hardware of the built-in robot that has this laser and control period, or else the defaults."""
    for name, hardware in _BUILT_IN_HARDWARE.items():
        built_in = load_profile(name)
        if (built_in.laser, built_in.control_period) == (profile.laser, profile.control_period):
            return hardware
    return Dynamics(), Lidar()
