"""Simulated episodes never displace others, and episodes stay valid when the profile changes."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from jaql_nav import Navigator
from jaql_nav.common.enums import LearnerName, Outcome
from jaql_nav.learning.hedger import Hedger
from jaql_nav.learning.jaql import Jaql
from jaql_nav.sim.hardware import Dynamics
from jaql_nav.storage.episode import Origin
from jaql_nav.storage.episode_store import EpisodeStore
from test.support.cli import run_cli
from test.support.profiles import load_constant_speed_profile
from test.support.training import OPEN_SPACE, evaluate_navigator, generate_random_episode, train_navigator

FORMAT_1_MODEL = Path(__file__).parents[1] / "models" / "format-1.jaql"
BURGER = load_constant_speed_profile("burger")
GOAL = (2.0, 0.0)
NO_CYLINDERS = np.empty((0, 3))


def generate_episodes(origin, count, duration=8, **dynamics):
    episodes = [generate_random_episode(BURGER, seed, duration, **dynamics) for seed in range(min(count, 4))]
    return [replace(episodes[index % 4], goal=GOAL, outcome=Outcome.GOAL, origin=origin) for index in range(count)]


def write_model(path, episodes, learner=LearnerName.JAQL):
    with EpisodeStore.open_for_robot(path, BURGER, learner) as store:
        store.add_episodes(*episodes)
    return path


def fit_learner(learner_type, oldest_first):
    learner = learner_type(BURGER)
    learner.fit_episodes(reversed(oldest_first))
    return learner


def predict_steady_velocity(learner, command):
    return learner.dynamics.simulate_rollout(np.zeros((1, 2)), np.tile(command, (40, 1, 1)))[2][0]


def predict_turn_gain(learner):
    return predict_steady_velocity(learner, (BURGER.speed, 0.6))[1] / 0.6


def predict_values(learner, episode):
    return learner.predict_values(np.array(GOAL), NO_CYLINDERS, episode.poses)


def list_column(path, key):
    return [summary[key] for summary in json.loads(run_cli("runs", path, "--json"))]


def test_play_stores_simulated_episodes_and_the_users_program_stores_real_ones(tmp_path):
    with Navigator("burger", tmp_path / "model") as navigator:
        train_navigator(navigator, teach=1)
        navigator.begin("teach", GOAL)
        for index in range(3):
            navigator.step(0.2 * index, (0.03 * index, 0, 0), OPEN_SPACE, stick=(1, 0))
        navigator.end()
    assert list_column(tmp_path / "model", "origin") == ["simulated", "real"]
    assert list_column(tmp_path / "model", "unused") == [None, "no_motion"]


@pytest.mark.parametrize("origin", [Origin.REAL, Origin.UNKNOWN])
@pytest.mark.parametrize("gain", [0.5, 0.9])
def test_jaql_is_not_outvoted_by_any_number_of_simulated_episodes(origin, gain):
    reference, simulated = generate_episodes(origin, 1, gain=gain), generate_episodes(Origin.SIMULATED, 45)
    for episodes in (reference + simulated, simulated + reference):
        assert predict_turn_gain(fit_learner(Jaql, episodes)) == pytest.approx(gain, abs=0.03)
    learner = fit_learner(Jaql, reference + simulated)
    learner.add_episode(simulated[0])
    assert predict_turn_gain(learner) == pytest.approx(gain, abs=0.03)


def test_consistent_simulated_episodes_extend_the_command_range_of_unknown_ones():
    unknown = generate_episodes(Origin.UNKNOWN, 2, turn_range=(-0.4, 0.4))
    assert not fit_learner(Jaql, unknown).coverage.is_sufficient
    assert fit_learner(Jaql, unknown + generate_episodes(Origin.SIMULATED, 2)).coverage.is_sufficient


def test_a_straight_first_real_episode_leaves_the_robot_able_to_steer():
    straight = generate_episodes(Origin.REAL, 1, duration=4, turn_range=(0, 0), delay=0.4, lag=0.5)
    assert predict_turn_gain(fit_learner(Jaql, generate_episodes(Origin.SIMULATED, 2) + straight)) > 0.7


def test_hedger_uses_only_consistent_simulated_episodes_and_evicts_them_first():
    (unknown,) = generate_episodes(Origin.UNKNOWN, 1, duration=6)
    expected_values = predict_values(fit_learner(Hedger, [unknown]), unknown)
    assert np.isfinite(expected_values).any()
    inconsistent = generate_episodes(Origin.SIMULATED, 120, duration=3, gain=-1)
    np.testing.assert_array_equal(
        predict_values(fit_learner(Hedger, [unknown, *inconsistent]), unknown), expected_values
    )

    distant = replace(generate_episodes(Origin.SIMULATED, 1, duration=2)[0], goal=(-40, 0))
    learner = fit_learner(Hedger, [unknown, *[distant] * 120])
    learner.add_episode(distant)
    np.testing.assert_allclose(predict_values(learner, unknown), expected_values, atol=0.002)
    assert np.isfinite(learner.predict_values(np.array(distant.goal), NO_CYLINDERS, distant.poses)).any()


def test_real_episodes_override_the_values_that_hedger_learned_in_simulation():
    simulated = generate_episodes(Origin.SIMULATED, 5, duration=3, turn_range=(0, 0))
    real = [replace(episode, origin=Origin.REAL, outcome=Outcome.COLLISION) for episode in simulated[:4]]
    assert np.nanmean(predict_values(fit_learner(Hedger, simulated), real[0])) > 0.5
    assert np.nanmean(predict_values(fit_learner(Hedger, simulated + real), real[0])) < 0


@pytest.mark.parametrize("learner", list(LearnerName))
def test_simulated_episodes_after_a_real_one_have_no_effect(tmp_path, learner):
    episodes = generate_episodes(Origin.SIMULATED, 2) + generate_episodes(Origin.REAL, 1, gain=0.5)
    path = write_model(tmp_path / "model", episodes, learner)
    with Navigator("burger", path, learner) as navigator:
        expected_values = predict_values(navigator.episode.updater.learner, episodes[0])
        train_navigator(navigator, teach=1, task="near")
        np.testing.assert_array_equal(predict_values(navigator.episode.updater.learner, episodes[0]), expected_values)
    write_model(path, generate_episodes(Origin.SIMULATED, 120, duration=2), learner)
    with Navigator("burger", path, learner) as navigator:
        np.testing.assert_array_equal(predict_values(navigator.episode.updater.learner, episodes[0]), expected_values)
    older_reason = "inconsistent_simulation" if learner == LearnerName.JAQL else None
    assert list_column(path, "unused") == [older_reason] * 2 + [None] + ["simulated_after_real"] * 121
    assert "Unused (simulated, and recorded after a real episode): 4-124" in run_cli("runs", path)


def test_training_a_real_model_reports_that_it_has_no_effect(tmp_path):
    path = write_model(tmp_path / "model", generate_episodes(Origin.REAL, 2))
    assert "stored but not learned from" in run_cli("train", path, "--practise", 1, "--task", "near").splitlines()[0]
    assert list_column(path, "origin") == ["real", "real", "simulated"]


def test_hedger_learns_in_simulation_if_the_real_episodes_have_no_goal(tmp_path):
    path = write_model(tmp_path / "model", [generate_random_episode(BURGER, gain=0.5)], LearnerName.HEDGER)
    with Navigator("burger", path, "hedger") as navigator:
        train_navigator(navigator, teach=1, task="near")
        assert navigator.episode.updater.learner.is_trained
    assert list_column(path, "unused") == ["no_goal", None]


def test_episodes_beyond_the_window_are_reported_as_unused(tmp_path):
    path = write_model(tmp_path / "model", generate_episodes(Origin.REAL, 42, duration=4))
    assert list_column(path, "unused") == ["outside_window"] * 2 + [None] * 40


@pytest.mark.parametrize("learner", list(LearnerName))
def test_a_resumed_format_1_model_uses_its_episodes_and_the_consistent_new_ones(tmp_path, learner):
    path = shutil.copyfile(FORMAT_1_MODEL, tmp_path / "model")
    assert "unknown origin" in run_cli("train", path, "--teach", 2, "--practise", 0, "--learner", learner)
    assert list_column(path, "unused") == [None] * 4
    with Navigator("burger", path, learner) as navigator:
        train_navigator(navigator, teach=3, dynamics=Dynamics(delay=0.5, turn_gain=0.6))
    unused = list_column(path, "unused")
    assert unused[:2] == [None, None]
    assert unused[4:] == ["inconsistent_simulation"] * 3


@pytest.mark.parametrize(
    "changes",
    [
        {"radius": 0.2},
        {"speed": 0.07},
        {"speed": 0.3},
        {"max_speed": 0.22},
        {"max_turn_rate": 0.5},
        {"max_turn_rate": 1.7},
        {"control_period": 0.1},
        {"control_period": 0.4},
    ],
    ids=str,
)
def test_jaql_reaches_goals_within_the_limits_of_a_changed_profile(tmp_path, changes):
    profile = replace(BURGER, **changes)
    with Navigator(profile, shutil.copyfile(FORMAT_1_MODEL, tmp_path / "model")) as navigator:
        assert_goals_are_reached_within_limits(navigator, "post", episode_count=2, min_success_rate=1)


def test_max_speed_can_be_removed(tmp_path):
    with Navigator(replace(BURGER, max_speed=0.3), tmp_path / "model") as navigator:
        train_navigator(navigator)
    with Navigator(BURGER, tmp_path / "model") as navigator:
        assert_goals_are_reached_within_limits(navigator, "post", episode_count=2, min_success_rate=1)


@pytest.mark.parametrize(
    ("changes", "speed"), [({"speed": 0.07}, 0.07), ({"speed": 0.3}, 0.3), ({"max_speed": 0.3}, 0)]
)
def test_the_response_at_an_unrecorded_speed_is_proportional(tmp_path, changes, speed):
    path = shutil.copyfile(FORMAT_1_MODEL, tmp_path / "model")
    with Navigator(BURGER, path) as navigator:
        gain = predict_steady_velocity(navigator.episode.updater.learner, (BURGER.speed, 0))[0] / BURGER.speed
    with Navigator(replace(BURGER, **changes), path) as navigator:
        predicted_speed = predict_steady_velocity(navigator.episode.updater.learner, (speed, 0))[0]
    assert predicted_speed == pytest.approx(gain * speed, rel=0.05, abs=0.003)


@pytest.fixture(scope="module")
def hedger_model_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("hedger") / "model"
    with Navigator(BURGER, path, "hedger") as navigator:
        train_navigator(navigator, teach=10, practise=30, task="open")
    return path


@pytest.mark.parametrize(
    "changes",
    [{"speed": 0.1}, {"speed": 0.2}, {"max_turn_rate": 0.6}, {"max_turn_rate": 1.3}, {"control_period": 0.1}],
    ids=str,
)
def test_hedger_reaches_goals_within_the_limits_of_a_changed_profile(hedger_model_path, changes):
    with Navigator(replace(BURGER, **changes), hedger_model_path, "hedger") as navigator:
        assert_goals_are_reached_within_limits(navigator, "open", episode_count=5, min_success_rate=0.8)


def test_hedger_reads_the_control_period_from_each_episode():
    episodes = generate_episodes(Origin.REAL, 3)
    learner = Hedger(replace(BURGER, control_period=0.05))
    learner.fit_episodes(reversed(episodes))
    expected_values = predict_values(fit_learner(Hedger, episodes), episodes[0])
    np.testing.assert_array_equal(predict_values(learner, episodes[0]), expected_values)


def assert_goals_are_reached_within_limits(navigator, task, episode_count, min_success_rate):
    learner, profile, commands = navigator.episode.updater.learner, navigator.profile, []
    select_action = learner.select_action

    def record_action(observation):
        output = select_action(observation)
        commands.append(output.command)
        return output

    learner.select_action = record_action
    assert evaluate_navigator(navigator, task, episode_count).success_rate >= min_success_rate
    assert (np.abs(commands) <= (profile.speed_limit, profile.max_turn_rate)).all()
