"""Kernel: multilinear interpolation in a solved value function."""

import cython
import numpy as np


class ValueTable:
    """Values by a target's position in the base frame, the robot's velocity, and the target's relative heading.

    Args:
        values: (size, size, speeds, turn rates, columns). Positions are warped onto the unit disc by
            log1p(distance / warp_scale). Column 0 is for any heading, and the others divide a full turn evenly.
        min_velocity, spacing: (2,) each; the lattice of speeds and turn rates.
    """

    def __init__(
        self, values: np.ndarray, domain_radius: float, warp_scale: float, min_velocity: np.ndarray, spacing: np.ndarray
    ) -> None:
        self._values = np.ascontiguousarray(values, np.float32)
        self.domain_radius, self._warp_scale = domain_radius, warp_scale
        self._log_extent = np.log1p(domain_radius / warp_scale)
        (self._min_speed, self._min_turn), (self._speed_spacing, self._turn_spacing) = min_velocity, spacing

    def evaluate(self, states: np.ndarray) -> np.ndarray:
        """The values (n,) of `states` (n, 4 or 5): x, y, speed, turn rate, and optionally the heading."""
        result = np.empty(len(states))
        rows = cython.declare(cython.double[:, ::1], np.ascontiguousarray(states, float))
        values = cython.declare(cython.double[::1], result)
        last = rows.shape[1] - 1
        for i in range(rows.shape[0]):
            values[i] = self.look_up(rows[i, 0], rows[i, 1], rows[i, 2], rows[i, 3], rows[i, last], last == 4)
        return result

    def look_up(self, x: float, y: float, speed: float, turn: float, heading: float, has_heading: bool) -> float:
        distance, half = sqrt(x * x + y * y) + 1e-12, (self._values.shape[0] - 1) / 2.0
        scale = half * min(log1p(distance / self._warp_scale) / self._log_extent, 0.9999) / distance
        u, v = half + x * scale, half + y * scale
        speed = min(max((speed - self._min_speed) / self._speed_spacing, 0.0), self._values.shape[2] - 1.0)
        turn = min(max((turn - self._min_turn) / self._turn_spacing, 0.0), self._values.shape[3] - 1.0)
        heading_count = self._values.shape[4] - 1
        heading = heading / (2 * M_PI) if has_heading else 0.0
        heading = (heading - floor(heading)) * heading_count
        total = 0.0
        for corner in range(8):
            i = cython.cast(cython.int, speed) + (corner & 1)
            j = cython.cast(cython.int, turn) + (corner >> 1 & 1)
            k = cython.cast(cython.int, heading) + (corner >> 2)
            weight = (1 - fabs(speed - i)) * (1 - fabs(turn - j)) * (1 - fabs(heading - k))
            if weight > 0:
                total += weight * self._interpolate_position(u, v, i, j, 1 + k % heading_count if has_heading else 0)
        return total

    def _interpolate_position(self, u: float, v: float, speed: int, turn: int, column: int) -> float:
        i, j = cython.cast(cython.int, u), cython.cast(cython.int, v)
        u, v = u - i, v - j
        lower = self._values[i, j, speed, turn, column] * (1 - v) + self._values[i, j + 1, speed, turn, column] * v
        upper = self._values[i + 1, j, speed, turn, column] * (1 - v)
        return lower * (1 - u) + (upper + self._values[i + 1, j + 1, speed, turn, column] * v) * u
