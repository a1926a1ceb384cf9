"""The simulated base, checked against closed forms."""

import math
from dataclasses import replace

import numpy as np
import pytest

from jaql_nav import SceneError
from jaql_nav.common.geometry import to_local
from jaql_nav.profile import load_profile
from jaql_nav.sim.robot import SimulatedRobot
from jaql_nav.sim.scene import Scene
from test.support.ideal_robot import BURGER, EMPTY_SCENE, make_ideal_robot


@pytest.mark.parametrize("turn_gain", [1.0, 0.5, -1.0])
def test_constant_command_drives_a_circle(turn_gain):
    robot = make_ideal_robot(turn_gain=turn_gain)
    robot.advance((0.2, 0.5), math.pi / abs(0.5 * turn_gain))
    assert robot.pose[:2] == pytest.approx((0, 2 * 0.2 / (0.5 * turn_gain)), abs=1e-4)


@pytest.mark.parametrize("dt", [0.003, 0.05, 0.3, 1.5])
def test_delay_lag_and_gain_match_the_closed_form_at_any_time_step(dt):
    robot = make_ideal_robot(delay=0.23, lag=0.4, speed_gain=0.9)
    for _ in range(round(1.5 / dt)):
        robot.advance((0.2, 0.0), dt)
    moving_time = 1.5 - 0.23
    assert robot.pose[0] == pytest.approx(0.18 * (moving_time - 0.4 * (1 - math.exp(-moving_time / 0.4))))


def test_bias_rotates_in_proportion_to_distance():
    robot = make_ideal_robot(bias=0.1)
    robot.advance((0.2, 0.0), 10)
    assert robot.pose[2] == pytest.approx(0.2)


def test_odometry_drift_is_bounded_by_odometry_error():
    errors = []
    for seed in range(20):
        robot = make_ideal_robot(seed=seed, odometry_error=0.02)
        robot.advance((1.0, 0.0), 1)
        errors.append(abs(robot.odometry[0] - robot.pose[0]))
    assert 0.015 < max(errors) <= 0.0201


def test_goal_is_in_the_odometry_frame():
    scene = Scene((1.0, 2.0, 0.5), (3.0, -1.0))
    robot = SimulatedRobot(BURGER, scene, np.random.default_rng(0), odometry=(-7.0, 4.0, 2.0))
    assert to_local(robot.odometry, robot.goal) == pytest.approx(to_local(scene.start, scene.goal))


@pytest.mark.parametrize("obstacle", [{"posts": np.array([[1.1, 0, 0.1]])}, {"walls": np.array([[1.0, -1, 1, 1]])}])
def test_obstacle_blocks_the_robot_while_odometry_keeps_integrating(obstacle):
    robot = make_ideal_robot(replace(EMPTY_SCENE, **obstacle))
    robot.advance((0.2, 0.0), 10)
    assert robot.bumped
    assert [contact.is_pedestrian for contact in robot.contacts] == [False]
    assert (robot.pose[0], robot.odometry[0]) == pytest.approx((1 - BURGER.radius, 2.0), abs=0.006)
    robot.advance((-0.2, 0.0), 1)
    assert not robot.bumped


def test_start_in_contact_is_rejected():
    with pytest.raises(SceneError, match="touches an obstacle at the start"):
        make_ideal_robot(replace(EMPTY_SCENE, posts=np.array([[0.15, 0, 0.04]])))


@pytest.mark.parametrize(
    ("command", "expected_turn"),
    [((0.5, 0.4), 0.4), ((0.5, 5.0), 0.5 * math.tan(0.45) / 0.3), ((-0.5, 0.4), 0.4), ((0.0, 1.0), 0.0)],
    ids=["arc", "steering limit", "reverse", "at rest"],
)
def test_car_follows_the_bicycle_model(command, expected_turn):
    robot = make_ideal_robot(wheelbase=0.3, max_steering=0.45)
    robot.advance(command, 1.0)
    assert robot.velocity == pytest.approx((command[0], expected_turn))


@pytest.mark.parametrize(
    ("command", "expected"),
    [((0.05, 0.0), (0, 0)), ((0.07, 0.0), (0.07, 0)), ((0.0, 0.1), (0, 0)), ((0.3, 0.1), (0.3, 0.1))],
)
def test_command_inside_the_dead_band_does_not_move_the_base(command, expected):
    robot = make_ideal_robot(speed_dead_band=0.06, turn_dead_band=0.15)
    robot.advance(command, 1.0)
    assert robot.velocity == pytest.approx(expected)


def test_acceleration_limit_matches_the_closed_form():
    robot = make_ideal_robot(acceleration=0.5)
    robot.advance((1.0, 0.0), 1.0)
    assert (robot.velocity.speed, robot.pose[0]) == pytest.approx((0.5, 0.25))
    robot.advance((0.0, 0.0), 2.0)
    assert (robot.velocity.speed, robot.pose[0]) == pytest.approx((0.0, 0.5), abs=1e-3)


def test_assigned_dynamics_take_effect():
    robot = make_ideal_robot()
    robot.dynamics = replace(robot.dynamics, speed_gain=0.5)
    robot.advance((0.2, 0.0), 1.0)
    assert robot.pose[0] == pytest.approx(0.1)


def test_polygon_passes_a_wall_inside_its_bounding_circle_and_touches_it_with_a_corner():
    profile, wall_y = load_profile("jackal"), 0.25
    scene = replace(EMPTY_SCENE, walls=np.array([[-5, wall_y, 5, wall_y]]))
    robot = SimulatedRobot(profile, scene, np.random.default_rng(0), make_ideal_robot().dynamics)
    robot.advance((0.5, 0.0), 2.0)
    assert robot.pose[0] == pytest.approx(1.0) and not robot.contacts
    robot.advance((0.0, 0.2), 2.0)
    contact_yaw = math.asin(wall_y / profile.radius) - math.atan2(0.216, 0.254)
    assert len(robot.contacts) == 1 and robot.pose[2] == pytest.approx(contact_yaw, abs=0.006)
