"""The receding-horizon planner: it prepares each beam search, and keeps the previous plan between control steps."""

from __future__ import annotations

import math
from collections import deque
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from jaql_nav.common.geometry import ZERO_VELOCITY, Array, Goal, Pose, Velocity, pose_to_local, pose_to_world
from jaql_nav.common.velocity_limit import SAFETY_MARGIN, SLOWDOWN_FACTOR, BlindZone, VelocityLimit
from jaql_nav.planning import motion_primitives as primitives
from jaql_nav.planning.approach import ApproachSelector
from jaql_nav.planning.beam_search import BeamSearch
from jaql_nav.planning.distance_field import DistanceField
from jaql_nav.planning.route import build_route
from jaql_nav.planning.trajectory_cost import GoalCost, ObstacleCost
from jaql_nav.planning.value_table import ValueTable
from jaql_nav.profile import Profile

if TYPE_CHECKING:
    from jaql_nav.learning.dynamics import DynamicsModel
    from jaql_nav.learning.learner import Observation

GOAL_FRACTION = 0.7  # of the goal's tolerances, which the robot aims for
COLLISION_MARGIN = 0.04  # metres: less clearance counts as a collision, because the collision monitor would stop
SPEED_SLEW, TURN_SLEW = 2.5, 4.0  # the most that a command changes per second, as multiples of the profile's limits

_CONSTANT_SPEED_MARGIN = 0.02  # metres
_HORIZON, _MAX_DEPTH, _BEAM_WIDTH = 3.3, 7, 20  # seconds, primitives and nodes
_FIELD_SIZE, _MIN_RESOLUTION = 120, 0.03  # cells per side and metres
_UNSEEN_FIELD = np.array([-3.0, -2.0]), 0.05, (100, 80)  # corner, resolution and shape
_ROUTE_PERIOD = 0.3  # seconds between updates of the cost-to-go
# The planner's map differs from the monitor's, so it adds these metres and this factor on the stop time.
_MONITOR_MARGIN, _MONITOR_FACTOR = 0.008, 1.05
_HOLD_FRACTION = 0.9  # of the goal's tolerances, within which a robot that has stopped stays
_STALL_TIME, _MIN_PROGRESS_TIME, _MAX_STALL_POSES = 2.0, 0.2, 16  # seconds without that many seconds of progress
_STALL_MARGIN, _MAX_STALL_MARGIN = 0.02, 0.06  # metres
_ROUNDING_ERROR = 1e-9  # of a command that has slewed to zero
_MAX_TURNING_RADIUS = 2.0  # metres


class PlannerModel(NamedTuple):
    dynamics: DynamicsModel
    goal_times: ValueTable
    obstacle_probabilities: ValueTable


class Planner:
    """One instance for each episode. Without `lookahead`, it is the greedy policy of the two value functions."""

    def __init__(self, profile: Profile, lookahead: bool = True) -> None:
        self._profile, self._lookahead = profile, lookahead
        self._route_age, self._approach = math.inf, ApproachSelector(profile.body)
        # At constant speed the robot cannot correct its pose in a tight gap, so it avoids one.
        self._margin = COLLISION_MARGIN + (0.0 if profile.max_speed else _CONSTANT_SPEED_MARGIN)
        self._stall_poses: deque[Pose] = deque(maxlen=_MAX_STALL_POSES)
        self._goal: Goal = ()  # in the odometry frame
        self._model: PlannerModel = None  # type: ignore[assignment]

    def _set_model(self, model: PlannerModel) -> None:
        self._model, profile, dynamics = model, self._profile, model.dynamics
        turn_fractions = primitives.FINE_TURNS if profile.max_speed else primitives.CONSTANT_SPEED_TURNS
        self.commands = primitives.build_commands(dynamics, profile, primitives.FINE_SPEEDS, turn_fractions)
        self._duration = primitives.get_primitive_duration(dynamics, profile)
        self._depth = min(math.ceil(_HORIZON / self._duration), _MAX_DEPTH) if self._lookahead else 1
        limits = profile.speed_limit, profile.max_turn_rate
        slew_rates = SPEED_SLEW * limits[0] if profile.max_speed else math.inf, TURN_SLEW * limits[1]
        width = _BEAM_WIDTH if self._lookahead else self.commands[..., 0].size
        self._search = BeamSearch(
            dynamics.motion_model,
            self.commands,
            limits,
            slew_rates,
            dynamics.time_step,
            self._duration,
            self._margin,
            width,
        )
        self._plan: list[tuple[int, int]] = []
        self._remaining_time = self._duration  # of the plan's first primitive

    def select_command(self, model: PlannerModel, observation: Observation) -> tuple[Velocity, Array]:
        """The command, and the points (n, 2) in the base frame that the robot is expected to pass."""
        if model is not self._model:
            self._set_model(model)
        profile, dynamics = self._profile, self._model.dynamics
        # Plan from the state at which the command will take effect, not from the current state.
        start = dynamics.compensate_delay(observation.velocity, observation.recent_commands, profile.control_period)
        if not profile.max_speed and start.speed_command:  # the monitor slows the robot along the arc that it chose
            start.turn_command *= profile.speed / start.speed_command
        goal_cost = self._build_goal_cost(observation)
        if profile.max_speed and not (start.speed_command or start.turn_command) and self._is_at_goal(observation):
            return ZERO_VELOCITY, np.empty((0, 2))

        durations = [self._remaining_time] + [self._duration] * (self._depth - 1)
        stop_time = SLOWDOWN_FACTOR * _MONITOR_FACTOR * observation.braking.stop_time
        obstacle_cost = self._build_obstacle_cost(observation, stop_time)
        node = self._search.search(
            start, goal_cost, obstacle_cost, durations, self._plan, stop_time, observation.braking.turn_gains
        )
        nodes = [node]
        while nodes[-1].parent is not None:
            nodes.append(nodes[-1].parent)
        self._plan = [(node.speed_index, node.turn_index) for node in nodes[-2::-1]]
        self._detect_stall(observation.pose, goal_cost.estimate_time(start))
        self._search.slew_command(start, *self._plan[0], profile.control_period)
        self._advance_plan()
        return Velocity(start.speed_command, start.turn_command), np.array([(node.x, node.y) for node in nodes[::-1]])

    def limit_command(self, observation: Observation, command: Velocity) -> Velocity:
        """Apply the slew limits, and then the collision monitor's exact rule, which the search only approximates."""
        profile, braking = self._profile, observation.braking
        if not profile.max_speed:  # at constant speed, only the monitor slows the robot
            return command
        previous = observation.recent_commands[-1] if len(observation.recent_commands) else np.zeros(2)
        max_change = profile.control_period * np.array(
            [SPEED_SLEW * profile.speed_limit, TURN_SLEW * profile.max_turn_rate]
        )
        command = Velocity(*np.clip(command, previous - max_change, previous + max_change).tolist())
        command = Velocity(*(value if abs(value) > _ROUNDING_ERROR else 0.0 for value in command))
        pending_count = math.ceil(braking.pending_time / profile.control_period)
        pending = [Velocity(*row) for row in observation.recent_commands[-pending_count:].tolist()]
        blind_zone = BlindZone((profile.laser.x, profile.laser.y), profile.laser.min_range + 2 * _MONITOR_MARGIN)
        braking = braking._replace(stop_time=_MONITOR_FACTOR * braking.stop_time)
        limit = VelocityLimit(profile.body, braking, [blind_zone], SAFETY_MARGIN + _MONITOR_MARGIN)
        _, points, unseen_points = observation.obstacles
        scale = limit.compute_scale(points, command, observation.velocity, pending)
        if command.speed < 0:  # for the search, entering unseen space is only a high cost
            scale = min(scale, limit._replace(blind_zones=()).compute_scale(unseen_points, command, ZERO_VELOCITY, ()))
        if scale < 1 and 0 < abs(scale * command.speed) < self._model.dynamics.parameters.speed_dead_band:
            return ZERO_VELOCITY
        return Velocity(scale * command.speed, scale * command.turn)

    def _advance_plan(self) -> None:
        """Primitives keep their boundaries in time, so that the previous plan remains a candidate exactly."""
        if self._depth == 1:
            return
        self._remaining_time -= self._profile.control_period
        if self._remaining_time < self._profile.control_period / 2:
            self._plan, self._remaining_time = self._plan[1:] + self._plan[-1:], self._duration

    def _is_at_goal(self, observation: Observation) -> bool:
        goal, profile = observation.goal, self._profile
        errors = [math.hypot(*goal[:2]) / profile.goal_radius, *np.abs(goal[2:]) / profile.goal_yaw_tolerance]
        return max(errors) < _HOLD_FRACTION

    def _build_goal_cost(self, observation: Observation) -> GoalCost:
        profile, pose, goal = self._profile, observation.pose, observation.goal
        world_goal = pose_to_world(pose, goal)
        if len(goal) != len(self._goal) or math.dist(world_goal[:2], self._goal[:2]) > profile.goal_radius / 2:
            self._goal, self._route_age = world_goal, math.inf
            self._stall_poses.clear()
            self._best_time, self._stall_time = math.inf, 0.0
        self._route_age += profile.control_period
        if self._route_age > _ROUTE_PERIOD - 1e-6:
            self._update_route(observation)
        self._route.set_robot_pose(*pose_to_local(self._route_pose, pose))
        tolerances = GOAL_FRACTION * profile.goal_radius, GOAL_FRACTION * profile.goal_yaw_tolerance
        stall_poses = np.reshape([pose_to_local(pose, stall_pose) for stall_pose in self._stall_poses], (-1, 3))
        speed = max(
            abs(self._model.dynamics.parameters.speed_gain) * self.commands[-1, 0, 0], 0.01 * profile.speed_limit
        )
        target = pose_to_local(pose, self._subgoal) if self._subgoal else goal
        requires_rest = profile.max_speed is not None
        return GoalCost(self._model.goal_times, self._route, target, tolerances, speed, requires_rest, stall_poses)

    def _update_route(self, observation: Observation) -> None:
        """Choose the target, which is the goal or a subgoal pose, and compute the cost-to-go to it."""
        profile, goal, parameters = self._profile, tuple(observation.goal), self._model.dynamics.parameters
        points = observation.obstacles.points[: None if self._lookahead else 0]
        turning_radius = 0.0 if parameters.rest_turn_limit else min(1 / parameters.curvature_limit, _MAX_TURNING_RADIUS)
        subgoal = None
        if len(goal) == 3 and profile.max_speed:
            subgoal = self._approach.select_bay_subgoal(points, (goal[0], goal[1], goal[2]), turning_radius)
        # A stall may be at a gap that the grid is too coarse to reject, so each one widens the route.
        radius = profile.body.half_width + self._margin + min(_STALL_MARGIN * len(self._stall_poses), _MAX_STALL_MARGIN)
        self._route = build_route(points, np.array(subgoal or goal), radius)
        needs_alignment = profile.max_speed and (turning_radius or (profile.footprint and self._stall_poses))
        if needs_alignment and (gap_subgoal := self._approach.select_gap_subgoal(points, self._route)):
            subgoal, self._route = gap_subgoal, build_route(points, np.array(gap_subgoal), radius)
        self._subgoal = subgoal and pose_to_world(observation.pose, subgoal)
        self._route_pose, self._route_age = observation.pose, 0.0

    def _build_obstacle_cost(self, observation: Observation, stop_time: float) -> ObstacleCost:
        profile, (_, points, unseen_points) = self._profile, observation.obstacles
        reach = profile.radius + 0.5 + profile.speed_limit * (self._depth * self._duration + stop_time / 2)
        corner = np.array([-0.7, -0.85]) * reach
        obstacles = DistanceField(
            points, corner, max(1.7 * reach / _FIELD_SIZE, _MIN_RESOLUTION / 3), (_FIELD_SIZE,) * 2
        )
        unseen = (
            DistanceField(unseen_points, *_UNSEEN_FIELD) if self.commands[0, 0, 0] < 0 and len(unseen_points) else None
        )
        return ObstacleCost(profile.body, obstacles, unseen, self._model.obstacle_probabilities)

    def _detect_stall(self, pose: Pose, time_to_goal: float) -> None:
        """Penalize the pose of a robot that has stopped making progress, as in learning real-time A*."""
        self._stall_time += self._profile.control_period
        if abs(time_to_goal - self._best_time) > _MIN_PROGRESS_TIME:
            self._best_time, self._stall_time = time_to_goal, 0.0
        elif self._stall_time > _STALL_TIME and self._profile.max_speed:
            self._stall_poses.append(pose)
            self._stall_time = 0.0
