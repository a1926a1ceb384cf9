"""Obstacle points near the robot, marked by returns and cleared by beams that pass through them."""

import math
from collections.abc import Hashable

import numpy as np
from scipy.ndimage import uniform_filter1d

from jaql_nav.common.geometry import Array, Pose, to_local, to_world
from jaql_nav.perception.pose_buffer import StampedPose
from jaql_nav.perception.scan import ProcessedScan

_DEPTH_TOLERANCE = 0.1  # metres: a return this close in front of a stored point replaces it
_RANGE_NOISE = 0.01  # metres
_GRAZING_DEPTH = 0.4  # metres by which a surface seen edge-on may extend in front of its nearest return
_BOUNDARY_BAND, _SLOW_CLEARING_BAND = 0.01, 0.12  # metres outside the blind zone
_MAX_DECAY_STEP = 0.5  # seconds of decay that one scan may apply
_MOVING_DECAY_RATE = 0.25  # near the blind zone, while the robot may be bringing a point into it
_LIFETIME_AFTER_GAP = 0.15  # seconds
_SHADOW_WIDTH = 0.04  # metres around a point in the blind zone, to allow for odometry error
_SHADOW_FRACTION, _SHADOW_TIME = 0.2, 0.15  # of the beams in that width, and seconds, without a return


class LocalPointMap:
    """Surface points in the odometry frame, at most one in each cell of `resolution` metres.

    A beam with no return may be a dropout, so it clears a point only after `time_to_live` seconds. If the map
    `is_conservative`, so does a beam near the blind zone, and points in line with a depth discontinuity are kept.
    An object in the blind zone shadows the background, so its points decay once that shadow disappears.
    """

    def __init__(self, resolution: float, time_to_live: float, is_conservative: bool = False) -> None:
        self._resolution, self._time_to_live, self._is_conservative = resolution, time_to_live, is_conservative
        self._update_times: dict[Hashable, float] = {}  # by laser
        self.clear()

    def clear(self) -> None:
        self._points = np.empty((0, 2))
        self._lifetimes = np.empty(0)  # remaining seconds; negative for a point that lasts until the next scan
        self._shadow_times = np.empty(0)  # seconds for which each point has cast a shadow

    def shorten_lifetimes(self) -> None:
        """Call this after a gap in the scans, so that points which are now contradicted are cleared promptly."""
        self._lifetimes = np.minimum(self._lifetimes, _LIFETIME_AFTER_GAP)

    def get_points_in_base_frame(self, pose: Pose) -> Array:
        """The points (n, 2), for a robot at `pose`."""
        return to_local(pose, self._points)

    def update(self, scan: ProcessedScan, scan_pose: StampedPose, radius: float, is_moving: bool) -> None:
        """Integrate a scan, and keep the points within `radius` of the robot."""
        t, pose = scan_pose
        dt = min(abs(t - self._update_times.get(scan.source_id, -math.inf)), _MAX_DECAY_STEP)
        self._update_times[scan.source_id] = t
        old_points = self.get_points_in_base_frame(pose)
        old_lifetimes = self._lifetimes - self._compute_decay(old_points, scan, dt, is_moving)
        old_lifetimes -= dt * self._update_shadows(old_points, scan, dt, is_moving)
        # A point in the blind zone can never be cleared. At its boundary, with the robot at rest, it is transient.
        min_range = scan.range_min if is_moving else scan.reliable_range_min + _BOUNDARY_BAND
        new_lifetimes = np.where(scan.ranges[np.isfinite(scan.ranges)] > min_range, self._time_to_live, -1)
        points = np.concatenate([scan.points, scan.provisional_points, old_points[old_lifetimes >= 0]])
        provisional_lifetimes = np.full(len(scan.provisional_points), -1)
        lifetimes = np.concatenate([new_lifetimes, provisional_lifetimes, old_lifetimes[old_lifetimes >= 0]])
        nearby = np.flatnonzero(np.hypot(*points.T) < radius)
        # Cells are in the base frame, so that the result does not depend on the odometry origin.
        cells = np.floor(points[nearby] / self._resolution).astype(np.int64) @ (1 << 32, 2) + (lifetimes[nearby] >= 0)
        kept = nearby[np.unique(cells, return_index=True)[1]]
        old_shadow_times = self._shadow_times[old_lifetimes >= 0]
        self._shadow_times = np.concatenate([np.zeros(len(points) - len(old_shadow_times)), old_shadow_times])[kept]
        self._points, self._lifetimes = to_world(pose, points[kept]), lifetimes[kept]

    def _update_shadows(self, points: Array, scan: ProcessedScan, dt: float, is_moving: bool) -> Array:
        """Which points in the blind zone have lost their shadow. Some lasers see through it, and show no shadow."""
        has_lost_shadow = np.zeros(len(points), bool)
        is_hidden = np.hypot(*(points - scan.origin).T) <= scan.reliable_range_min
        self._shadow_times[~is_hidden] = 0
        if not is_hidden.any():
            return has_lost_shadow
        _, beams, _ = scan.project_to_beams(points[is_hidden])
        beam_count = min(math.ceil(_SHADOW_WIDTH / scan.reliable_range_min / scan.angle_increment), len(scan.ranges))
        is_blocked = np.isinf(scan.ranges) | (scan.ranges < scan.reliable_range_min + _DEPTH_TOLERANCE)
        is_shadowed = uniform_filter1d(is_blocked.astype(float), beam_count, mode="wrap")[beams] > _SHADOW_FRACTION
        times = self._shadow_times[is_hidden]
        in_field = scan.covers_bearings(np.arctan2(*(points[is_hidden] - scan.origin).T[::-1]))
        is_unshadowed = in_field & ~is_shadowed & (not is_moving)
        times[is_unshadowed] = times[is_unshadowed].max(
            initial=0
        )  # one lost shadow shows that this laser does not see through
        has_lost_shadow[is_hidden] = is_unshadowed & (times >= _SHADOW_TIME)
        self._shadow_times[is_hidden] = np.where(is_shadowed, times + dt, times * has_lost_shadow[is_hidden])
        return has_lost_shadow

    def _compute_decay(self, points: Array, scan: ProcessedScan, dt: float, is_moving: bool) -> Array:
        """The lifetime that each point loses: 0 if it is unobservable, and inf if it is replaced or cleared."""
        distances, beams, in_view = scan.project_to_beams(points)
        adjacent_ranges = scan.ranges.take(beams + np.array([[-1], [0], [1]]), mode="wrap")
        ranges, nearest = adjacent_ranges[1], adjacent_ranges.min(axis=0)
        is_occluded = ranges <= np.maximum(distances - _DEPTH_TOLERANCE, scan.reliable_range_min + _BOUNDARY_BAND)
        is_near_return = nearest < distances + _GRAZING_DEPTH
        is_unobservable = ~in_view | is_occluded | scan.is_masked[beams] | (is_near_return & np.isinf(ranges))
        decay = np.where(np.isinf(ranges), dt, math.inf)
        if self._is_conservative:
            # A panel seen edge-on lies between beams, and a surface at the blind zone may be too near to return.
            is_discontinuity = adjacent_ranges.max(axis=0) > nearest + _DEPTH_TOLERANCE
            is_unobservable |= is_near_return & is_discontinuity & (nearest > distances + 2 * _RANGE_NOISE)
            is_near_blind_zone = distances < scan.reliable_range_min + _SLOW_CLEARING_BAND
            is_uncertain = is_near_blind_zone & (ranges > distances + _RANGE_NOISE)
            decay[is_uncertain] = dt * _MOVING_DECAY_RATE if is_moving else dt
        return np.where(is_unobservable, 0, decay)
