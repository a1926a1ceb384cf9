"""Kernel: the signed distance from points to a footprint, and the time until a moving footprint reaches them."""

import cython
import numpy as np

if not cython.compiled:
    raise ImportError("the compiled kernels are missing: install jaql_nav with pip or colcon")

_MIN_TRACE_STEP = cython.declare(cython.double, 0.004)  # metres
_APPROACH_TOLERANCE = cython.declare(cython.double, 0.001)  # metres by which a point inside the margin may approach


class Polygon:
    """A simple polygon of `vertices` (n, 2), grown by `padding`. One vertex with padding is a disc.

    Attributes:
        radius: the distance from the origin to its farthest point.
    """

    def __init__(self, vertices: np.ndarray, padding: float) -> None:
        self._vertices, self.padding = np.array(vertices, dtype=float, order="C"), padding
        self.radius = np.hypot(*np.transpose(vertices)).max() + padding

    def compute_distances(self, points: np.ndarray) -> np.ndarray:
        """The signed distances (n,) of `points` (n, 2), negative inside."""
        result = np.empty(len(points))
        rows = cython.declare(cython.double[:, :], np.array(points, dtype=float).reshape(-1, 2))
        distances = cython.declare(cython.double[::1], result)
        for index in range(rows.shape[0]):
            distances[index] = self.compute_distance(rows[index, 0], rows[index, 1])
        return result

    def compute_collision_times(
        self, points: np.ndarray, speed: float, turn: float, horizon: float, margin: float
    ) -> np.ndarray:
        """Seconds (n,) at a constant velocity until each of `points` (n, 2) is within `margin`, or inf past `horizon`.

        A point that is already within `margin` counts only once it comes nearer.
        """
        result = np.empty(len(points))
        rows = cython.declare(cython.double[:, :], np.array(points, dtype=float).reshape(-1, 2))
        times = cython.declare(cython.double[::1], result)
        for index in range(rows.shape[0]):
            times[index] = self._trace(rows[index, 0], rows[index, 1], speed, turn, horizon, margin)
        return result

    def compute_distance(self, x: float, y: float) -> float:
        last = self._vertices.shape[0] - 1
        start_x, start_y = self._vertices[last, 0], self._vertices[last, 1]
        min_square, sign = INFINITY, 1.0
        for index in range(last + 1):
            edge_x, edge_y = self._vertices[index, 0] - start_x, self._vertices[index, 1] - start_y
            dx, dy = x - start_x, y - start_y
            fraction = min(max((dx * edge_x + dy * edge_y) / (edge_x * edge_x + edge_y * edge_y + 1e-18), 0.0), 1.0)
            normal_x, normal_y = dx - fraction * edge_x, dy - fraction * edge_y
            min_square = min(min_square, normal_x * normal_x + normal_y * normal_y)
            if (start_y > y) != (self._vertices[index, 1] > y) and (dx * edge_y < dy * edge_x) == (edge_y > 0):
                sign = -sign  # the ray from the point along +x crosses this edge
            start_x, start_y = self._vertices[index, 0], self._vertices[index, 1]
        return sign * sqrt(min_square) - self.padding

    def _trace(self, x: float, y: float, speed: float, turn: float, horizon: float, margin: float) -> float:
        """Conservative advancement: in the base frame, a fixed point moves at a constant rate."""
        rate = hypot(speed - turn * y, turn * x)
        if rate < 1e-9 or hypot(x, y) > self.radius + margin + fabs(speed) * horizon:
            return INFINITY
        if fabs(turn) * horizon > 2 * M_PI:  # the point's path repeats after one revolution
            horizon = 2 * M_PI / fabs(turn)
        distance, t = self.compute_distance(x, y), 0.0
        threshold = min(margin, distance - _APPROACH_TOLERANCE)
        while True:
            if t >= horizon or distance - threshold > rate * (horizon - t):
                return INFINITY
            next_t = min(t + max(distance - threshold, _MIN_TRACE_STEP) / rate, horizon)
            angle = turn * next_t
            chord = speed * next_t * (sin(angle / 2) / (angle / 2) if fabs(angle) > 1e-6 else 1.0)
            dx, dy = x - chord * cos(angle / 2), y - chord * sin(angle / 2)
            distance = self.compute_distance(dx * cos(angle) + dy * sin(angle), dy * cos(angle) - dx * sin(angle))
            if distance < threshold - 1e-9:  # a head-on step ends exactly at the threshold
                return t
            t = next_t
