"""From trajectory segments to everything that the planner needs, in increments that fit between control steps."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaql_nav.common.incremental import Incremental
from jaql_nav.learning.coverage import ActionCoverage
from jaql_nav.learning.dynamics import DynamicsModel, compute_prediction_error, fit_dynamics
from jaql_nav.learning.transitions import COMMAND, TrajectorySegment, TransitionDataset, build_dataset
from jaql_nav.learning.value_functions import solve_goal_values, solve_obstacle_values
from jaql_nav.planning.motion_primitives import MotionPrimitiveSet
from jaql_nav.planning.planner import PlannerModel
from jaql_nav.profile import Profile

# Readiness. Commands and errors are fractions of the profile's limits.
_MIN_DURATION, _HOLDOUT_DURATION = 4.0, 1.0  # seconds of driving, and the newest of them that test the model
_MAX_HOLDOUT_ERROR = 0.06
_MIN_SPEED, _MIN_TURN, _MIN_ROTATION, _MIN_REVERSE, _MAX_REST_SPEED = 0.3, 0.4, 0.25, 0.3, 0.04
_MIN_ROTATION_COUNT = 4  # transitions


class FittedDynamics(NamedTuple):
    dynamics: DynamicsModel
    coverage: ActionCoverage
    is_ready: bool  # whether it predicts unseen steps well, over enough of the action space


def fit_segments(newest_first: Sequence[TrajectorySegment], profile: Profile) -> Incremental[FittedDynamics]:
    dataset = build_dataset(newest_first)
    yield
    dynamics = yield from fit_dynamics(dataset, profile)
    is_ready = _covers_action_space(dataset, dynamics, profile)
    if is_ready:
        count = round(_HOLDOUT_DURATION / dynamics.time_step) * (1 + dataset.is_symmetric)
        holdout_model = yield from fit_dynamics(dataset.select_rows(slice(count, None)), profile)
        is_ready = (
            compute_prediction_error(holdout_model, dataset.select_rows(slice(count)), profile) < _MAX_HOLDOUT_ERROR
        )
    return FittedDynamics(dynamics, ActionCoverage.from_dataset(dataset, profile), is_ready)


def solve_values(dynamics: DynamicsModel, profile: Profile) -> Incremental[PlannerModel]:
    primitives = MotionPrimitiveSet(dynamics, profile)
    yield
    goal_times = yield from solve_goal_values(primitives, profile)
    return PlannerModel(dynamics, goal_times, (yield from solve_obstacle_values(primitives, profile)))


def can_steer(dynamics: DynamicsModel, profile: Profile) -> bool:
    """Whether the robot has driven forward and turned both ways."""
    (_, min_turn), (max_speed, max_turn) = dynamics.min_command, dynamics.max_command
    has_turned = min(-min_turn, max_turn) >= _MIN_TURN * profile.max_turn_rate
    return bool(has_turned and max_speed >= _MIN_SPEED * profile.speed_limit)


def _covers_action_space(dataset: TransitionDataset, dynamics: DynamicsModel, profile: Profile) -> bool:
    """Whether the robot can steer, and has shown a way to turn round in a small space."""
    speeds, turns = dataset.transitions[:, COMMAND].T
    if len(speeds) * dynamics.time_step < _MIN_DURATION * (1 + dataset.is_symmetric):
        return False
    if not can_steer(dynamics, profile):
        return False
    if not profile.max_speed:
        return True
    rotation_count = ((np.abs(speeds) < _MAX_REST_SPEED) & (np.abs(turns) > _MIN_ROTATION)).sum()
    has_tried_rotation = rotation_count >= _MIN_ROTATION_COUNT * (1 + dataset.is_symmetric)
    has_reversed = -dynamics.min_command[0] >= _MIN_REVERSE * (profile.max_reverse_speed or 0)
    can_rotate = dynamics.parameters.rest_turn_limit > 0
    if profile.body.is_disc:
        return can_rotate or (has_reversed and (has_tried_rotation or bool(profile.max_reverse_speed)))
    return has_reversed and (can_rotate or has_tried_rotation)
