"""A simulated driver with a gamepad. Its input is deliberately noisy, because varied commands identify the dynamics."""

import math

import numpy as np

from jaql_nav.common.geometry import Array, wrap_angle
from jaql_nav.control.joystick import Stick
from jaql_nav.profile import Profile

_HEADING_OFFSETS = np.linspace(-math.pi, math.pi, 72, endpoint=False)  # the candidates, relative to the goal's bearing
_NOISE_STD = 0.45  # a fraction of full stick deflection
_NOISE_TIME_CONSTANT = 0.8  # seconds

# Each teacher samples its parameters uniformly from these ranges.
_CLEARANCE_RANGE = (0.15, 0.35)  # metres between the footprint and an obstacle
_HEADING_GAIN_RANGE = (1.2, 2.2)  # stick deflection per radian
_SPEED_FRACTION_RANGE = (0.5, 1.0)

_LOOKAHEAD_DISTANCE, _LOOKAHEAD_TIME = 1.0, 2.0  # metres, plus seconds at `speed`: further obstacles are ignored
_TURN_COST = 0.5  # per radian from the current heading: prevents oscillation between the two sides of an obstacle
_BLOCKED_COST = 10.0  # exceeds the cost of every free heading
_MAX_TURN_INPUT = 1.2  # stick deflection, before noise and clipping
_FRONT_HALF_ANGLE = 1.0  # radians: obstacles in this sector reduce the speed
_MIN_SPEED_SCALE = 0.2  # at zero clearance

# A teacher that can reverse first tries to turn in place, and then reverses.
_ROTATION_DURATION, _REVERSE_DURATION = 1.4, 1.4  # seconds
_MIN_ROTATION = 0.1  # radians: with less, the base is a car
_OVERRIDE_STICK = 0.85
_CONFINED_CLEARANCE = 0.15  # metres around the bounding circle
_REVERSE_ANGLES = (1.2, 0.5)  # radians of heading error at which a car starts and stops reversing
_MIN_CAR_STICK = 0.3


class ScriptedTeacher:
    """Steers toward the free heading nearest the goal's bearing, with Ornstein-Uhlenbeck noise. Use one per episode.

    Args:
        steering_sign: -1 for a base with reversed steering, which a person would compensate for.
        max_stick_deflection: the limit of the turn input. Below 1, the hardest turns are never demonstrated.
    """

    def __init__(
        self, profile: Profile, rng: np.random.Generator, steering_sign: float = 1.0, max_stick_deflection: float = 1.0
    ) -> None:
        self._profile, self._rng, self._steering_sign = profile, rng, steering_sign
        self._max_stick_deflection = max_stick_deflection
        self._inflation_radius = profile.radius + rng.uniform(*_CLEARANCE_RANGE)
        self._heading_gain = rng.uniform(*_HEADING_GAIN_RANGE)
        self._speed_fraction = rng.uniform(*_SPEED_FRACTION_RANGE)
        self._input_noise = rng.normal(0, _NOISE_STD, 2)
        self._time, self._initial_bearing = 0.0, 0.0
        self._is_car = self._is_reversing = False

    def stick(self, goal: Array, obstacles: Array) -> Stick:
        """The joystick input, for `goal` (2,) or (3,) and `obstacles` (n, 3) as x, y and radius in the base frame.

        Call it once each control period.
        """
        forward, turn, heading = self._steer(goal, obstacles)
        if self._profile.max_reverse_speed:
            forward, turn = self._override_stick(goal, obstacles, (forward, turn), heading)
        if len(goal) == 3 and math.hypot(*goal[:2]) < self._profile.goal_radius and not self._is_car:
            forward, turn = 0.0, math.copysign(_OVERRIDE_STICK, goal[2])
        turn = min(max(turn, -self._max_stick_deflection), self._max_stick_deflection)
        return forward, self._steering_sign * turn

    def _override_stick(self, goal: Array, obstacles: Array, stick: Stick, heading: float) -> Stick:
        """Replace `stick` during the opening demonstration, in a confined space, and where a car must reverse."""
        time, bearing = self._time, math.atan2(goal[1], goal[0])
        is_confined = (
            np.hypot(*obstacles[:, :2].T) - obstacles[:, 2] < self._profile.radius + _CONFINED_CLEARANCE
        ).any()
        if is_confined and not time:
            return -_OVERRIDE_STICK, 0.0
        self._time += self._profile.control_period
        turn = math.copysign(_OVERRIDE_STICK, self._initial_bearing if time else bearing)
        if time < _ROTATION_DURATION:
            self._initial_bearing = self._initial_bearing if time else bearing
            self._is_car = abs(math.remainder(bearing - self._initial_bearing, math.tau)) < _MIN_ROTATION
            return 0.0, turn
        if time < _ROTATION_DURATION + _REVERSE_DURATION and not is_confined:
            return -_OVERRIDE_STICK, stick[1] / 2
        if not self._is_car:
            return stick
        self._is_reversing = abs(heading) > _REVERSE_ANGLES[self._is_reversing]
        if self._is_reversing:
            return -_OVERRIDE_STICK, math.copysign(_OVERRIDE_STICK, heading)
        return max(stick[0], _MIN_CAR_STICK), stick[1]

    def _steer(self, goal: Array, obstacles: Array) -> tuple[float, float, float]:
        """The forward and turn inputs, and the heading in radians that they aim for."""
        profile, goal_distance = self._profile, math.hypot(*goal[:2])
        decay = math.exp(-profile.control_period / _NOISE_TIME_CONSTANT)
        self._input_noise = decay * self._input_noise + self._rng.normal(0, _NOISE_STD * math.sqrt(1 - decay**2), 2)

        x, y, radii = obstacles.T
        distances, bearings = np.hypot(x, y), np.arctan2(y, x)
        clearances = distances - radii - profile.radius
        is_near = (clearances < _LOOKAHEAD_DISTANCE + _LOOKAHEAD_TIME * profile.speed) & (distances < goal_distance)
        inflated_radii = radii[is_near] + self._inflation_radius
        half_widths = np.arcsin(np.minimum(inflated_radii / np.maximum(distances[is_near], 1e-6), 1))
        headings = math.atan2(goal[1], goal[0]) + _HEADING_OFFSETS
        is_blocked = (np.abs(wrap_angle(headings[:, None] - bearings[is_near])) < half_widths).any(axis=1)
        costs = np.abs(_HEADING_OFFSETS) + _TURN_COST * np.abs(wrap_angle(headings)) + _BLOCKED_COST * is_blocked
        heading = float(wrap_angle(headings)[costs.argmin()])

        turn = min(max(self._heading_gain * heading, -_MAX_TURN_INPUT), _MAX_TURN_INPUT) + self._input_noise[1]
        front_clearance = float(clearances[np.abs(bearings) < _FRONT_HALF_ANGLE].min(initial=goal_distance))
        speed_scale = min(_MIN_SPEED_SCALE + front_clearance / (2 * profile.speed_limit * profile.stop_time), 1.0)
        speed_scale *= max(math.cos(heading), 0.0)
        forward = speed_scale * (self._speed_fraction + self._input_noise[0] / 2) if profile.max_speed else 1.0
        return float(np.clip(forward, 0, 1)), float(turn), heading
