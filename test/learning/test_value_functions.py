"""The value functions, checked against closed-form geometry."""

import math

import numpy as np
import pytest

from jaql_nav.common.incremental import run_to_completion
from jaql_nav.learning.dynamics import fit_dynamics
from jaql_nav.learning.transitions import build_dataset, split_into_segments
from jaql_nav.learning.value_functions import solve_goal_values, solve_obstacle_values
from jaql_nav.planning.motion_primitives import MotionPrimitiveSet
from jaql_nav.profile import LaserConfig, Profile
from test.support.training import generate_random_episode

PROFILE = Profile(radius=0.2, speed=0.3, max_turn_rate=0.6, control_period=0.1, goal_radius=0.15, laser=LaserConfig())
TURNING_RADIUS = 0.5


@pytest.fixture(scope="module")
def primitives():
    segments = list(split_into_segments(generate_random_episode(PROFILE, lag=0.01), PROFILE))
    return MotionPrimitiveSet(run_to_completion(fit_dynamics(build_dataset(segments), PROFILE)), PROFILE)


@pytest.fixture(scope="module")
def goal_value(primitives):
    return run_to_completion(solve_goal_values(primitives, PROFILE))


def predict_time_to_goal(goal_value, goal, *heading):
    return goal_value.evaluate(np.array([(goal.real, goal.imag, 0.3, 0.0, *heading)]))[0]


@pytest.mark.parametrize("goal", [1 + 0j, 3 + 0j, 1 + 2j, 2.5j, -2 + 1j, -3 + 0.1j])
def test_goal_value_matches_the_duration_of_an_arc_and_a_tangent(goal_value, goal):
    centre_offset = goal - 1j * TURNING_RADIUS
    tangent_length = math.sqrt(abs(centre_offset) ** 2 - TURNING_RADIUS**2)
    arc_angle = (np.angle(centre_offset) + math.atan2(TURNING_RADIUS, tangent_length) + 1e-9) % math.tau
    expected = (arc_angle * TURNING_RADIUS + tangent_length - 0.1) / PROFILE.speed
    assert predict_time_to_goal(goal_value, goal) == pytest.approx(expected, rel=0.1)
    assert predict_time_to_goal(goal_value, goal.conjugate()) == pytest.approx(expected, rel=0.1)


def test_goal_inside_the_turning_circle_takes_longer_than_one_outside(goal_value):
    assert predict_time_to_goal(goal_value, 0.5j) > 1.3 * predict_time_to_goal(goal_value, 1.1j)


def test_goal_heading_costs_the_duration_of_a_dubins_path(goal_value):
    # To arrive 2 m to the left and facing back takes two quarter turns and 1 m between them.
    expected = (math.pi * TURNING_RADIUS + 1.0 - 0.1) / PROFILE.speed
    assert predict_time_to_goal(goal_value, 2j, math.pi) == pytest.approx(expected, rel=0.25)
    assert predict_time_to_goal(goal_value, 2 + 0j, math.pi) > 1.5 * predict_time_to_goal(goal_value, 2 + 0j, 0.0)


def test_obstacle_value_is_low_only_where_collision_is_unavoidable(primitives):
    # The tightest turn clears a point straight ahead by 0.2 m if it is at least sqrt(0.7^2 - 0.5^2) = 0.49 m away.
    obstacle_value = run_to_completion(solve_obstacle_values(primitives, PROFILE))
    states = np.array([(x, y, 0.3, 0.0) for x, y in [(0.35, 0), (0.9, 0), (0, 0.4), (-0.35, 0)]])
    unavoidable, avoidable, beside, behind = obstacle_value.evaluate(states)
    assert unavoidable < 0.1
    assert min(avoidable, beside, behind) > 0.9
