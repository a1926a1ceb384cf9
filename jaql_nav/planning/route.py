"""The geometric part of planning: the cost-to-go that supplies subgoals."""

import math

import numpy as np

from jaql_nav.common.geometry import Array, points_to_complex
from jaql_nav.planning.cost_to_go import CostToGoField
from jaql_nav.planning.distance_field import DistanceField

_HORIZON = 9.0  # metres: a farther goal is moved this near
_MAX_CELLS, _MIN_RESOLUTION = 10_000, 0.05
_LINE_MARGIN = 0.25  # metres: an obstacle this near the straight route makes the field necessary
_MAP_MARGIN = 0.8  # metres of free space around everything, besides the body


def build_route(points: Array, goal: Array, radius: float) -> CostToGoField:
    """The cost-to-go of a disc among `points` (n, 2). Everything is in the base frame."""
    target, positions = complex(*goal[:2]), points_to_complex(points)
    distance = abs(target) + 1e-9
    along_line = positions * (target.conjugate() / distance)
    if not (np.abs(along_line - np.clip(along_line.real, 0, distance)) < radius + _LINE_MARGIN).any():
        return CostToGoField(goal[:2], None, radius)
    near_goal = goal[:2] * min(_HORIZON / distance, 1)
    extent = np.vstack([points, near_goal, (0, 0)])
    corner, size = extent.min(axis=0) - radius - _MAP_MARGIN, np.ptp(extent, axis=0) + 2 * (radius + _MAP_MARGIN)
    resolution = max(math.sqrt(size.prod() / _MAX_CELLS), _MIN_RESOLUTION)
    shape = tuple(np.ceil(size / resolution).astype(int) + 1)
    return CostToGoField(near_goal, DistanceField(points, corner, resolution, shape), radius)


def trace_route(route: CostToGoField, step: float, count: int) -> Array:
    """Up to `count` complex positions, `step` metres apart, by gradient descent from the robot."""
    positions = [0j]
    while len(positions) < count:
        x, y, offset = positions[-1].real, positions[-1].imag, step / 4
        if (length := route.compute_subgoal(x, y)) < 2 * step:
            break
        descent = complex(length - route.compute_subgoal(x + offset, y), length - route.compute_subgoal(x, y + offset))
        positions.append(positions[-1] + step * descent / (abs(descent) + 1e-9))
    return np.array(positions)
