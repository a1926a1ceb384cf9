"""A laser scan as drivers publish it, and the same scan normalized into the base frame."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from jaql_nav.common.enums import FilterReason
from jaql_nav.common.geometry import Array, require_finite
from jaql_nav.errors import InputError
from jaql_nav.profile import LaserConfig

MAX_BEAMS = 20_000

_RANGE_MIN_TOLERANCE = 0.01  # metres: range noise can suppress a return this far outside the blind zone


@dataclass(frozen=True)
class Scan:
    """The relevant fields of a `sensor_msgs/LaserScan`. Beam i lies at `angle_min + i * angle_increment`.

    `stamp` is the time of the scan, in seconds on odometry's clock. Without it, the scan is assumed to be current.
    """

    ranges: Sequence[float] | Array
    angle_min: float
    angle_increment: float
    range_min: float
    range_max: float
    stamp: float | None = None


class ProcessedScan:
    """A scan without driver-specific conventions. Beams run counter-clockwise, and none is duplicated.

    Attributes:
        stamp: as in `Scan`.
        source_id: identifies the laser, on a robot that has several.
        origin: (2,) the laser's position in the base frame.
        angle_min, angle_increment: the first beam's direction in the base frame, and the positive angle between beams.
        ranges: (beams,) metres from the laser, or inf for no return.
        too_close: (beams,) which beams reported an object inside the blind zone. Their range is `range_min`.
        is_masked: (beams,) which returns were removed as false. Such a beam is no evidence of free space.
        has_infinite_range: whether the driver encoded any missing return as +inf.
        range_min, range_max: the limits of what the laser can measure.
        reliable_range_min: the range above which it measures reliably.
        is_full_circle: whether the beams cover 360 degrees.
        directions: (beams, 2) unit vectors in the base frame.
        points: (returns, 2) positions in the base frame, in beam order.
        provisional_points: (n, 2) masked returns that may yet prove real, and count until the next scan.
    """

    def __init__(self, scan: Scan, laser: LaserConfig, source_id: Hashable = None) -> None:
        self.source_id = source_id
        raw, self.angle_min, self.angle_increment = _orient_counter_clockwise(scan, laser)
        self.stamp: float | None = None if scan.stamp is None else require_finite("scan's stamp", [scan.stamp], 1)[0]
        self.origin = np.array([laser.x, laser.y])
        self.range_min, self.range_max = max(scan.range_min, laser.min_range), scan.range_max
        self.reliable_range_min = self.range_min + _RANGE_MIN_TOLERANCE
        self.is_full_circle = (len(raw) + 0.5) * self.angle_increment > math.tau
        # Drivers encode a missing return as 0, NaN, inf or a value outside the limits. Only -inf means "too close".
        is_return = (raw > 0) & (raw >= self.range_min - 1e-6) & (raw <= self.range_max)
        self.too_close = np.isneginf(raw)
        self.has_infinite_range = bool(np.isposinf(raw).any())
        self._is_covered = len(raw) > 1 and bool((((raw > 0) & (raw <= self.range_min + 1e-3)) | self.too_close).all())
        self.ranges = np.where(is_return, raw, np.where(self.too_close, self.range_min, np.inf))
        if self.is_full_circle:
            self._merge_overlap()
        angles = self.angle_min + self.angle_increment * np.arange(len(self.ranges))
        self.directions = np.column_stack([np.cos(angles), np.sin(angles)])
        hits = np.isfinite(self.ranges)
        self.points = self.origin + self.directions[hits] * self.ranges[hits, None]
        self.is_masked, self.provisional_points = np.zeros(len(hits), bool), self.points[:0]

    @property
    def fault(self) -> FilterReason | None:
        """Why this scan carries no information, or None if it is usable."""
        if not len(self.ranges):
            return FilterReason.EMPTY_SCAN
        return FilterReason.COVERED_LASER if self._is_covered else None

    def mask_returns(self, is_false: Array) -> None:
        """Remove the returns that `is_false` (returns,) selects. Earlier references to `ranges` keep their values."""
        if is_false.any():
            self.is_masked[np.flatnonzero(np.isfinite(self.ranges))[is_false]] = True
            self.ranges, self.points = np.where(self.is_masked, np.inf, self.ranges), self.points[~is_false]
            self.too_close = self.too_close & ~self.is_masked

    def covers_bearings(self, bearings: Array) -> Array:
        """Which `bearings` (n,), in radians in the base frame, lie in the field of view."""
        beams = (bearings - self.angle_min + self.angle_increment) % math.tau / self.angle_increment
        return self.is_full_circle | (beams <= len(self.ranges) + 1)

    def project_to_beams(self, points: Array) -> tuple[Array, Array, Array]:
        """For points (n, 2) in the base frame: the range, the nearest beam's index, and whether each is measurable."""
        x, y = (points - self.origin).T
        distances, beam_count = np.hypot(x, y), len(self.ranges)
        beams = np.rint((np.arctan2(y, x) - self.angle_min) % math.tau / self.angle_increment).astype(int)
        in_range = (distances > self.reliable_range_min) & (distances < self.range_max)
        return distances, beams % beam_count, in_range & (self.is_full_circle | (beams < beam_count))

    def _merge_overlap(self) -> None:
        """Merge beams past 360 degrees into the first beams, which have the same directions."""
        beam_count = max(1, round(math.tau / self.angle_increment))
        overlap = self.ranges[beam_count : 2 * beam_count]
        self.ranges[: len(overlap)] = np.minimum(self.ranges[: len(overlap)], overlap)
        self.ranges, self.too_close = self.ranges[:beam_count], self.too_close[:beam_count]


def _orient_counter_clockwise(scan: Scan, laser: LaserConfig) -> tuple[Array, float, float]:
    """The scan's ranges, first direction and positive angle increment, in the base frame."""
    try:
        ranges = np.asarray(scan.ranges, dtype=float)
    except (TypeError, ValueError):
        raise InputError("the scan's ranges must be numbers") from None
    if ranges.ndim != 1 or len(ranges) > MAX_BEAMS:
        raise InputError(f"the scan's ranges must be one row of at most {MAX_BEAMS:,} beams, not {ranges.shape}")
    if not len(ranges):
        return ranges, 0.0, 1.0
    angles = (scan.angle_min, scan.angle_increment)
    angle_min, increment = require_finite("scan's angle_min and angle_increment", angles, 2)
    if increment == 0 or abs(increment) * (len(ranges) - 1) > 2 * math.tau:
        raise InputError(f"the scan's angle_increment of {increment:g} rad does not fit its {len(ranges)} beams")
    if not scan.range_max > max(scan.range_min, laser.min_range) or math.isnan(scan.range_min):
        raise InputError(f"the scan's limits, {scan.range_min:g} to {scan.range_max:g} m, leave no valid range")
    if laser.upside_down:
        angle_min, increment = -angle_min, -increment
    if increment < 0:
        ranges, angle_min, increment = ranges[::-1], angle_min + increment * (len(ranges) - 1), -increment
    return ranges, angle_min + laser.yaw, increment
