"""Kernel: what a state costs, in terms of the goal and of the obstacles. Everything is in the current base frame."""

import cython
import numpy as np

_PROBE_SPACING = 0.2  # metres along the outline
_STALL_COST = cython.declare(cython.double, 1.5)  # seconds, at a pose where the robot has made no progress
_STALL_DISTANCE = cython.declare(cython.double, 0.4)  # metres
_STALL_ANGLE = cython.declare(cython.double, 0.8)  # radians
_UNSEEN_DISTANCE = cython.declare(cython.double, 0.05)  # metres from the centre of an unseen cell
_ARC_STEP = cython.declare(cython.double, 0.15)  # metres


class GoalCost:
    """The time to the goal, from the goal value function at the route's subgoal.

    Args:
        times: seconds to the goal.
        goal: (2,) or (3,), with a heading.
        tolerances: metres and radians.
        speed: m/s at which the part of a route beyond the value function's domain is driven.
        stall_poses: (n, 3) local minima, which are penalized so that the search leaves them.
    """

    def __init__(
        self,
        times: "ValueTable",
        route: "CostToGoField",
        goal: np.ndarray,
        tolerances: tuple,
        speed: float,
        requires_rest: bool,
        stall_poses: np.ndarray,
    ) -> None:
        self._times, self._route, self._speed, self.requires_rest = times, route, speed, requires_rest
        self._x, self._y, self._yaw, self._has_heading = goal[0], goal[1], goal[len(goal) - 1], len(goal) == 3
        self._radius, self._yaw_tolerance = tolerances
        self._max_distance, self._stall_poses = 0.6 * self._times.domain_radius, np.ascontiguousarray(stall_poses)

    def estimate_time(self, state: "State") -> float:
        length = self._route.compute_subgoal(state.x, state.y)
        scale = min(self._max_distance / (length + 1e-9), 1.0)
        x = scale * (self._route.subgoal_x * state.cos_yaw + self._route.subgoal_y * state.sin_yaw)
        y = scale * (self._route.subgoal_y * state.cos_yaw - self._route.subgoal_x * state.sin_yaw)
        time = self._times.look_up(x, y, state.speed, state.turn, self._yaw - state.yaw, self._has_heading)
        for index in range(self._stall_poses.shape[0]):
            dx, dy = state.x - self._stall_poses[index, 0], state.y - self._stall_poses[index, 1]
            square = (dx * dx + dy * dy) / (_STALL_DISTANCE * _STALL_DISTANCE)
            if square < 6:
                angle = remainder(state.yaw - self._stall_poses[index, 2], 2 * M_PI) / _STALL_ANGLE
                time += _STALL_COST * exp(-square - angle * angle)
        return time + length * (1 - scale) / self._speed

    def compute_error(self, state: "State") -> float:
        """As a multiple of the tolerances, so that less than 1 is inside the goal."""
        dx, dy = state.x - self._x, state.y - self._y
        error = sqrt(dx * dx + dy * dy) / self._radius
        if self._has_heading and error < 3:
            return max(error, fabs(remainder(state.yaw - self._yaw, 2 * M_PI)) / self._yaw_tolerance)
        return error


class ObstacleCost:
    """`probabilities` is the obstacle value function, and `unseen` has the cells that no laser has seen free."""

    def __init__(
        self,
        footprint: "Polygon",
        obstacles: "DistanceField",
        unseen: "DistanceField | None",
        probabilities: "ValueTable",
    ) -> None:
        self._footprint, self._obstacles, self._unseen, self._probabilities = (
            footprint,
            obstacles,
            unseen,
            probabilities,
        )
        self._probes = footprint.vertices if footprint.is_disc else footprint.sample_outline(_PROBE_SPACING)
        self._probe_spacing, self._scratch = self._footprint.padding + _PROBE_SPACING, State()

    def compute_clearance(self, state: "State", limit: float) -> float:
        """Metres between the footprint and the points nearest to its probes. Above `limit`, only a lower bound."""
        clearance = self._obstacles.compute_distance(state.x, state.y) - self._footprint.radius
        if clearance > limit or self._probes.shape[0] == 1:
            return clearance
        clearance, previous = limit, -1
        for probe in range(self._probes.shape[0]):
            offset_x = self._probes[probe, 0] * state.cos_yaw - self._probes[probe, 1] * state.sin_yaw
            offset_y = self._probes[probe, 0] * state.sin_yaw + self._probes[probe, 1] * state.cos_yaw
            index = self._obstacles.find_nearest(state.x + offset_x, state.y + offset_y)
            dx, dy = self._obstacles.points[index, 0] - state.x, self._obstacles.points[index, 1] - state.y
            bound = max(clearance, 0.0) + self._probe_spacing / 2
            if (
                index != previous
                and (dx - offset_x) * (dx - offset_x) + (dy - offset_y) * (dy - offset_y) < bound * bound
            ):
                x, y = dx * state.cos_yaw + dy * state.sin_yaw, dy * state.cos_yaw - dx * state.sin_yaw
                clearance, previous = min(clearance, self._footprint.compute_distance(x, y)), index
        return clearance

    def enters_unseen_space(self, state: "State") -> bool:
        if (
            self._unseen is None
            or self._unseen.compute_distance(state.x, state.y) > self._footprint.radius + _UNSEEN_DISTANCE
        ):
            return False
        for probe in range(self._probes.shape[0]):
            x = state.x + self._probes[probe, 0] * state.cos_yaw - self._probes[probe, 1] * state.sin_yaw
            y = state.y + self._probes[probe, 0] * state.sin_yaw + self._probes[probe, 1] * state.cos_yaw
            if (
                self._probes[probe, 0] <= 0
                and self._unseen.compute_distance(x, y) < self._footprint.padding + _UNSEEN_DISTANCE
            ):
                return True
        return False

    def compute_arc_clearance(self, state: "State", speed: float, turn: float, horizon: float, limit: float) -> float:
        """The least clearance at a constant velocity for `horizon` seconds, as the collision monitor checks it."""
        rate = fabs(speed) + fabs(turn) * (self._footprint.radius - self._footprint.padding)
        if self._obstacles.compute_distance(state.x, state.y) - self._footprint.radius - fabs(speed) * horizon > limit:
            return limit
        count = cython.cast(cython.int, ceil(rate * horizon / _ARC_STEP))
        self._scratch.copy_state(state)
        clearance = limit
        for _ in range(count):
            self._scratch.move(speed * horizon / count, 0.0, turn * horizon / count)
            clearance = min(clearance, self.compute_clearance(self._scratch, limit))
            if clearance < 0:
                break
        return clearance

    def compute_risk(self, state: "State") -> float:
        """The probability of a later collision with the most dangerous point, by the obstacle value function."""
        probability, radius = 1.0, self._probabilities.domain_radius
        for index in range(1, self._obstacles.points.shape[0]):
            dx, dy = self._obstacles.points[index, 0] - state.x, self._obstacles.points[index, 1] - state.y
            if dx * dx + dy * dy < radius * radius:
                x, y = dx * state.cos_yaw + dy * state.sin_yaw, dy * state.cos_yaw - dx * state.sin_yaw
                probability = min(probability, self._probabilities.look_up(x, y, state.speed, state.turn, 0.0, False))
        return 1 - probability
