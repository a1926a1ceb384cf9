"""Remove the returns that come from the robot itself."""

import math

import numpy as np
from scipy.ndimage import maximum_filter1d

from jaql_nav.common.footprint import Footprint
from jaql_nav.common.geometry import Pose
from jaql_nav.perception.scan import ProcessedScan

_SECTOR_COUNT, _DILATION_WIDTH = 180, 5  # sectors around the laser, and how many one return marks
_STARTUP_SCAN_COUNT = 5
_MIN_DISTANCE, _MIN_ROTATION = 0.15, 0.5  # metres or radians, after which an obstacle has changed its bearing


class BodyMask:
    """For one laser. The footprint bounds the body, but a real obstacle can be inside it too, if it is a loose bound.

    So a return inside the footprint is masked only in a sector that had one at start-up, or where one has stayed
    while the robot moved. A too-close return is never trusted at start-up.
    """

    def __init__(self, footprint: Footprint) -> None:
        self._footprint = footprint
        self.clear()

    def clear(self) -> None:
        self._scan_count = 0
        self._anchor_pose: Pose | None = None
        self._is_body, self._at_anchor, self._since_anchor = np.zeros((3, _SECTOR_COUNT), bool)

    def mask_body(self, scan: ProcessedScan, pose: Pose) -> None:
        is_inside = self._footprint.compute_distances(scan.points) < 0
        beams = np.flatnonzero(np.isfinite(scan.ranges))[is_inside]
        sectors = ((scan.angle_min + scan.angle_increment * beams) / math.tau * _SECTOR_COUNT).astype(
            int
        ) % _SECTOR_COUNT
        is_occupied = _mark_sectors(sectors)
        self._scan_count += 1
        self._since_anchor |= is_occupied
        if self._scan_count <= _STARTUP_SCAN_COUNT:
            self._is_body |= _mark_sectors(sectors[~scan.too_close[beams]])
        if self._anchor_pose is None or _has_moved(self._anchor_pose, pose):
            self._is_body = (self._is_body & self._since_anchor) | (self._at_anchor & is_occupied)
            self._anchor_pose, self._at_anchor, self._since_anchor = pose, is_occupied, is_occupied.copy()
        is_inside[is_inside] = self._is_body[sectors]
        scan.mask_returns(is_inside)


def _mark_sectors(sectors: np.ndarray) -> np.ndarray:
    is_marked = np.zeros(_SECTOR_COUNT, bool)
    is_marked[sectors] = True
    return maximum_filter1d(is_marked, _DILATION_WIDTH, mode="wrap") if len(sectors) else is_marked


def _has_moved(start: Pose, end: Pose) -> bool:
    rotation = abs(math.remainder(end[2] - start[2], math.tau))
    return math.dist(start[:2], end[:2]) > _MIN_DISTANCE or rotation > _MIN_ROTATION
