"""Footprints, reversing, cars, goal poses and learning during an episode, in the built-in simulator."""

import math
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from jaql_nav import InputError, Navigator
from jaql_nav.evaluation.schedule import build_evaluation_schedule
from jaql_nav.planning.planner import SPEED_SLEW, TURN_SLEW
from jaql_nav.profile import load_profile
from jaql_nav.sim.hardware import get_default_hardware
from jaql_nav.sim.play import play
from jaql_nav.sim.robot import SimulatedRobot
from jaql_nav.sim.scene import Scene
from jaql_nav.sim.teacher import ScriptedTeacher
from test.support.profiles import load_constant_speed_profile
from test.support.training import evaluate_navigator, train_navigator

FAR_GOAL = Scene((0, 0, 0), (25, 0))


@pytest.fixture(scope="module")
def get_navigator(tmp_path_factory):
    navigators = []

    @cache
    def train(name):
        navigators.append(Navigator(name, tmp_path_factory.mktemp(name) / "model"))
        train_navigator(navigators[-1], teach=3, task="open")
        return navigators[-1]

    yield train
    for navigator in navigators:
        navigator.close()


def run_steps(navigator, robot, duration, get_stick=lambda: None, until=lambda: False):
    steps, end_time = [], robot.t + duration
    while robot.t < end_time and not (steps and steps[-1].outcome) and not until():
        steps.append(navigator.step(robot.t, robot.odometry, robot.scan(), get_stick(), robot.bumped))
        robot.advance(steps[-1][:2], navigator.profile.control_period)
    return steps


def drive_scene(navigator, scene, duration=60):
    robot = SimulatedRobot(navigator.profile, scene, np.random.default_rng(0))
    navigator.begin("drive", robot.goal)
    steps = run_steps(navigator, robot, duration)
    navigator.end()
    return robot, steps


@pytest.mark.parametrize("task", ["doorway", "dead_end", "parking"])
@pytest.mark.parametrize("name", ["car", "rosbot", "burger"])
def test_open_floor_teaching_generalizes_to_confined_tasks(get_navigator, name, task):
    assert evaluate_navigator(get_navigator(name), task, episode_count=2).outcome_counts == {"goal": 2}


def test_only_the_data_show_that_a_car_cannot_turn_in_place(get_navigator):
    car, skid = (get_navigator(name).episode.updater.learner.dynamics.parameters for name in ("car", "rosbot"))
    dynamics, _ = get_default_hardware(load_profile("car"))
    assert car.rest_turn_limit == 0 < skid.rest_turn_limit
    assert car.curvature_limit == pytest.approx(math.tan(dynamics.max_steering) / dynamics.wheelbase, rel=0.15)


def test_car_turns_round_in_a_corridor_and_rests_in_the_goal_pose_with_smooth_commands(get_navigator):
    navigator = get_navigator("car")
    walls = np.array([(-4, 0.6, 4, 0.6), (-4, -0.6, 4, -0.6)])  # narrower than its turning circle
    robot, steps = drive_scene(navigator, Scene((0, 0, 0), (-1.5, 0), walls=walls, goal_yaw=math.pi))
    assert (steps[-1].outcome, robot.contacts) == ("goal", [])
    assert math.dist(robot.pose[:2], (-1.5, 0)) < 0.22 and robot.scene.compute_yaw_error(robot.pose) < 0.28
    assert np.abs(robot.velocity).max() < 0.03
    profile, changes = navigator.profile, np.abs(np.diff([step[:2] for step in steps], axis=0))
    limits = profile.control_period * np.array([SPEED_SLEW * profile.max_speed, TURN_SLEW * profile.max_turn_rate])
    assert (changes <= limits + 1e-9).all(axis=1).mean() > 0.97  # a safety stop is exempt


@pytest.mark.parametrize("name", ["car", "rosbot"])
def test_robot_leaves_a_wall_that_it_starts_2_mm_from(get_navigator, name):
    navigator = get_navigator(name)
    x = navigator.profile.body.vertices[:, 0].max() + 0.002
    robot, steps = drive_scene(navigator, Scene((0, 0, 0), (-2, 1), walls=np.array([(x, -2, x, 2)])))
    assert (steps[-1].outcome, robot.contacts) == ("goal", [])


def test_robot_does_not_reverse_into_space_that_its_laser_has_not_seen(get_navigator):
    walls = np.array([(-0.3, 0.33, 0.5, 0.33), (0.5, 0.33, 0.5, -0.33), (-0.3, -0.33, 0.5, -0.33)])
    scene = Scene((0, 0, 0), (-3, 0), posts=np.array([(-0.7, 0, 0.04)]), walls=walls)
    robot, steps = drive_scene(get_navigator("jackal"), scene, duration=20)
    assert steps[-1].outcome != "goal" and not robot.contacts


def test_monitor_stops_a_rotation_that_would_swing_the_tail_into_a_post(tmp_path):
    with Navigator("waffle", tmp_path / "model") as navigator:
        scene = Scene((0, 0, 0), (5, 0), posts=np.array([(0.0, -0.26, 0.04)]))
        robot = SimulatedRobot(navigator.profile, scene, np.random.default_rng(0))
        navigator.begin("teach", robot.goal)
        steps = run_steps(navigator, robot, 10, lambda: (0.0, 1.0))
    assert (steps[-1].outcome, robot.contacts) == ("blocked", [])


@pytest.mark.parametrize("name", ["turtlebot4", "car"])
def test_teacher_hands_over_in_the_first_episode(tmp_path, name):
    with Navigator(name, tmp_path / "model") as navigator:
        rng = np.random.default_rng(0)
        robot = SimulatedRobot(navigator.profile, replace(FAR_GOAL, goal=(-10, 3)), rng)
        teacher = ScriptedTeacher(navigator.profile, rng)
        navigator.begin("teach", robot.goal)
        with pytest.raises(InputError, match="untaught"):
            navigator.set_mode("drive")
        run_steps(navigator, robot, 20, lambda: teacher.stick(*robot.surroundings()), until=lambda: navigator.ready)
        assert navigator.ready and 4 < robot.t < 15
        navigator.set_mode("practise")
        assert run_steps(navigator, robot, 90)[-1].outcome == "goal"
        assert navigator.end().mode == "teach"


def test_stick_drift_does_not_move_the_robot_in_teach(tmp_path):
    with Navigator("jackal", tmp_path / "model") as navigator:
        robot = SimulatedRobot(navigator.profile, FAR_GOAL, np.random.default_rng(0))
        navigator.begin("teach", robot.goal)
        assert {step[:2] for step in run_steps(navigator, robot, 1, lambda: (0.08, -0.05))} == {(0, 0)}


def test_changed_base_is_relearned_within_ten_seconds_of_practice(tmp_path):
    with Navigator("turtlebot4", tmp_path / "model") as navigator:
        train_navigator(navigator, task="open")
        dynamics = replace(get_default_hardware(navigator.profile)[0], speed_gain=0.7, turn_gain=0.55, bias=0.8)
        robot = SimulatedRobot(
            navigator.profile, replace(FAR_GOAL, start=(0, 0, 3)), np.random.default_rng(0), dynamics
        )
        navigator.begin("practise", robot.goal)
        run_steps(navigator, robot, 10)
        commands = np.tile([(0.3, 0.0), (0.3, 0.8)], (40, 1, 1))
        predicted = navigator.episode.updater.learner.dynamics.simulate_rollout(np.zeros((2, 2)), commands)[2]
    assert predicted == pytest.approx(np.array([(0.21, 0.168), (0.21, 0.608)]), abs=0.07)


@pytest.mark.parametrize("name", ["burger", "jackal"])
def test_model_taught_at_constant_speed_drives_with_the_current_profile(tmp_path, name):
    with Navigator(load_constant_speed_profile(name), tmp_path / "model") as navigator:
        train_navigator(navigator)
    with Navigator(name, tmp_path / "model") as navigator:
        results = [play(navigator, spec, "post") for spec in build_evaluation_schedule(3)]
    assert [result.outcome for result in results] == ["goal"] * 3
