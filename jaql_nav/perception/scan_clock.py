"""Convert a laser's stamps to odometry's clock. The clocks of one robot's sensors may differ by days."""

import math

_SYNCHRONIZATION_TOLERANCE = 0.25  # seconds: one revolution of a slow laser
_MAX_LATENCY = 10.0  # seconds: a scan that is stamped earlier than this is on another clock
_MAX_CLOCK_DRIFT = 0.01  # seconds per second


class ScanClock:
    """One instance for each laser."""

    def __init__(self) -> None:
        self._min_offset, self._previous_time = math.inf, 0.0

    def convert_stamp(self, stamp: float, odometry_time: float, node_time: float) -> float:
        """`odometry_time` is the latest odometry stamp, and `node_time` the scan's arrival time."""
        offset = odometry_time - stamp
        if abs(offset) <= _SYNCHRONIZATION_TOLERANCE:
            return stamp
        latencies = [lag for lag in (offset, node_time - stamp) if -_SYNCHRONIZATION_TOLERANCE <= lag <= _MAX_LATENCY]
        if latencies:
            return odometry_time - max(min(latencies), 0.0)
        # On a clock of its own, a scan's latency shows only as growth of its offset.
        drift = _MAX_CLOCK_DRIFT * abs(odometry_time - self._previous_time)
        is_clock_step = offset - self._min_offset > _MAX_LATENCY
        self._min_offset = offset if is_clock_step else min(self._min_offset + drift, offset)
        self._previous_time = odometry_time
        return stamp + self._min_offset
