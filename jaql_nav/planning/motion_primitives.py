"""Motion primitives: commands that the robot has been seen to follow, each held for a short time."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from jaql_nav.common.geometry import Array
from jaql_nav.profile import Profile

if TYPE_CHECKING:
    from jaql_nav.learning.dynamics import DynamicsModel

# Each backup blurs the value, and with short primitives the blur makes unreachable goals look reachable.
_MAX_DURATION, _MAX_ROTATION = 0.6, 0.9  # seconds and radians
_SETTLING_TIME = 3.0  # seconds for a held command to reach its velocity
_DEAD_BAND_FACTOR = 1.6  # no command is nearer to zero than this multiple of the dead band
_MIN_SPEED_FRACTION = 0.1  # of the speed limit: slower commands are not enough evidence of a direction

# Fractions of the observed range, for the search and for value iteration. Negative speeds are reverse.
FINE_SPEEDS, COARSE_SPEEDS = (-1, -0.4, 0, 0.12, 0.3, 0.5, 0.75, 1), (-1, 0, 0.2, 0.5, 1)
FINE_TURNS, COARSE_TURNS = (0, 0.06, 0.2, 0.5, 1), (0, 0.35, 1)
CONSTANT_SPEED_TURNS = (0, 0.08, 0.22, 0.4, 0.65, 1)


def get_primitive_duration(dynamics: DynamicsModel, profile: Profile) -> float:
    """Seconds; a whole number of model time steps."""
    duration = min(_MAX_DURATION, _MAX_ROTATION / profile.max_turn_rate)
    return dynamics.time_step * max(1, round(duration / dynamics.time_step))


def build_commands(
    dynamics: DynamicsModel, profile: Profile, speed_fractions: tuple[float, ...], turn_fractions: tuple[float, ...]
) -> Array:
    """The commands (speeds, turns, 2), sorted on both axes. At each speed, the turns span what has worked there."""
    parameters, speeds = dynamics.parameters, np.array([profile.speed])
    if profile.max_speed:
        forward = min(max(dynamics.max_command[0], 0), profile.max_speed)
        reverse = min(max(-dynamics.min_command[0], 0), profile.max_reverse_speed or 0)
        reverse *= reverse > _MIN_SPEED_FRACTION * (profile.max_reverse_speed or 0)
        fractions = np.array(speed_fractions)
        limits = np.where(fractions < 0, reverse, forward)
        speeds = np.minimum(
            np.maximum(np.abs(fractions) * limits, _DEAD_BAND_FACTOR * parameters.speed_dead_band), limits
        )
        speeds = np.unique(np.sign(fractions) * speeds + 0.0)

    actual_speeds = np.abs(parameters.speed_gain * speeds)
    rolling = np.minimum(actual_speeds / parameters.rolling_speed, 1)
    gains = np.abs(parameters.rest_turn_gain + rolling * (parameters.rolling_turn_gain - parameters.rest_turn_gain))
    effective_limits = (parameters.rest_turn_limit + parameters.curvature_limit * actual_speeds) / np.maximum(
        gains, 1e-3
    )
    sides = []
    for observed in (-dynamics.min_command[1], dynamics.max_command[1]):
        limits = np.minimum(effective_limits, np.clip(observed, 0, profile.max_turn_rate))[:, None]
        dead_bands = (_DEAD_BAND_FACTOR * parameters.turn_dead_band * (1 - rolling))[:, None]
        sides.append(np.minimum(np.maximum(limits * turn_fractions[1:], dead_bands), limits))
    turns = np.hstack([-sides[0][:, ::-1], np.zeros((len(speeds), 1)), sides[1]]) + 0.0
    return np.dstack([np.broadcast_to(speeds[:, None], turns.shape), turns])


class MotionPrimitiveSet:
    """The result of each coarse command from each velocity of a lattice, for value iteration.

    With learned speed the lattice is over speeds, and at constant speed it is over turn rates.

    Attributes:
        duration: seconds.
        lattice_shape, min_velocity, spacing: (2,) each.
        paths: (velocities, commands, samples) complex positions at even times, of which the last is the end.
        yaws: (velocities, commands, samples) at the same times.
        end_velocities: (velocities, commands, 2).
        end_coordinates: (velocities, commands) the end velocity, as a fractional index into the lattice.
    """

    def __init__(self, dynamics: DynamicsModel, profile: Profile) -> None:
        self.duration = get_primitive_duration(dynamics, profile)
        turn_fractions = COARSE_TURNS if profile.max_speed else (0, 0.22, 0.55, 1)
        commands = np.unique(build_commands(dynamics, profile, COARSE_SPEEDS, turn_fractions).reshape(-1, 2), axis=0)
        settling = np.tile(commands, (round(_SETTLING_TIME / dynamics.time_step), 1, 1))
        steady = dynamics.simulate_rollout(commands * (1, 0), settling)[2]
        axis = 0 if profile.max_speed else 1
        self.min_velocity, self.spacing = np.array([steady[:, 0].mean(), 0.0]), np.ones(2)
        if profile.max_speed:  # one velocity of the lattice is rest
            self.spacing[0] = max(np.abs(steady[:, 0]).max() / 2, 1e-3)
            low, high = (np.array([min(steady[:, 0].min(), 0), max(steady[:, 0].max(), 0)]) / self.spacing[0]).tolist()
            low, high = math.floor(low + 0.05), math.ceil(high - 0.05)
            self.min_velocity[0], self.lattice_shape = low * self.spacing[0], (high - low + 1, 1)
        else:
            self.min_velocity[1], self.lattice_shape = steady[:, 1].min(), (1, 5)
            self.spacing[1] = max(np.ptp(steady[:, 1]), 1e-3) / 4
        velocities = self.min_velocity + self.spacing * np.indices(self.lattice_shape).reshape(2, -1).T

        shape, step_count = (len(velocities), len(commands)), round(self.duration / dynamics.time_step)
        held = np.tile(commands, (step_count, len(velocities), 1))
        positions, yaws, end_velocities = dynamics.simulate_rollout(np.repeat(velocities, len(commands), axis=0), held)
        # Samples half a body apart cannot step over anything that the robot would touch.
        count = math.ceil(2 * profile.speed_limit * self.duration / min(profile.body.half_width, profile.goal_radius))
        times = np.linspace(0, step_count, count + 1)[1:]
        blend = np.maximum(0, 1 - np.abs(np.arange(step_count + 1)[:, None] - times))
        self.paths, self.yaws = ((rows.T @ blend).reshape(*shape, count) for rows in (positions, yaws))
        self.end_velocities = end_velocities.reshape(*shape, 2)
        coordinates = (self.end_velocities[..., axis] - self.min_velocity[axis]) / self.spacing[axis]
        self.end_coordinates = np.clip(coordinates, 0, len(velocities) - 1)
        self.max_displacement = max(float(np.abs(positions).max()), 0.01)
