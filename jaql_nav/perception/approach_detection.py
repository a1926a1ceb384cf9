"""Detect returns that move toward the robot, such as people."""

import math
from collections import deque

import numpy as np
from scipy.ndimage import minimum_filter1d

from jaql_nav.common.geometry import Array, Pose, to_local, to_world
from jaql_nav.perception.scan import ProcessedScan

_MIN_AGE, _MAX_AGE = 0.29, 0.65  # seconds: the reference scans. There are at least two, because returns drop out
_MIN_INTERVAL = 0.09  # seconds between stored scans
_BEARING_TOLERANCE = 0.12  # radians: an object on a collision course keeps its bearing
_MAX_BEAM_LATENCY = 0.25  # seconds between a beam and its pose, which skews the bearing while the robot turns
_MIN_SPEED, _MAX_SPEED = 0.3, 2.5  # m/s: slower is noise, and faster is an object that the reference scans missed


class ApproachDetector:
    """Finds returns that are nearer than any earlier return at their bearing, after compensating for ego-motion."""

    def __init__(self) -> None:
        self._history: deque[tuple[float, Pose, float, ProcessedScan]] = deque(maxlen=10)

    def update(self, t: float, pose: Pose, turn_rate: float, scan: ProcessedScan) -> tuple[Array, Array]:
        """The approaching points (n, 2) in the base frame, and their closing speeds (n,) in m/s."""
        while self._history and not 0 <= t - self._history[0][0] <= _MAX_AGE:
            self._history.popleft()
        references = [entry for entry in self._history if t - entry[0] >= _MIN_AGE]
        if not self._history or t - self._history[-1][0] > _MIN_INTERVAL:
            self._history.append((t, pose, turn_rate, scan))

        points, speeds = scan.points if references else scan.points[:0], np.empty(0)
        for old_time, old_pose, old_turn_rate, old_scan in references[::-1]:
            tolerance = _BEARING_TOLERANCE + _MAX_BEAM_LATENCY * abs(turn_rate - old_turn_rate)
            width = min(2 * round(tolerance / old_scan.angle_increment) + 1, len(old_scan.ranges))
            nearest = minimum_filter1d(old_scan.ranges, width, mode="wrap" if old_scan.is_full_circle else "constant")
            distances, beams, in_view = old_scan.project_to_beams(to_local(old_pose, to_world(pose, points)))
            closing_speeds = np.where(in_view, nearest[beams] - distances, math.inf) / (t - old_time)
            is_moving = (closing_speeds > _MIN_SPEED) & (closing_speeds < _MAX_SPEED)
            points, speeds = points[is_moving], closing_speeds[is_moving]
            if not len(points):
                break
        return points, speeds
