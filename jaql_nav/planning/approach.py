"""Subgoal poses in front of confined spaces.

The goal value function knows only free space, so it would reach a bay or a doorway at any angle.
"""

import cmath

import numpy as np

from jaql_nav.common.footprint import Footprint
from jaql_nav.common.geometry import Array, Goal, Pose, points_to_complex, pose_to_local, pose_to_world, to_local
from jaql_nav.planning.cost_to_go import CostToGoField
from jaql_nav.planning.route import trace_route

_APPROACH_OFFSETS = np.arange(0, 3.01, 0.1)  # metres along a goal's heading
_TURNING_MARGIN = 0.15  # metres
_BAY_ALIGNMENT, _GAP_ALIGNMENT = (0.2, 0.35), (0.16, 0.25)  # metres and radians; twice these to lose the alignment
_TRACE_STEP, _TRACE_COUNT = 0.1, 40  # metres, and positions
_NARROW_GAP = 0.28  # metres of a gap's width beyond the body's
_GAP_STANDOFF = 0.45  # metres between the body and a gap, at the subgoal
_EDGE_RADIUS = 0.12  # metres within which points are averaged into one edge of a gap


class ApproachSelector:
    """For one episode. Everything is in the base frame, and each method returns None if no subgoal is needed."""

    def __init__(self, footprint: Footprint) -> None:
        self._footprint = footprint
        self._is_aligned_with_bay = self._is_aligned_with_gap = False

    def select_bay_subgoal(self, points: Array, goal: Pose, turning_radius: float) -> Goal | None:
        """The nearest pose from which the robot can enter a confined `goal` pose in a straight line."""
        offset = _find_approach_offset(points, goal, self._footprint, turning_radius)
        along, across, yaw = pose_to_local(goal, (0.0, 0.0, 0.0))
        is_on_line = (np.abs([across, yaw]) < np.multiply(_BAY_ALIGNMENT, 1 + self._is_aligned_with_bay)).all()
        self._is_aligned_with_bay = bool(is_on_line and (along * offset > 0 or abs(along) < 0.5))
        return None if self._is_aligned_with_bay or not offset else pose_to_world(goal, (offset, 0.0, 0.0))

    def select_gap_subgoal(self, points: Array, route: CostToGoField) -> Goal | None:
        """A pose that faces the first narrow gap on `route`."""
        gap = _find_narrow_gap(points, route, 2 * self._footprint.half_width + _NARROW_GAP)
        if gap is None:
            return None
        along, across, yaw = pose_to_local(gap, (0.0, 0.0, 0.0))
        errors = np.abs([across, np.sin(yaw)])  # the robot may also reverse through the gap
        self._is_aligned_with_gap = all(errors < np.multiply(_GAP_ALIGNMENT, 1 + self._is_aligned_with_gap))
        if self._is_aligned_with_gap or along > -_TRACE_STEP:
            return None
        front = self._footprint.vertices[:, 0].max() + self._footprint.padding
        return pose_to_world(gap, (-front - _GAP_STANDOFF, 0.0, 0.0))


def _find_narrow_gap(points: Array, route: CostToGoField, max_width: float) -> Pose | None:
    """The pose at the centre of the first gap below `max_width`, facing through it."""
    path, positions = trace_route(route, _TRACE_STEP, _TRACE_COUNT), points_to_complex(points)
    positions = positions[np.abs(positions[:, None] - path[::4]).min(axis=1) < max_width + 2 * _TRACE_STEP]
    if len(path) < 2 or not len(positions):
        return None
    directions = np.gradient(path)
    local = (positions - path[:, None]) * directions.conj()[:, None]
    distances = np.abs(positions - path[:, None])
    left, right = (np.where(side * local.imag > np.abs(local.real) / 2, distances, np.inf) for side in (1, -1))
    widths = left.min(axis=1) + right.min(axis=1)
    if not (widths < max_width).any():
        return None
    first = int((widths < max_width).argmax())
    index = first + int(widths[first : first + 3].argmin())
    edges = (positions[side[index].argmin()] for side in (left, right))
    left_edge, right_edge = (positions[np.abs(positions - edge) < _EDGE_RADIUS].mean() for edge in edges)
    centre = (left_edge + right_edge) / 2
    return centre.real, centre.imag, cmath.phase(-1j * (left_edge - right_edge))


def _find_approach_offset(points: Array, goal: Pose, footprint: Footprint, turning_radius: float) -> float:
    """Metres along the heading of the `goal` pose to the nearest position with room to turn, or 0 if it has room."""
    points = to_local(goal, points)
    room = footprint.radius + _TURNING_MARGIN + turning_radius / 2
    points = points[np.hypot(*points.T) < _APPROACH_OFFSETS[-1] + room]
    if (footprint.is_disc and not turning_radius) or not (np.hypot(*points.T) < room).any():
        return 0.0
    candidates = []
    for direction in (-1.0, 1.0):
        free_distance = footprint.compute_collision_times(points, direction, 0.0, _APPROACH_OFFSETS[-1], 0.0).min()
        offsets = direction * _APPROACH_OFFSETS[free_distance > _APPROACH_OFFSETS]
        has_room = np.abs(points_to_complex(points) - offsets[:, None]).min(axis=1) > room
        candidates += offsets[has_room][:1].tolist()
    robot = complex(*to_local(goal, (0.0, 0.0)))
    return min(candidates, key=lambda offset: abs(offset) + abs(robot - offset), default=0.0)
