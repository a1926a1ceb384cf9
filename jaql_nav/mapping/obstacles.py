"""The obstacles that a learner observes: detected cylinders, and the points of every surface."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from jaql_nav.common.geometry import Array, Pose, to_local, to_world
from jaql_nav.mapping.free_space import FreeSpaceMap
from jaql_nav.mapping.point_map import LocalPointMap
from jaql_nav.perception.cylinder_detection import detect_cylinders
from jaql_nav.perception.pose_buffer import PoseBuffer, StampedPose
from jaql_nav.perception.scan import ProcessedScan

_MAP_RADIUS = 7.0  # metres
_MAP_RESOLUTION = 0.03  # metres
_TIME_TO_LIVE = 0.5  # seconds


class Obstacles(NamedTuple):
    """In the base frame."""

    cylinders: Array  # (n, 3): x, y and radius of those in view
    points: Array  # (m, 2): on all surfaces, including the cylinders
    unseen_points: Array = np.empty((0, 2))  # (k, 2): nearby cells not yet seen free, for a robot that may reverse

    def transform(self, source_pose: Pose, target_pose: Pose) -> "Obstacles":
        """From the base frame of a robot at `source_pose` to that of a robot at `target_pose`."""
        if source_pose == target_pose:
            return self
        centres = to_local(target_pose, to_world(source_pose, self.cylinders[:, :2]))
        points, unseen_points = (to_local(target_pose, to_world(source_pose, rows)) for rows in self[1:])
        return Obstacles(np.column_stack([centres, self.cylinders[:, 2]]), points, unseen_points)


NO_OBSTACLES = Obstacles(np.empty((0, 3)), np.empty((0, 2)))


class ObstacleExtractor:
    """Accumulates scans into obstacles. `detects_cylinders=False` saves time for a policy that uses only points."""

    def __init__(self, poses: PoseBuffer, detects_cylinders: bool = True) -> None:
        self._point_map, self._detects_cylinders = LocalPointMap(_MAP_RESOLUTION, _TIME_TO_LIVE), detects_cylinders
        self._cylinders: dict[Hashable, tuple[float, Array]] = {}  # by laser: the time, and rows in the odometry frame
        self._poses = poses
        self._free_space = FreeSpaceMap(poses.profile.body) if poses.profile.max_reverse_speed else None
        poses.add_jump_callback(self.clear)

    def clear(self) -> None:
        self._point_map.clear()
        self._cylinders.clear()
        if self._free_space:
            self._free_space.clear()

    def update_scan(self, scan: ProcessedScan, scan_pose: StampedPose) -> None:
        self._point_map.update(scan, scan_pose, _MAP_RADIUS, self._poses.is_moving)
        if self._free_space:
            self._free_space.update(scan, scan_pose.pose)
        if self._detects_cylinders:
            cylinders = detect_cylinders(scan)
            cylinders[:, :2] = to_world(scan_pose.pose, cylinders[:, :2])
            recent = {key: old for key, old in self._cylinders.items() if abs(scan_pose.t - old[0]) < _TIME_TO_LIVE}
            self._cylinders = recent | {scan.source_id: (scan_pose.t, cylinders)}

    def get_obstacles(self, pose: Pose) -> Obstacles:
        """The obstacles in the base frame of a robot at the odometry `pose`."""
        cylinders = np.vstack([NO_OBSTACLES.cylinders, *(rows for _, rows in self._cylinders.values())])
        cylinders[:, :2] = to_local(pose, cylinders[:, :2])
        unseen_points = self._free_space.get_unseen_points(pose) if self._free_space else NO_OBSTACLES.points
        return Obstacles(cylinders, self._point_map.get_points_in_base_frame(pose), unseen_points)
