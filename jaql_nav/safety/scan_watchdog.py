"""Which directions of travel are observed, when several lasers publish on one topic."""

import math
from collections.abc import Hashable

import numpy as np

from jaql_nav.perception.scan import ProcessedScan
from jaql_nav.safety.watchdog import SensorWatchdog

_BEARINGS = np.radians(np.arange(0, 360, 5))  # in the base frame; the first is straight ahead
_TRAVEL_HALF_ANGLE = math.radians(72)  # the sector that motion approaches
# Consecutive rejected scans after which a laser has timed out. The timeout margin is for stalls, and must not apply
# here: a blank laser's fault expires after a few seconds, and the robot would then resume on its empty scans.
_MAX_REJECTED_SCANS = 10
_OFFSET_TOLERANCE = 0.1  # metres: a laser that is farther behind another may have the robot's body in its view


class _Laser:
    def __init__(self, timeout_margin: float) -> None:
        self.watchdog = SensorWatchdog(timeout_margin)
        self.offsets = np.full(len(_BEARINGS), -math.inf)  # of its mount along each bearing that it covers
        self.rejected_count = 0  # consecutive scans

    def is_timed_out(self, now: float) -> bool:
        return self.rejected_count >= _MAX_REJECTED_SCANS or self.watchdog.is_timed_out(now)


class ScanWatchdog:
    """One watchdog for each laser. Every `now` is in seconds on a steady clock."""

    def __init__(self, timeout_margin: float = 0.0) -> None:
        self._timeout_margin = timeout_margin
        self._lasers: dict[Hashable, _Laser] = {}

    @property
    def has_received(self) -> bool:
        return bool(self._lasers)

    @property
    def has_rejected_scan(self) -> bool:
        return any(laser.rejected_count for laser in self._lasers.values())

    @property
    def is_stamp_repeated(self) -> bool:
        return any(laser.watchdog.is_stamp_repeated for laser in self._lasers.values())

    @property
    def deadline(self) -> float:
        """The time after which every laser has timed out, unless a scan arrives."""
        return max((laser.watchdog.deadline for laser in self._lasers.values()), default=-math.inf)

    def record_scan(self, now: float, stamp: float, scan: ProcessedScan) -> bool:
        """Record a usable scan. Returns False if it repeats its laser's previous stamp."""
        laser = self._lasers.setdefault(scan.source_id, _Laser(self._timeout_margin))
        offsets = scan.origin[0] * np.cos(_BEARINGS) + scan.origin[1] * np.sin(_BEARINGS)
        laser.offsets, laser.rejected_count = np.where(scan.covers_bearings(_BEARINGS), offsets, -math.inf), 0
        return laser.watchdog.record_message(now, stamp)

    def reject_scan(self, source_id: Hashable) -> None:
        if source_id in self._lasers:
            self._lasers[source_id].rejected_count += 1

    def is_timed_out(self, now: float) -> bool:
        """Whether every laser has timed out."""
        return all(laser.is_timed_out(now) for laser in self._lasers.values())

    def is_sector_timed_out(self, now: float, speed: float) -> bool:
        """Whether motion at `speed` approaches a sector that only timed-out lasers cover."""
        return self._is_unobserved(speed, [not laser.is_timed_out(now) for laser in self._lasers.values()])

    def is_sector_rejected(self, speed: float) -> bool:
        """Whether no laser's latest scan is usable, or none that covers the sector approached at `speed`."""
        is_usable = [not laser.rejected_count for laser in self._lasers.values()]
        return not any(is_usable) or self._is_unobserved(speed, is_usable)

    def _is_unobserved(self, speed: float, is_live: list[bool]) -> bool:
        offsets = np.reshape([laser.offsets for laser in self._lasers.values()], (-1, len(_BEARINGS)))
        coverages = offsets > offsets.max(axis=0, initial=-math.inf) - _OFFSET_TOLERANCE
        required = coverages.any(axis=0)
        required[0] = True  # a rear laser is optional, but the front laser may never have started
        is_approached = np.sign(speed) * np.cos(_BEARINGS) > math.cos(_TRAVEL_HALF_ANGLE)
        return bool((is_approached & required & ~coverages[np.array(is_live, bool)].any(axis=0)).any())
