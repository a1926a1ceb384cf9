"""Which cells near the robot a laser has seen to be free. The planner reverses only into those."""

import numpy as np
from scipy.ndimage import shift

from jaql_nav.common.footprint import Footprint
from jaql_nav.common.geometry import Array, Pose, to_local, to_world
from jaql_nav.perception.scan import ProcessedScan

RESOLUTION = 0.07  # metres

_REVERSE_DISTANCE = 1.2  # metres around the body that are tracked
_SURFACE_DEPTH = 0.1  # metres behind a return that count as seen; the obstacle itself keeps the robot out
_MEMORY_DISTANCE = 0.5  # metres: once the robot is this far from the grid's centre, the grid is moved


class FreeSpaceMap:
    """A square grid that moves with the robot, in whole cells along the axes of the pose at which it was created."""

    def __init__(self, footprint: Footprint) -> None:
        self._footprint = footprint
        self._radius = footprint.radius + _REVERSE_DISTANCE
        half_size = round((self._radius + _MEMORY_DISTANCE) / RESOLUTION)
        self._offsets = RESOLUTION * (np.indices((2 * half_size + 1,) * 2).transpose(1, 2, 0) - half_size)
        self.clear()

    def clear(self) -> None:
        self._origin: Pose | None = None
        self._is_unseen = np.ones(self._offsets.shape[:2], bool)

    def update(self, scan: ProcessedScan, pose: Pose) -> None:
        self._recentre(pose)
        points = self._get_unseen_cells(pose)
        distances, beams, _ = scan.project_to_beams(points)
        in_view = scan.covers_bearings(np.arctan2(*(points - scan.origin).T[::-1])) & ~scan.is_masked[beams]
        is_seen = in_view & (distances < np.minimum(scan.ranges[beams] + _SURFACE_DEPTH, scan.range_max))
        self._is_unseen[self._is_unseen] = ~is_seen & (self._footprint.compute_distances(points) > 0)

    def get_unseen_points(self, pose: Pose) -> Array:
        """The centres (n, 2) of the unseen cells near a robot at `pose`, in its base frame."""
        points = self._get_unseen_cells(pose)
        return points[np.hypot(*points.T) < self._radius]

    def _get_unseen_cells(self, pose: Pose) -> Array:
        return to_local(pose, to_world(self._origin or pose, self._offsets[self._is_unseen]))

    def _recentre(self, pose: Pose) -> None:
        origin = self._origin = self._origin or pose
        offset = to_local(origin, pose[:2])
        if np.abs(offset).max() > _MEMORY_DISTANCE:
            cells = np.rint(offset / RESOLUTION)
            x, y = to_world(origin, cells * RESOLUTION)
            self._origin, self._is_unseen = (x, y, origin[2]), shift(self._is_unseen, -cells, order=0, cval=True)
