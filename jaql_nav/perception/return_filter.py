"""Remove the false returns that sunlight and reflections cause."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from jaql_nav.common.geometry import Array, Pose, points_to_complex, to_local, to_world
from jaql_nav.perception.scan import ProcessedScan

_CONFIRMATION_RANGE = 0.9  # metres beyond the blind zone; a farther false return is cleared before it matters
_CLUSTER_DISTANCE, _CLUSTER_BEAMS = 0.05, 4  # three returns with no larger gaps, in metres and beams, are a surface
_HISTORY_LENGTH = 5  # scans
_REQUIRED_SUPPORT = 2  # a matching return in an earlier scan counts 1, or 2 if it was itself confirmed
_RANGE_TOLERANCE, _BEARING_TOLERANCE = 0.03, 0.01  # metres and radians
_OBJECT_WIDTH, _MAX_FALSE_COUNT = 0.06, 2  # metres of lateral tolerance, up to this many unconfirmed returns per scan
_STAMPED_SKEW, _UNSTAMPED_SKEW = 0.03, 0.15  # seconds between a scan and its pose, which matter as the turn changes


class _PastScan(NamedTuple):
    scan: ProcessedScan
    pose: Pose
    turn_rate: float
    ranges: Array  # (beams,) including the unconfirmed returns
    support: Array  # (beams,) what a match with each return counts
    unconfirmed_count: int


class ReturnFilter:
    """For one laser. A near return must be confirmed by adjacent beams or by earlier scans, as a thin leg is."""

    def __init__(self) -> None:
        self._history: deque[_PastScan] = deque(maxlen=_HISTORY_LENGTH)

    def clear(self) -> None:
        self._history.clear()

    def mask_unconfirmed(self, scan: ProcessedScan, pose: Pose, turn_rate: float) -> None:
        """Without enough history to classify them, unconfirmed returns become the scan's `provisional_points`."""
        ranges, beams = scan.ranges, np.flatnonzero(np.isfinite(scan.ranges))
        is_near = ranges[beams] < scan.range_min + _CONFIRMATION_RANGE
        is_unconfirmed = is_near & ~scan.too_close[beams] & ~_find_clustered_returns(scan, beams)
        if is_unconfirmed.any():
            world_points = to_world(pose, scan.points[is_unconfirmed])
            support = sum(_count_support(world_points, turn_rate, past) for past in self._history)
            is_unconfirmed[is_unconfirmed] = support < _REQUIRED_SUPPORT
        if len(self._history) < _REQUIRED_SUPPORT:
            scan.provisional_points = scan.points[is_unconfirmed]
        scan.mask_returns(is_unconfirmed)
        self._history.append(
            _PastScan(scan, pose, turn_rate, ranges, 1 + np.isfinite(scan.ranges), is_unconfirmed.sum())
        )


def _find_clustered_returns(scan: ProcessedScan, beams: Array) -> Array:
    """Which returns belong to a chain of at least three. `beams` has the beam index of each return."""
    if len(beams) < 3:
        return np.zeros(len(beams), bool)
    positions = points_to_complex(scan.points)
    beam_gaps = (beams - np.roll(beams, 1)) % round(math.tau / scan.angle_increment)
    joins_previous = (np.abs(positions - np.roll(positions, 1)) < _CLUSTER_DISTANCE) & (beam_gaps <= _CLUSTER_BEAMS)
    is_middle = joins_previous & np.roll(joins_previous, -1)
    return is_middle | np.roll(is_middle, 1) | np.roll(is_middle, -1)


def _count_support(world_points: Array, turn_rate: float, past: _PastScan) -> Array:
    skew = _UNSTAMPED_SKEW if past.scan.stamp is None else _STAMPED_SKEW
    distances, beams, _ = past.scan.project_to_beams(to_local(past.pose, world_points))
    # With most returns lost, successive returns from one object are far apart. That is safe to allow if few are false.
    width = _OBJECT_WIDTH * min(1.0, _MAX_FALSE_COUNT / max(past.unconfirmed_count, 1)) ** 2
    tolerances = np.maximum(_BEARING_TOLERANCE, width / np.maximum(distances, _OBJECT_WIDTH))
    half_widths = np.ceil((tolerances + skew * abs(turn_rate - past.turn_rate)) / past.scan.angle_increment)
    max_half_width = min(int(half_widths.max()), len(past.ranges) // 2)
    offsets = np.arange(-max_half_width, max_half_width + 1)
    window = (beams[:, None] + offsets) % len(past.ranges)
    matches = np.abs(past.ranges[window] - distances[:, None]) < _RANGE_TOLERANCE
    matches &= np.abs(offsets) <= half_widths[:, None]
    return (matches * past.support[window]).max(axis=1)
