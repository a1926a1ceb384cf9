"""End-to-end learning with `jaql`, from an empty model, in the built-in simulator."""

from dataclasses import replace

import numpy as np
import pytest

from jaql_nav import Navigator
from jaql_nav.common.enums import Mode
from jaql_nav.evaluation.schedule import build_evaluation_schedule
from jaql_nav.sim.hardware import Dynamics
from jaql_nav.sim.play import play
from jaql_nav.sim.scene import Scene
from jaql_nav.sim.teacher import ScriptedTeacher
from test.support.profiles import load_constant_speed_profile
from test.support.training import evaluate_navigator, generate_random_episode, train_navigator

PROFILE = load_constant_speed_profile("turtlebot4")
NOMINAL_DYNAMICS = Dynamics(delay=0, speed_gain=1, turn_gain=1)  # the defaults of `generate_random_episode`


@pytest.fixture(scope="module")
def trained_navigator(tmp_path_factory):
    with Navigator(PROFILE, tmp_path_factory.mktemp("trained") / "model") as navigator:
        assert sum(result.duration for result in train_navigator(navigator)) < 60  # simulated seconds
        yield navigator


@pytest.mark.parametrize("task", ["open", "near", "post", "clutter", "room", "trap"])
def test_two_teaching_episodes_on_post_generalize_to_task(trained_navigator, task):
    assert evaluate_navigator(trained_navigator, task, episode_count=4).success_rate == 1


def test_goal_far_beyond_the_training_distances_is_reached(trained_navigator):
    scene = Scene((0, 0, 2.0), (25, 0), walls=np.array([[12.0, -1, 12, 1]]))
    dynamics = Dynamics(lag=0.2, speed_gain=1, odometry_error=0)
    assert evaluate_navigator(trained_navigator, scene, episode_count=1, dynamics=dynamics).success_rate == 1


def test_pedestrians_are_avoided(trained_navigator):
    metrics = evaluate_navigator(trained_navigator, "people", episode_count=3)
    assert (metrics.success_rate, metrics.pedestrian_collision_count) == (1, 0)


def test_value_functions_reach_goals_without_lookahead(tmp_path):
    with Navigator(PROFILE, tmp_path / "model", lookahead=False) as navigator:
        train_navigator(navigator)
        assert evaluate_navigator(navigator, "clutter", episode_count=10).success_rate >= 0.9


def test_reversed_steering_is_learned_equally_well(tmp_path):
    def train_and_evaluate(turn_gain):
        with Navigator(PROFILE, tmp_path / str(turn_gain)) as navigator:
            train_navigator(navigator, dynamics=Dynamics(turn_gain=turn_gain))
            return evaluate_navigator(navigator, "post", 8, Dynamics(turn_gain=turn_gain))

    normal_metrics, reversed_metrics = train_and_evaluate(0.9), train_and_evaluate(-0.9)
    assert normal_metrics.success_rate == reversed_metrics.success_rate == 1
    assert reversed_metrics.mean_duration == pytest.approx(normal_metrics.mean_duration, rel=0.03)


def test_policy_fails_if_steering_is_reversed_after_training(trained_navigator):
    assert evaluate_navigator(trained_navigator, "post", 3, Dynamics(turn_gain=-0.9)).success_rate == 0


@pytest.mark.parametrize("seed", range(10))
def test_goal_inside_the_turning_circle_is_reached_without_orbiting(tmp_path, seed):
    profile = replace(PROFILE, speed=0.2, max_turn_rate=0.5, goal_radius=0.15)
    scene = Scene((0, 0, 0), (0, 0.3 * (-1) ** seed))
    with Navigator(profile, tmp_path / "model") as navigator:
        play(navigator, build_evaluation_schedule(1, seed)[0]._replace(mode=Mode.TEACH), "open")
        assert evaluate_navigator(navigator, scene, episode_count=1).success_rate == 1


def test_practice_extends_a_narrow_turn_range(tmp_path):
    with Navigator(PROFILE, tmp_path / "model") as navigator:
        learner = navigator.episode.updater.learner
        learner.add_episode(generate_random_episode(PROFILE, turn_range=(-0.25, 0.25)))
        before = evaluate_navigator(navigator, "open", dynamics=NOMINAL_DYNAMICS)
        assert learner.dynamics.max_command[1] == pytest.approx(0.25 * PROFILE.max_turn_rate)
        train_navigator(navigator, teach=0, practise=4, task="open", dynamics=NOMINAL_DYNAMICS)
        after = evaluate_navigator(navigator, "open", dynamics=NOMINAL_DYNAMICS)
    assert after.mean_duration < 0.9 * before.mean_duration


def test_practice_adapts_to_changed_dynamics(tmp_path):
    changed_dynamics = Dynamics(delay=0.55, lag=0.3, turn_gain=0.7, bias=1.2)
    with Navigator(PROFILE, tmp_path / "model") as navigator:
        train_navigator(navigator)
        before = evaluate_navigator(navigator, "post", dynamics=changed_dynamics)
        train_navigator(navigator, teach=0, practise=4, dynamics=changed_dynamics)
        after = evaluate_navigator(navigator, "post", dynamics=changed_dynamics)
        assert navigator.episode.updater.learner.dynamics.delay == pytest.approx(0.55, abs=0.1)
    assert after.success_rate == 1
    assert before.success_rate < 1 or after.mean_duration < before.mean_duration


def test_speed_is_learned_and_practice_raises_it_in_small_increments(tmp_path):
    profile = replace(PROFILE, max_speed=1.0, stop_time=0.5)
    with Navigator(profile, tmp_path / "model") as navigator:
        learner = navigator.episode.updater.learner
        learner.add_episode(generate_random_episode(profile))
        max_speeds = [learner.dynamics.max_command[0]]
        for _ in range(6):
            train_navigator(navigator, teach=0, practise=1, task="open", dynamics=NOMINAL_DYNAMICS)
            max_speeds.append(learner.dynamics.max_command[0])
        assert (max_speeds[0], max_speeds[-1]) == pytest.approx((0.25, 1.0))
        # The model is refitted during an episode, so the bound applies to each command and not to each episode.
        episodes = list(navigator.episode.updater.store.iterate_newest_first())[::-1]
        speed_commands = np.concatenate([[profile.speed], *(episode.commands[:, 0] for episode in episodes)])
        record_speeds = np.maximum.accumulate(speed_commands)
        assert (record_speeds[3:] - record_speeds[:-3]).max() <= 0.201  # a speed counts after 3 transitions

        # A dead end that is too narrow for a turn at speed, and opens onto free space.
        walls = np.array([[-0.5, 0.32, 0.5, 0.32], [0.5, 0.32, 0.5, -0.32], [0.5, -0.32, -0.5, -0.32]])
        scene = Scene((0, 0, 0), (-5, 0), walls=walls)
        result = play(navigator, build_evaluation_schedule(1)[0], scene, NOMINAL_DYNAMICS)
    speeds = np.hypot(*np.diff(result.path[:, :2], axis=0).T) / profile.control_period
    assert result.outcome == "goal"
    assert speeds[np.cos(result.path[1:, 2]) > 0].max() < 0.3
    assert speeds.max() > 0.95


@pytest.mark.parametrize("robot", ["rosbot", "car"])
def test_five_practice_episodes_cut_the_time_by_a_quarter_after_teaching_at_half_the_limits(
    tmp_path, monkeypatch, robot
):
    get_stick = ScriptedTeacher.stick
    monkeypatch.setattr(ScriptedTeacher, "stick", lambda *args: tuple(0.5 * axis for axis in get_stick(*args)))
    with Navigator(robot, tmp_path / "model") as navigator:
        train_navigator(navigator, task="open")
        taught = evaluate_navigator(navigator, "open", episode_count=4)
        train_navigator(navigator, teach=0, practise=5, task="open")
        practised = evaluate_navigator(navigator, "open", episode_count=4)
    assert taught.success_rate == practised.success_rate == 1
    assert practised.mean_duration <= 0.75 * taught.mean_duration
