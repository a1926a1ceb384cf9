"""Pedestrians that walk back and forth. They avoid a stationary robot narrowly, and react too late to a moving one."""

import cmath
import math
from collections import deque

import numpy as np

from jaql_nav.common.geometry import Array, Point

RADIUS = 0.2  # metres
SPEED = 1.0  # m/s

_REACTION_TIME = 0.6  # seconds: a pedestrian avoids the position that the robot had this long ago
_CLEARANCE = 0.06  # metres between a pedestrian and the robot's footprint at that position
_AVOIDANCE_DISTANCE = 0.5  # metres beyond that clearance at which avoidance starts
_ENDPOINT_TOLERANCE = 0.05  # metres
_MIN_AVOIDANCE_ANGLE = 0.55 * math.pi  # radians from the robot's bearing, if the clearance is already too small


class Pedestrians:
    """One pedestrian for each row (x1, y1, x2, y2) of `routes`, starting at (x1, y1), in the scene's frame."""

    def __init__(self, routes: Array, robot_radius: float) -> None:
        self._routes = [[complex(x1, y1), complex(x2, y2)] for x1, y1, x2, y2 in routes]  # each is origin, destination
        self._positions = [route[0] for route in self._routes]
        self._min_separation = robot_radius + RADIUS + _CLEARANCE  # between centres
        self._robot_position_history: deque[tuple[float, complex]] = deque()

    @property
    def discs(self) -> Array:
        """(n, 3): x, y and radius."""
        return np.array([(position.real, position.imag, RADIUS) for position in self._positions]).reshape(-1, 3)

    def advance(self, t: float, dt: float, robot_position: Point) -> None:
        """Simulate the `dt` seconds that end at time `t`."""
        history = self._robot_position_history
        history.append((t, complex(*robot_position)))
        while history[0][0] < t - _REACTION_TIME:
            history.popleft()
        perceived_robot = history[0][1]
        for index, (position, route) in enumerate(zip(self._positions, self._routes, strict=True)):
            is_destination_occupied = abs(route[1] - perceived_robot) < self._min_separation
            is_at_robot = abs(position - perceived_robot) < self._min_separation + _CLEARANCE
            if (is_destination_occupied and is_at_robot) or abs(route[1] - position) < _ENDPOINT_TOLERANCE:
                route.reverse()
            heading = self._select_heading(route[1] - position, perceived_robot - position)
            self._positions[index] += cmath.rect(SPEED * dt, heading)

    def _select_heading(self, destination_offset: complex, robot_offset: complex) -> float:
        """The destination's bearing, or else the nearer tangent to the circle of minimum separation."""
        robot_distance, robot_bearing = abs(robot_offset), cmath.phase(robot_offset)
        if robot_distance > self._min_separation + _AVOIDANCE_DISTANCE:
            return cmath.phase(destination_offset)
        is_outside = robot_distance > self._min_separation
        min_angle = math.asin(self._min_separation / robot_distance) if is_outside else _MIN_AVOIDANCE_ANGLE
        angle = math.remainder(cmath.phase(destination_offset) - robot_bearing, math.tau)
        return robot_bearing + math.copysign(max(abs(angle), min_angle), angle)
