"""Kernel: the obstacle point nearest to any position."""

import cython
import numpy as np

_FAR = 1e3  # metres: the coordinates of the point that stands for "no obstacle"


class DistanceField:
    """A grid of `shape` cells, whose first is centred on `corner`. Each cell stores its nearest of `points` (n, 2)."""

    def __init__(self, points: np.ndarray, corner: np.ndarray, resolution: float, shape: tuple) -> None:
        (self.min_x, self.min_y), self.resolution = corner, resolution
        self.points = np.vstack([(_FAR, _FAR), points])
        self._nearest = np.zeros(shape, np.intc)
        squares = cython.declare(cython.double[:, ::1], np.full(shape, _FAR))
        if self._insert_points(squares):
            self._propagate(squares, 1)
            self._propagate(squares, -1)

    def _insert_points(self, squares: np.ndarray) -> bool:
        """Store each cell's nearest point among those inside it. Returns whether the grid has any point."""
        is_empty = True
        for index in range(1, self.points.shape[0]):
            u = (self.points[index, 0] - self.min_x) / self.resolution + 0.5
            v = (self.points[index, 1] - self.min_y) / self.resolution + 0.5
            if 0 <= u < squares.shape[0] and 0 <= v < squares.shape[1]:
                i, j = cython.cast(cython.int, u), cython.cast(cython.int, v)
                square = (u - 0.5 - i) * (u - 0.5 - i) + (v - 0.5 - j) * (v - 0.5 - j)
                if square * self.resolution * self.resolution < squares[i, j]:
                    squares[i, j], self._nearest[i, j] = square * self.resolution * self.resolution, index
                    is_empty = False
        return not is_empty

    def compute_distances(self, positions: np.ndarray) -> np.ndarray:
        """The distances (n,) from `positions` (n, 2) to their nearest points."""
        result = np.empty(len(positions))
        rows = cython.declare(cython.double[:, ::1], np.ascontiguousarray(positions, float))
        distances = cython.declare(cython.double[::1], result)
        for index in range(rows.shape[0]):
            distances[index] = self.compute_distance(rows[index, 0], rows[index, 1])
        return result

    def find_nearest(self, x: float, y: float) -> int:
        """An index into `points`. A position outside the grid uses the nearest cell."""
        u = min(max((x - self.min_x) / self.resolution + 0.5, 0.0), self._nearest.shape[0] - 1.0)
        v = min(max((y - self.min_y) / self.resolution + 0.5, 0.0), self._nearest.shape[1] - 1.0)
        return self._nearest[cython.cast(cython.int, u), cython.cast(cython.int, v)]

    def compute_distance(self, x: float, y: float) -> float:
        index = self.find_nearest(x, y)
        dx, dy = self.points[index, 0] - x, self.points[index, 1] - y
        return sqrt(dx * dx + dy * dy)

    def _propagate(self, squares: np.ndarray, direction: int) -> None:
        """One pass of Danielsson's vector distance transform: from the previous row, then both ways along each row."""
        row_count, column_count = squares.shape[0], squares.shape[1]
        for row in range(row_count):
            i = row if direction > 0 else row_count - 1 - row
            x = self.min_x + i * self.resolution
            for sweep in range(0 if row else 1, 3):
                for column in range(1 if sweep else 0, column_count):
                    j = column_count - 1 - column if sweep == 2 else column
                    index = self._nearest[i - direction, j] if sweep == 0 else self._nearest[i, j + 2 * sweep - 3]
                    if index != self._nearest[i, j]:
                        dx, dy = self.points[index, 0] - x, self.points[index, 1] - self.min_y - j * self.resolution
                        if dx * dx + dy * dy < squares[i, j]:
                            squares[i, j], self._nearest[i, j] = dx * dx + dy * dy, index
