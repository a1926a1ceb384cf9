"""Kernel: the length and initial direction of the route to the goal, from any position near the robot.

It is geometry alone, and only supplies subgoals. The value functions decide how to move.
"""

import cython
import numpy as np

_INFLATION_RADIUS = cython.declare(cython.double, 0.2)  # metres of clearance below which a route costs more
_OBSTACLE_COST = cython.declare(cython.double, 40.0)  # per metre inside an obstacle; finite, so that a route exists
_DIRECTION_DISTANCE = cython.declare(cython.double, 0.5)  # metres of route over which its direction is averaged


class CostToGoField:
    """Fast marching from `goal`, for a disc of `radius`. Without `obstacles`, every route is a straight line.

    `goal` and `obstacles` are in the field's frame. Queries are in the base frame that `set_robot_pose` gives.
    """

    def __init__(self, goal: np.ndarray, obstacles: "DistanceField | None", radius: float) -> None:
        (self._goal_x, self._goal_y), self._obstacles, self._cos = goal, obstacles, 1.0
        if obstacles is not None:
            shape = np.shape(self._obstacles._nearest)
            self._cells = np.tile([np.inf, 0.0, 0.0, np.inf, 0.0], (*shape, 1))
            self._heap_costs, self._heap_cells = np.empty(4 * np.prod(shape)), np.empty(4 * np.prod(shape), np.intc)
            self._march(radius)

    def set_robot_pose(self, x: float, y: float, yaw: float) -> None:
        self._x, self._y, self._cos, self._sin = x, y, cos(yaw), sin(yaw)

    def compute_subgoal(self, x: float, y: float) -> float:
        """Returns the route's length, and sets `subgoal_x` and `subgoal_y` to its end's offset, if straightened."""
        field_x, field_y = self._x + x * self._cos - y * self._sin, self._y + x * self._sin + y * self._cos
        dx, dy = self._goal_x - field_x, self._goal_y - field_y
        length = distance = sqrt(dx * dx + dy * dy)
        if self._obstacles is not None and distance > 2 * self._obstacles.resolution:
            u = (field_x - self._obstacles.min_x) / self._obstacles.resolution
            v = (field_y - self._obstacles.min_y) / self._obstacles.resolution
            u, v = min(max(u, 0.0), self._cells.shape[0] - 1.001), min(max(v, 0.0), self._cells.shape[1] - 1.001)
            detour = route_x = route_y = total = 0.0
            for corner in range(4):
                i, j = cython.cast(cython.int, u) + (corner & 1), cython.cast(cython.int, v) + (corner >> 1)
                weight = (1 - fabs(u - i)) * (1 - fabs(v - j))
                weight *= 1.0 if self._cells[i, j, 4] <= 2 else 1e-4  # a cell in an obstacle has a far higher cost
                total, detour = total + weight, detour + weight * self._cells[i, j, 3]
                route_x, route_y = route_x + weight * self._cells[i, j, 1], route_y + weight * self._cells[i, j, 2]
            detour, route_x, route_y = detour / total, route_x / total, route_y / total
            # Where the detour is no more than the grid's error, the exact direction is better.
            blend = min(max(detour / (0.04 + 0.03 * distance) - 0.5, 0.0), 1.0)
            dx, dy = dx / distance * (1 - blend) + route_x * blend, dy / distance * (1 - blend) + route_y * blend
            length = distance + max(detour, 0.0) * min(distance / self._obstacles.resolution - 2, 1.0)
            scale = length / (sqrt(dx * dx + dy * dy) + 1e-9)
            dx, dy = dx * scale, dy * scale
        self.subgoal_x, self.subgoal_y = dx * self._cos + dy * self._sin, dy * self._cos - dx * self._sin
        return length

    def _march(self, radius: float) -> None:
        """Each cell holds its cost, its direction, its detour (inf until the cost is final), and its cost per metre."""
        row_count, column_count, resolution = self._cells.shape[0], self._cells.shape[1], self._obstacles.resolution
        for i in range(row_count):
            for j in range(column_count):
                dx = self._goal_x - self._obstacles.min_x - i * resolution
                dy = self._goal_y - self._obstacles.min_y - j * resolution
                self._cells[i, j, 4] = self._compute_unit_cost(self._goal_x - dx, self._goal_y - dy, radius)
                if dx * dx + dy * dy < 4 * resolution * resolution:
                    distance = sqrt(dx * dx + dy * dy) + 1e-9
                    self._cells[i, j, 0], self._cells[i, j, 1], self._cells[i, j, 2] = (
                        distance,
                        dx / distance,
                        dy / distance,
                    )
                    self._push(distance, i * column_count + j)
        while self._heap_size:
            cell = self._pop()
            i, j = cell // column_count, cell % column_count
            if self._cells[i, j, 3] < INFINITY:
                continue
            dx = self._goal_x - self._obstacles.min_x - i * resolution
            dy = self._goal_y - self._obstacles.min_y - j * resolution
            self._cells[i, j, 3] = self._cells[i, j, 0] - sqrt(dx * dx + dy * dy)
            for side in range(4):
                row, column = i + (side == 0) - (side == 1), j + (side == 2) - (side == 3)
                if 0 <= row < row_count and 0 <= column < column_count and self._cells[row, column, 3] == INFINITY:
                    cost = self._update_cell(row, column, resolution * self._cells[row, column, 4])
                    if cost < INFINITY:
                        self._push(cost, row * column_count + column)

    def _compute_unit_cost(self, x: float, y: float, radius: float) -> float:
        """It grows with the overlap, so a doorway that the grid has closed is still cheaper than a wall."""
        clearance = self._obstacles.compute_distance(x, y) - radius + 0.4 * self._obstacles.resolution
        proximity = min(max(1 - clearance / _INFLATION_RADIUS, 0.0), 1.0)
        return 1 + proximity * proximity + (_OBSTACLE_COST * (0.5 - 2 * clearance / radius) if clearance < 0 else 0.0)

    def _update_cell(self, i: int, j: int, step: float) -> float:
        """Solve the eikonal equation from the final neighbours. Returns the new cost, or inf if it is no lower."""
        cost_x = cost_y = INFINITY
        row, column = i, j
        for offset in range(-1, 2, 2):
            if self._get_final_cost(i + offset, j) < cost_x:
                cost_x, row = self._cells[i + offset, j, 0], i + offset
            if self._get_final_cost(i, j + offset) < cost_y:
                cost_y, column = self._cells[i, j + offset, 0], j + offset
        difference, cost = cost_x - cost_y, min(cost_x, cost_y) + step
        if fabs(difference) < step:
            cost = (cost_x + cost_y + sqrt(2 * step * step - difference * difference)) / 2
        if cost >= self._cells[i, j, 0]:
            return INFINITY
        slope_x, slope_y = max(cost - cost_x, 0.0), max(cost - cost_y, 0.0)
        weight_x = slope_x / (slope_x + slope_y)
        local = min(self._obstacles.resolution / _DIRECTION_DISTANCE, 1.0)
        self._cells[i, j, 0] = cost
        for axis in range(1, 3):
            inherited = weight_x * self._cells[row, j, axis] + (1 - weight_x) * self._cells[i, column, axis]
            gradient = slope_x * (row - i) if axis == 1 else slope_y * (column - j)
            self._cells[i, j, axis] = (1 - local) * inherited + local * gradient / step
        return cost

    def _get_final_cost(self, i: int, j: int) -> float:
        if 0 <= i < self._cells.shape[0] and 0 <= j < self._cells.shape[1] and self._cells[i, j, 3] < INFINITY:
            return self._cells[i, j, 0]
        return INFINITY

    def _push(self, cost: float, cell: int) -> None:
        index = self._heap_size
        self._heap_size += 1
        while index > 0 and self._heap_costs[(index - 1) // 2] > cost:
            parent = (index - 1) // 2
            self._heap_costs[index], self._heap_cells[index] = self._heap_costs[parent], self._heap_cells[parent]
            index = parent
        self._heap_costs[index], self._heap_cells[index] = cost, cell

    def _pop(self) -> int:
        self._heap_size -= 1
        top, cost, cell = self._heap_cells[0], self._heap_costs[self._heap_size], self._heap_cells[self._heap_size]
        index = cython.declare(cython.Py_ssize_t, 0)
        while 2 * index + 1 < self._heap_size:
            child = 2 * index + 1
            if child + 1 < self._heap_size and self._heap_costs[child + 1] < self._heap_costs[child]:
                child += 1
            if self._heap_costs[child] >= cost:
                break
            self._heap_costs[index], self._heap_cells[index] = self._heap_costs[child], self._heap_cells[child]
            index = child
        self._heap_costs[index], self._heap_cells[index] = cost, cell
        return top
