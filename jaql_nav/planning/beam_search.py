"""Kernel: a beam search over motion primitives, simulated with the learned dynamics. Costs are in seconds.

A node's score is the cost of its trajectory plus the goal value function's time to the goal. Obstacle costs are
computed lazily, only for the nodes that could enter the beam.
"""

import cython
import numpy as np

_PROGRESS_WEIGHT = cython.declare(cython.double, 0.15)  # per second, of the time to go: favours early progress
_TURN_CHANGE_COST = cython.declare(cython.double, 0.35)  # for a change by the turn rate limit
_SPEED_CHANGE_COST = cython.declare(cython.double, 0.1)  # for a change by the speed limit
_REVERSE_COST = cython.declare(cython.double, 0.1)  # per second
_GOAL_ERROR_COST = cython.declare(cython.double, 0.5)  # at the edge of the goal
_PROXIMITY_COST = cython.declare(cython.double, 0.8)  # per second at the safety margin
_COMFORT_DISTANCE = cython.declare(cython.double, 0.12)  # metres beyond the margin over which that cost vanishes
_MONITOR_COST = cython.declare(cython.double, 3.0)  # for a state in which the collision monitor would intervene
_RISK_DISCOUNT = cython.declare(cython.double, 0.7)  # per primitive, because later decisions can still avoid a risk
_CHECK_DISTANCE = cython.declare(cython.double, 0.08)  # metres between collision checks
_REST_FRACTION = cython.declare(cython.double, 0.05)  # of the velocity limits
_HASH_SIZE = cython.declare(cython.int, 4093)


class Node(State):
    """The end of a trajectory, whose last primitive approaches the command at (`speed_index`, `turn_index`)."""


class BeamSearch:
    """One instance for each model, which reuses its nodes.

    Args:
        commands: (speeds, turns, 2) the primitives' target commands, sorted on both axes.
        limits: the profile's speed and turn rate limits.
        slew_rates: the limits on the change of each command per second.
        time_step, duration: seconds; of the dynamics, and of a primitive.
        margin: metres of clearance below which a state is a collision.
    """

    def __init__(
        self,
        model: "MotionModel",
        commands: np.ndarray,
        limits: tuple,
        slew_rates: tuple,
        time_step: float,
        duration: float,
        margin: float,
        width: int,
    ) -> None:
        self._model, self._commands, self._time_step, self._duration = model, commands, time_step, duration
        (self._speed_scale, self._turn_scale), (self._speed_slew, self._turn_slew) = limits, slew_rates
        self._stop_index, self._straight_index = np.abs(commands[:, 0, 0]).argmin(), commands.shape[1] // 2
        self._margin, self._width = margin, width
        self._collision_cost = 15 + 10 / self._speed_scale
        self._cell_size = min(self._speed_scale * self._duration / 4, 0.12)
        self._pool = [Node() for _ in range((width + 1) * commands.shape[0] * commands.shape[1])]
        self._scores, self._cell_scores, self._scratch = np.empty(len(self._pool)), np.empty(_HASH_SIZE), State()

    def search(
        self,
        start: "State",
        goal: "GoalCost",
        obstacles: "ObstacleCost",
        durations: list,
        incumbent: list,
        stop_time: float,
        turn_gains: tuple,
    ) -> Node:
        """The last node of the best trajectory. The `incumbent` primitives, the previous plan, are never pruned.

        `stop_time` and `turn_gains` are the collision monitor's.
        """
        self._goal, self._obstacles, self._stop_time = goal, obstacles, stop_time
        self._min_turn_gain, self._max_turn_gain = min(turn_gains), max(turn_gains)
        root = Node()
        root.copy_state(start)
        root.is_incumbent, root.speed_index, root.clearance = True, -1, obstacles.compute_clearance(root, 1.0)
        beam = [root]
        for depth, duration in enumerate(durations):
            speed_index, turn_index = incumbent[depth] if depth < len(incumbent) else (-1, -1)
            beam = self._select(self._expand(beam, duration, speed_index, turn_index), duration, depth)
        weight = cython.declare(cython.double, self._collision_cost * np.power(_RISK_DISCOUNT, 2 * len(durations) - 2))
        best, best_score = root, INFINITY
        for index in range(len(beam)):
            node = cython.cast(Node, beam[index])
            if node.score < best_score and not node.has_arrived:
                node.score -= weight * log(1.001 - obstacles.compute_risk(node))
            if node.score < best_score:
                best, best_score = node, node.score
        return best

    def slew_command(self, state: "State", speed_index: int, turn_index: int, dt: float) -> None:
        """Move the command of `state` toward a primitive's target, for `dt` seconds."""
        self._slew(state, speed_index, turn_index, dt)

    def _slew(self, state: "State", speed_index: int, turn_index: int, dt: float) -> None:
        state.speed_command += clip(
            self._commands[speed_index, turn_index, 0] - state.speed_command, self._speed_slew * dt
        )
        state.turn_command += clip(
            self._commands[speed_index, turn_index, 1] - state.turn_command, self._turn_slew * dt
        )

    def _expand(self, beam: list, duration: float, incumbent_speed: int, incumbent_turn: int) -> int:
        """Simulate the children of `beam` into the pool, without obstacles. Returns their number."""
        count = cython.declare(cython.Py_ssize_t, 0)
        for index in range(len(beam)):
            parent = cython.cast(Node, beam[index])
            for i in range(self._commands.shape[0]):
                for j in range(self._commands.shape[1]):
                    is_incumbent = parent.is_incumbent and i == incumbent_speed and j == incumbent_turn
                    is_stop = i == self._stop_index and j == self._straight_index
                    is_distant = parent.speed_index >= 0 and (
                        (fabs(i - parent.speed_index) > 2 and i != self._stop_index) or fabs(j - parent.turn_index) > 4
                    )
                    is_repeat = j != self._straight_index and self._commands[i, j, 1] == 0
                    if is_stop or (not parent.has_arrived and (is_incumbent or not (is_distant or is_repeat))):
                        child = cython.cast(Node, self._pool[count])
                        child.speed_index, child.turn_index, child.is_incumbent = i, j, is_incumbent
                        self._simulate(parent, child, duration)
                        self._scores[count] = -1.0 if is_incumbent else child.score
                        count += 1
        return count

    def _simulate(self, parent: Node, child: Node, duration: float) -> None:
        child.copy_state(parent)
        child.parent, child.cost, child.has_arrived, child.score = parent, parent.cost, parent.has_arrived, parent.score
        if parent.has_arrived:
            return
        step_count = cython.cast(cython.int, ceil(duration / self._time_step - 1e-6))
        dt, error = duration / step_count, INFINITY
        for _ in range(step_count):
            self._slew(child, child.speed_index, child.turn_index, dt)
            self._model.step(child, dt)
            child.cost += dt
            is_stopping = child.speed_command == 0 and child.turn_command == 0
            if not self._goal.requires_rest or (
                is_stopping
                and max(fabs(child.speed) / self._speed_scale, fabs(child.turn) / self._turn_scale) < _REST_FRACTION
            ):
                error = self._goal.compute_error(child)
                if error < 1:
                    child.has_arrived = True
                    break
        child.cost += _TURN_CHANGE_COST * fabs(child.turn_command - parent.turn_command) / self._turn_scale
        child.cost += _SPEED_CHANGE_COST * fabs(child.speed_command - parent.speed_command) / self._speed_scale
        child.cost += _REVERSE_COST * duration * (child.speed_command < 0)
        if child.has_arrived:
            child.score = child.cost + _GOAL_ERROR_COST * error * self._goal.requires_rest
        else:
            time = self._goal.estimate_time(child) + _GOAL_ERROR_COST * min(self._goal.compute_error(child), 2.0)
            child.cost += _PROGRESS_WEIGHT * duration * time
            child.score = child.cost + time

    def _select(self, count: int, duration: float, depth: int) -> list:
        """The best children including their obstacle costs, with at most one in each cell of the state space."""
        order = cython.declare(cython.Py_ssize_t[::1], np.argsort(np.asarray(self._scores)[:count]))
        self._cell_scores[:] = INFINITY
        beam, worst_score, first = [], INFINITY, 0
        for rank in range(count):
            child = cython.cast(Node, self._pool[order[rank]])
            cell = self._hash_state(child) if depth else rank
            if child.score >= worst_score:
                break
            if child.score >= self._cell_scores[cell]:
                continue
            penalty = 0.0 if child.parent.has_arrived else self._compute_penalty(child, duration, depth)
            child.cost, child.score = child.cost + penalty, child.score + penalty
            if child.score >= min(worst_score, self._cell_scores[cell]):
                continue
            self._pool[order[rank]] = Node()  # the child now belongs to a trajectory
            if child.is_incumbent:
                beam.append(child)
                first = 1
                continue
            # Insertion sort, behind the incumbent. A node in the same cell is replaced.
            position = len(beam)
            for index in range(len(beam) - 1, first - 1, -1):
                other = cython.cast(Node, beam[index])
                if other.score == self._cell_scores[cell]:
                    del beam[index]
                if other.score > child.score:
                    position = index
            beam.insert(position, child)
            self._cell_scores[cell] = child.score
            if len(beam) >= first + self._width:
                del beam[first + self._width :]
                worst_score = cython.cast(Node, beam[len(beam) - 1]).score
        return beam

    def _compute_penalty(self, node: Node, duration: float, depth: int) -> float:
        """Simulate the node's primitive again, among the obstacles."""
        state, discount = self._scratch, 1.0
        for _ in range(depth):
            discount *= _RISK_DISCOUNT
        state.copy_state(node.parent)
        step_count = cython.cast(cython.int, ceil(duration / self._time_step - 1e-6))
        dt, penalty, travel, unchecked_time = duration / step_count, 0.0, 0.0, 0.0
        # A robot that is already inside the margin may leave it.
        margin, limit = min(self._margin, node.parent.clearance - 0.002), self._margin + _COMFORT_DISTANCE
        for step in range(step_count):
            self._slew(state, node.speed_index, node.turn_index, dt)
            if step == 0 and depth == 0:
                for gain in (self._min_turn_gain, self._max_turn_gain):
                    if (
                        self._obstacles.compute_arc_clearance(
                            node.parent, state.speed_command, gain * state.turn_command, self._stop_time, margin
                        )
                        < margin
                    ):
                        penalty = _MONITOR_COST
            self._model.step(state, dt)
            travel, unchecked_time = travel + (fabs(state.speed) + 0.4 * fabs(state.turn)) * dt, unchecked_time + dt
            if travel < _CHECK_DISTANCE and step < step_count - 1:
                continue
            node.clearance = self._obstacles.compute_clearance(state, limit)
            if node.clearance < margin or (state.speed_command < 0 and self._obstacles.enters_unseen_space(state)):
                return penalty + self._collision_cost * (0.3 + discount) * (1 + 10 * max(margin - node.clearance, 0.0))
            proximity = max(limit - node.clearance, 0.0) / _COMFORT_DISTANCE
            penalty += _PROXIMITY_COST * proximity * proximity * unchecked_time
            travel = unchecked_time = 0.0
            if node.has_arrived and self._goal.compute_error(state) < 1 and not self._goal.requires_rest:
                return penalty
        speed = state.speed_command if fabs(state.speed_command) > fabs(state.speed) else state.speed
        if self._obstacles.compute_arc_clearance(state, speed, state.turn, self._stop_time, margin) < margin:
            penalty += _MONITOR_COST * (0.3 + discount)
        return penalty

    def _hash_state(self, node: Node) -> int:
        key = floor(node.x / self._cell_size + 1000.5) * 73 + floor(node.y / self._cell_size + 1000.5) * 1259
        key += floor(node.yaw * 6 + 1000.5) * 419 + floor(node.speed / self._speed_scale * 3 + 10.5) * 2003
        return cython.cast(cython.Py_ssize_t, key) % _HASH_SIZE
