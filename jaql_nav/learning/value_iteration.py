"""Kernel: one Gauss-Seidel sweep of fitted value iteration."""

import cython
import numpy as np


def sweep_values(
    values: np.ndarray,
    neighbours: np.ndarray,
    weights: np.ndarray,
    terminal_values: np.ndarray,
    successors: np.ndarray,
    heading_tolerance: float,
    mean_weight: float,
    start: int,
    stop: int,
) -> float:
    """Back up the samples of the positions from `start` to `stop`, in place. Returns the largest change.

    Args:
        values: (positions, velocities, columns). Column 0 is for any heading, and the others divide a turn evenly.
        neighbours, weights: (positions, velocities, commands, k); the discounted local model at the next position.
        terminal_values: (positions, velocities, commands); the return if the transition is terminal, or else -1.
        successors: (velocities, commands, 4); the rotation, the two nearest next velocities, and the second's weight.
        heading_tolerance: radians within which a terminal transition counts for a heading's column.
        mean_weight: how much of column 0's backup is the mean over commands, and not the maximum.
    """
    column_count, command_count, max_change = values.shape[2], neighbours.shape[2], 0.0
    heading_count = column_count - 1
    rows = cython.declare(cython.float[:, ::1], np.empty((3, 2 * column_count), np.float32))
    mixed, best, shifted = cython.address(rows[0, 0]), cython.address(rows[1, 0]), cython.address(rows[2, 0])
    for position in range(start, stop):
        for velocity in range(values.shape[1]):
            total = 0.0
            for column in range(column_count):
                best[column] = 0.0
            for command in range(command_count):
                for column in range(column_count):
                    mixed[column] = 0.0
                for side in range(2):
                    side_weight = successors[velocity, command, 3] if side else 1 - successors[velocity, command, 3]
                    for k in range(neighbours.shape[3] if side_weight > 0 else 0):
                        weight = cython.cast(cython.float, side_weight * weights[position, velocity, command, k])
                        next_velocity = cython.cast(cython.int, successors[velocity, command, 1 + side])
                        source = cython.address(values[neighbours[position, velocity, command, k], next_velocity, 0])
                        for column in range(column_count):
                            mixed[column] += weight * source[column]
                terminal_value, rotation = (
                    terminal_values[position, velocity, command],
                    successors[velocity, command, 0],
                )
                value = terminal_value if terminal_value >= 0 else mixed[0]
                best[0], total = max(best[0], value), total + value
                # The robot's rotation shifts the goal's relative heading the opposite way.
                shift = -rotation / (2 * M_PI)
                shift = (shift - floor(shift)) * heading_count
                source_column = cython.cast(cython.int, shift)
                fraction = cython.cast(cython.float, shift - source_column)
                for column in range(heading_count):
                    mixed[column_count + column] = mixed[1 + column]
                source = cython.address(mixed[1 + source_column % max(heading_count, 1)])
                for column in range(heading_count):
                    shifted[column] = source[column] + (source[column + 1] - source[column]) * fraction
                for column in range(heading_count if terminal_value >= 0 else 0):
                    if fabs(remainder(2 * M_PI * column / heading_count - rotation, 2 * M_PI)) < heading_tolerance:
                        shifted[column] = terminal_value
                for column in range(heading_count):
                    best[1 + column] = max(best[1 + column], shifted[column])
            best[0] = (1 - mean_weight) * best[0] + mean_weight * total / command_count
            for column in range(column_count):
                max_change = max(max_change, fabs(best[column] - values[position, velocity, column]))
                values[position, velocity, column] = best[column]
    return max_change
