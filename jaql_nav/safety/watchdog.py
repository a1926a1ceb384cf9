"""Input timeouts."""

import math
from collections import deque
from collections.abc import Hashable
from statistics import median

_MAX_SENSOR_TIMEOUT = 1.0  # seconds, however slow the sensor is
_MISSED_PERIODS, _JITTER_MARGIN = 3, 0.04  # a sensor times out after this many periods, plus these seconds
_PERIOD_SAMPLE_COUNT = 9


class Watchdog:
    """The freshness of one input, determined by arrival time and a changing stamp.

    Stamps are never compared with the clock, because the clocks of a robot's sensors may differ by days.
    """

    def __init__(self, timeout: float) -> None:
        self.timeout = timeout
        self.is_stamp_repeated = False
        self._arrival_time: float | None = None
        self._stamp: Hashable = None

    @property
    def has_received(self) -> bool:
        return self._arrival_time is not None

    @property
    def deadline(self) -> float:
        """The time after which it has timed out, unless a message arrives."""
        return -math.inf if self._arrival_time is None else self._arrival_time + self.timeout

    def record_message(self, now: float, stamp: Hashable) -> bool:
        """Returns False if the message repeats the previous stamp, in which case the timeout is not reset."""
        self.is_stamp_repeated = self.has_received and stamp == self._stamp
        if not self.is_stamp_repeated:
            self._arrival_time, self._stamp = now, stamp
        return not self.is_stamp_repeated

    def is_timed_out(self, now: float) -> bool:
        return self._arrival_time is None or now - self._arrival_time > self.timeout


class SensorWatchdog(Watchdog):
    """Adapts its timeout to the sensor's measured period. Stamps are in seconds."""

    def __init__(self, timeout_margin: float = 0.0) -> None:
        super().__init__(_MAX_SENSOR_TIMEOUT + timeout_margin)
        self._timeout_margin = timeout_margin
        self._intervals: deque[tuple[float, float]] = deque(maxlen=_PERIOD_SAMPLE_COUNT)

    def record_message(self, now: float, stamp: Hashable) -> bool:
        previous_arrival, previous_stamp = self._arrival_time, self._stamp
        is_new = super().record_message(now, stamp)
        if is_new and previous_arrival is not None and isinstance(stamp, float) and isinstance(previous_stamp, float):
            self._intervals.append((now - previous_arrival, stamp - previous_stamp))
            # Stamps have less jitter than arrivals over Wi-Fi, but understate the period of a slow simulation.
            arrival_period, stamp_period = map(median, zip(*self._intervals, strict=True))
            period = max(stamp_period, 0.8 * arrival_period)
            self.timeout = min(_MISSED_PERIODS * period + _JITTER_MARGIN, _MAX_SENSOR_TIMEOUT) + self._timeout_margin
        return is_new
