"""The base's delay, time constant, gain and bias, from simulated step responses of the dynamics model."""

import math
from typing import NamedTuple

import numpy as np

from jaql_nav.common.geometry import ZERO_VELOCITY, Array, Velocity
from jaql_nav.learning.dynamics import DynamicsModel

_SETTLING_TIME = 5.0  # seconds for which a step response is simulated
_MIN_AMPLITUDE = 0.02  # m/s or rad/s: an axis with only smaller commands counts as unused
_LOW_SPEED_FRACTION = 0.2  # of the highest observed speed: with no slower command, a step from rest is extrapolation
_AMPLITUDE_FRACTIONS = np.array([0.4, 0.6, 0.8, 1.0])  # of the largest observed command
_SPEED_AXIS, _TURN_AXIS = 0, 1


class AxisResponse(NamedTuple):
    """A constant command settles to `gain * command + bias`, after `delay` and with the time constant `lag` (seconds).

    The estimates of delay and lag are correlated, so their sum is more accurate than either. If no low speed was
    observed, the lag and bias of speed are not identifiable, and are NaN.
    """

    delay: float
    lag: float
    gain: float
    bias: float

    @property
    def time(self) -> float:
        return self.delay + self.lag


class BaseResponse(NamedTuple):
    """An axis is None if the commands never used it."""

    speed: AxisResponse | None
    turn: AxisResponse | None


def measure_response(dynamics: DynamicsModel) -> BaseResponse:
    """Step the speed from rest, and the turn rate in both directions from straight driving at the highest speed."""
    max_speed = max(dynamics.max_command[_SPEED_AXIS], 0.0)
    cruise_command = Velocity(max_speed, 0.0)
    speed_response = _measure_axis_response(dynamics, _SPEED_AXIS, ZERO_VELOCITY, max_speed * _AMPLITUDE_FRACTIONS)
    if speed_response is not None and dynamics.min_command[_SPEED_AXIS] > _LOW_SPEED_FRACTION * max_speed:
        steady_speed = simulate_step_response(dynamics, cruise_command, np.array([cruise_command]))[0, 0, _SPEED_AXIS]
        speed_response = AxisResponse(dynamics.delay, math.nan, float(steady_speed / max_speed), math.nan)
    turn_range = min(dynamics.min_command[_TURN_AXIS], 0.0), max(dynamics.max_command[_TURN_AXIS], 0.0)
    turn_amplitudes = np.outer(turn_range, _AMPLITUDE_FRACTIONS).ravel()
    return BaseResponse(speed_response, _measure_axis_response(dynamics, _TURN_AXIS, cruise_command, turn_amplitudes))


def simulate_step_response(dynamics: DynamicsModel, initial_command: Velocity, commands: Array) -> Array:
    """Velocities (steps + 1, n, 2): the steady state of `initial_command`, then the response to `commands` (n, 2).

    The delay is not included.
    """
    step_count = round(_SETTLING_TIME / dynamics.time_step)
    initial_commands = np.tile(initial_command, (step_count, 1, 1))
    steady_velocity = dynamics.simulate_rollout(np.array([initial_command]), initial_commands)[2]
    velocities = [np.repeat(steady_velocity, len(commands), axis=0)]
    for _ in range(step_count):
        velocities.append(dynamics.predict_velocity(velocities[-1], commands))
    return np.array(velocities)


def _measure_axis_response(
    dynamics: DynamicsModel, axis: int, initial_command: Velocity, amplitudes: Array
) -> AxisResponse | None:
    if np.abs(amplitudes).max() < _MIN_AMPLITUDE:
        return None
    commands = np.tile(initial_command, (len(amplitudes), 1))
    commands[:, axis] = amplitudes
    velocities = simulate_step_response(dynamics, initial_command, commands)[..., axis]
    bias = velocities[0, 0]
    gains = (velocities[1:] - bias) @ amplitudes / (amplitudes @ amplitudes)  # least squares, for each time step
    # A first-order lag's time constant is the area between its step response and its final value.
    lag = dynamics.time_step * (1 - gains / gains[-1]).sum() if gains[-1] else 0.0
    # Noisy odometry can make the fitted lag negative and the delay longer. Their sum remains valid.
    response_time = max(dynamics.delay + lag, 0.0)
    delay = min(dynamics.delay, response_time)
    return AxisResponse(float(delay), float(response_time - delay), float(gains[-1]), float(bias))
