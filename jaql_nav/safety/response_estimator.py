"""The collision monitor's own online estimates of the base's turn gain and response time."""

import math
from collections import deque
from typing import NamedTuple

from jaql_nav.common.geometry import ZERO_VELOCITY, Velocity
from jaql_nav.profile import Profile

_COMMAND_FILTER_TIME = 0.4  # seconds: a low-pass filter that roughly aligns commands with the resulting motion
_GAIN_AVERAGING_TIME = 10.0  # seconds of turning at the limit
_MIN_TURN_EXCITATION = 0.02  # seconds of turning at the limit before the gain is known
_RESPONSE_FRACTION = 0.55  # of a speed step: about one time constant, for a base with a gain of 0.9
_MIN_PROGRESS = 0.1  # of a speed step: less may be noise, or a base that is at its top speed
_MIN_SPEED_STEP = 0.3  # as a fraction of the profile's speed
_MAX_COMMAND_CHANGE = 0.2  # as a fraction of the step: a larger change cancels its measurement
_MAX_RESPONSE_TIME = 5.0  # seconds: after this, the motors are assumed to be off
_RESPONSE_SAMPLE_COUNT = 4
_JITTER_FACTOR = 1.25  # a few samples underestimate the longest response


class _SpeedStep(NamedTuple):
    start_time: float
    initial_speed: float
    target_speed: float


class ResponseEstimator:
    """Compares the commands that were sent with the measured velocity."""

    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self._response_times: deque[float] = deque([0.0], maxlen=_RESPONSE_SAMPLE_COUNT)
        self._command_energy = self._cross_correlation = 0.0
        self.restart()

    def restart(self) -> None:
        """Prepare for a new clock. The estimates are kept."""
        self._previous_time: float | None = None
        self._previous_command = ZERO_VELOCITY
        self._filtered_turn = 0.0
        self._speed_step: _SpeedStep | None = None
        self._progress = self._partial_time = 0.0  # of that step; the time is a lower bound on its response time

    @property
    def response_time(self) -> float:
        """A bound, in seconds, on the stopping distance divided by the speed."""
        return _JITTER_FACTOR * max(*self._response_times, self._partial_time) + self._profile.control_period

    @property
    def turn_gains(self) -> tuple[float, ...]:
        """The possible ratios of measured to commanded turn rate. Either sign is possible until the robot turns."""
        if self._command_energy < _MIN_TURN_EXCITATION * self._profile.max_turn_rate**2:
            return (-1.0, 1.0)
        return (self._cross_correlation / self._command_energy,)

    def update(self, now: float, command: Velocity, measured: Velocity) -> None:
        dt = 0.0 if self._previous_time is None else max(now - self._previous_time, 0.0)
        smoothing = 1 - math.exp(-dt / _COMMAND_FILTER_TIME)
        self._filtered_turn += (self._previous_command.turn - self._filtered_turn) * smoothing
        decay = math.exp(-dt * abs(self._filtered_turn) / self._profile.max_turn_rate / _GAIN_AVERAGING_TIME)
        self._command_energy = decay * self._command_energy + dt * self._filtered_turn**2
        self._cross_correlation = decay * self._cross_correlation + dt * self._filtered_turn * measured.turn
        self._measure_response_time(now, dt, command.speed, measured.speed)
        self._previous_time, self._previous_command = now, command

    def _measure_response_time(self, now: float, dt: float, commanded: float, measured: float) -> None:
        """Time each start from rest and each stop, provided that the commanded speed stays constant."""
        if self._speed_step is not None:
            start_time, initial, target = self._speed_step
            is_cancelled = abs(commanded - target) > _MAX_COMMAND_CHANGE * abs(target - initial)
            progress, elapsed_time = (measured - initial) / (target - initial), now - start_time - dt  # one sample late
            if progress >= min(self._progress + _MIN_PROGRESS, _RESPONSE_FRACTION):
                self._progress, self._partial_time = progress, elapsed_time
            if progress >= _RESPONSE_FRACTION or is_cancelled or now - start_time > _MAX_RESPONSE_TIME:
                if progress >= _RESPONSE_FRACTION or self._partial_time > max(self._response_times):
                    self._response_times.append(self._partial_time)
                self._speed_step, self._partial_time = None, 0.0
        is_start = self._previous_command.speed == 0 and abs(measured) < 0.1 * abs(commanded)
        is_stop = self._previous_command.speed != 0 and commanded == 0
        is_large = abs(commanded - measured) > _MIN_SPEED_STEP * self._profile.speed
        if self._speed_step is None and (is_start or is_stop) and is_large:
            self._speed_step, self._progress = _SpeedStep(now, measured, commanded), 0.0
