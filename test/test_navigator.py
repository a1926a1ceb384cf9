"""Episodes, modes and invalid input, through the public interface."""

import math
from dataclasses import replace

import numpy as np
import pytest

from jaql_nav import InputError, Navigator, Scan
from jaql_nav.profile import list_built_in_profiles
from jaql_nav.sim.hardware import Dynamics
from jaql_nav.sim.robot import SimulatedRobot
from jaql_nav.sim.scene import Scene
from jaql_nav.storage.episode_store import EpisodeStore
from test.support.profiles import load_constant_speed_profile
from test.support.training import OPEN_SPACE, evaluate_navigator, train_navigator

BURGER = load_constant_speed_profile("burger")
ORIGIN, GOAL = (0.0, 0.0, 0.0), (3.0, 0.0)
WALL = Scene(ORIGIN, GOAL, walls=np.array([[0.8, -3, 0.8, 3]]))


@pytest.fixture
def untrained_navigator(tmp_path):
    with Navigator(BURGER, tmp_path / "model") as navigator:
        yield navigator


@pytest.fixture(scope="module", params=[None, 0.22], ids=["constant speed", "learned speed"])
def trained_navigator(request, tmp_path_factory):
    with Navigator(replace(BURGER, max_speed=request.param), tmp_path_factory.mktemp("trained") / "model") as navigator:
        train_navigator(navigator)
        yield navigator


def run_episode(navigator, mode, scene, stick=None, distort_scan=lambda robot, scan: scan):
    robot, steps = SimulatedRobot(navigator.profile, scene, np.random.default_rng(0)), []
    navigator.begin(mode, robot.goal)
    while not steps or steps[-1].outcome is None:
        steps.append(navigator.step(robot.t, robot.odometry, distort_scan(robot, robot.scan()), stick, robot.bumped))
        robot.advance(steps[-1][:2], navigator.profile.control_period)
    return steps, navigator.end()


@pytest.mark.parametrize("mode", ["practise", "drive"])
def test_untrained_navigator_does_not_move(untrained_navigator, mode):
    steps, episode = run_episode(untrained_navigator, mode, WALL, stick=(1, 1))
    assert [step[:3] for step in steps] == [(0, 0, "untaught")]
    assert episode is None


def test_teach_follows_the_stick_at_constant_speed_and_stops_without_one(untrained_navigator):
    untrained_navigator.begin("teach", GOAL)
    assert untrained_navigator.step(0.0, ORIGIN, OPEN_SPACE, stick=(-1, 0.5))[:3] == (0.15, 0.425, None)
    assert untrained_navigator.step(0.2, ORIGIN, OPEN_SPACE, stick=(0, -7))[:3] == (0.15, -0.85, None)
    assert untrained_navigator.step(0.4, ORIGIN, OPEN_SPACE)[:3] == (0, 0, None)


def test_goal_has_positive_reward_and_ends_motion(untrained_navigator):
    steps, episode = run_episode(untrained_navigator, "teach", Scene(ORIGIN, (1.0, 0.0)), stick=(1, 0))
    assert (steps[-1][:3], episode.reward) == ((0, 0, "goal"), 1)
    untrained_navigator.begin("teach", (0.1, 0))
    assert [untrained_navigator.step(t, (t, 0, 0), OPEN_SPACE, stick=(1, 1))[:3] for t in (0, 5)] == [
        (0, 0, "goal")
    ] * 2


def test_blocked_episode_has_negative_reward_and_stores_the_sent_commands(untrained_navigator):
    steps, episode = run_episode(untrained_navigator, "teach", WALL, stick=(1, 0))
    assert (episode.outcome, episode.reward) == ("blocked", -1)
    assert episode.commands.tolist() == [[step.speed, step.turn] for step in steps]
    assert episode.steps["guarded"].tolist() == [step.speed < BURGER.speed for step in steps]


def test_one_false_return_is_ignored(untrained_navigator):
    def add_false_return(robot, scan):
        return replace(scan, ranges=np.r_[0.19, scan.ranges[1:]]) if math.isclose(robot.t, 2.0) else scan

    steps, episode = run_episode(untrained_navigator, "teach", Scene(ORIGIN, (1.0, 0.0)), (1, 0), add_false_return)
    assert [step.speed for step in steps[9:12]] == [0.15] * 3
    assert episode.outcome == "goal"


def test_bumper_ends_the_episode_as_a_collision(untrained_navigator):
    untrained_navigator.begin("teach", GOAL)
    untrained_navigator.step(0.0, ORIGIN, OPEN_SPACE, stick=(1, 0))
    assert untrained_navigator.step(0.2, ORIGIN, OPEN_SPACE, stick=(1, 0), bumped=True)[:3] == (0, 0, "collision")
    assert untrained_navigator.end().reward == -1


@pytest.mark.parametrize(("blocked_duration", "outcome"), [(3, "goal"), (math.inf, "blocked")])
def test_drive_waits_for_the_path_to_clear(untrained_navigator, blocked_duration, outcome):
    def add_obstacle_ahead(robot, scan):
        ahead = np.cos(scan.angle_increment * np.arange(len(scan.ranges))) > 0.8
        return replace(scan, ranges=np.where(ahead, 0.175, scan.ranges)) if robot.t < blocked_duration else scan

    train_navigator(untrained_navigator)
    steps, _ = run_episode(untrained_navigator, "drive", Scene(ORIGIN, (1.0, 0.0)), distort_scan=add_obstacle_ahead)
    assert [step.speed for step in steps[:14]] == [0] * 14
    assert steps[-1].outcome == outcome


def test_episode_without_progress_ends_with_its_cause(untrained_navigator):
    assert run_episode(untrained_navigator, "teach", Scene(ORIGIN, GOAL), stick=(1, 1))[1].outcome == "no_progress"
    assert run_episode(untrained_navigator, "drive", Scene(ORIGIN, GOAL), stick=(1, 1))[1].outcome == "orbiting"


def test_stalled_base_ends_the_episode(untrained_navigator):
    train_navigator(untrained_navigator)
    assert evaluate_navigator(untrained_navigator, "open", 1, Dynamics(speed_gain=0, turn_gain=0)).outcome_counts == {
        "no_progress": 1
    }


@pytest.mark.parametrize(
    ("t", "pose", "outcome"),
    [
        (5.4, GOAL + (0,), "odometry_jump"),
        (5.4, (0, 0, 2), "odometry_jump"),
        (1.0, ORIGIN, "clock_jump"),
        (99.0, ORIGIN, "clock_jump"),
    ],
)
def test_jump_ends_the_episode_without_reward_or_recording_the_step(untrained_navigator, t, pose, outcome):
    untrained_navigator.begin("teach", GOAL)
    for before in (5.0, 5.2):
        untrained_navigator.step(before, ORIGIN, OPEN_SPACE, stick=(1, 0))
    assert untrained_navigator.step(t, pose, OPEN_SPACE, stick=(1, 0))[:3] == (0, 0, outcome)
    episode = untrained_navigator.end()
    assert (episode.reward, len(episode.steps)) == (0, 2)


def test_empty_scans_stop_the_robot_and_then_end_the_episode(untrained_navigator):
    def drop_beams(robot, scan):
        return scan if 1 < robot.t < 3 else replace(scan, ranges=[])

    steps, episode = run_episode(untrained_navigator, "teach", Scene(ORIGIN, GOAL), (1, 0), drop_beams)
    assert (steps[0].speed, steps[8].speed, steps[16].speed) == (0, 0.15, 0)
    assert (episode.outcome, episode.reward) == ("no_scan", 0)


def test_stick_overrides_the_policy_and_drive_does_not_write_the_model(trained_navigator):
    before = trained_navigator.episode.updater.store.path.read_bytes()
    trained_navigator.begin("drive", (0, -3))
    assert trained_navigator.step(0.0, ORIGIN, OPEN_SPACE, stick=(0.02, 0.03)).turn < 0
    assert trained_navigator.step(0.2, ORIGIN, OPEN_SPACE, stick=(0.5, 1)).turn == 0.85
    turns = [trained_navigator.step(t, ORIGIN, OPEN_SPACE).turn for t in (0.4, 0.6)]  # the slew limit spans two steps
    assert turns[1] < 0 and turns[0] < 0.85
    trained_navigator.end()
    assert trained_navigator.episode.updater.store.path.read_bytes() == before


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda navigator: navigator.step(0.4, (0, math.nan, 0), OPEN_SPACE), "pose"),
        (lambda navigator: navigator.step(0.4, (0, 0), OPEN_SPACE), "pose must be 3"),
        (lambda navigator: navigator.step(math.inf, ORIGIN, OPEN_SPACE), "time"),
        (lambda navigator: navigator.step(0.4, ORIGIN, OPEN_SPACE, stick=(math.nan, 0)), "stick"),
        (lambda navigator: navigator.begin("teach", (math.nan, 0)), "goal"),
        (lambda navigator: navigator.begin("practice", GOAL), "teach, practise, drive"),
        (lambda navigator: navigator.begin("teach", GOAL), "under way"),
    ],
)
def test_invalid_input_names_its_cause_and_leaves_the_model_unchanged(tmp_path, call, message):
    with pytest.raises(InputError, match=message), Navigator("burger", tmp_path / "model") as navigator:
        navigator.begin("teach", GOAL)
        navigator.step(0.0, ORIGIN, OPEN_SPACE, stick=(1, 0))
        call(navigator)
    with EpisodeStore(tmp_path / "model") as store:
        assert len(store) == 0


def test_unknown_learner_is_rejected_before_a_model_is_created(tmp_path):
    with pytest.raises(InputError, match="jaql, hedger"):
        Navigator("burger", tmp_path / "model", learner="sac")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", list_built_in_profiles())
def test_covered_laser_prevents_motion(tmp_path, name):
    with Navigator(name, tmp_path / "model") as navigator:
        navigator.begin("teach", GOAL)
        step = navigator.step(0.0, ORIGIN, Scan([0.12] * 360, 0, math.tau / 360, 0.12, 3.5), stick=(1, 0))
    assert step.speed == 0
    assert "render engine" in step.reason


def test_uncommanded_reverse_ends_the_episode(untrained_navigator):
    untrained_navigator.begin("teach", GOAL)
    steps = [
        untrained_navigator.step(0.2 * index, (x, 0, 0), OPEN_SPACE, stick=(1, 0))
        for index, x in enumerate(0.03 * np.array([*range(10), 8]))
    ]
    assert [step.outcome for step in steps] == [None] * 10 + ["overridden"]
    braking_step_count = math.ceil(untrained_navigator.profile.stop_time / 0.2)
    assert len(untrained_navigator.end().steps) == 10 - braking_step_count


def test_episode_interrupted_during_learning_is_stored_once(tmp_path, monkeypatch):
    def interrupt(episode):
        monkeypatch.undo()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), Navigator("burger", tmp_path / "model") as navigator:
        monkeypatch.setattr(navigator.episode.updater.learner, "add_episode", interrupt)
        train_navigator(navigator, teach=1, task="near")
    with EpisodeStore(tmp_path / "model") as store:
        assert len(store) == 1


def test_interrupted_episode_is_stored(tmp_path):
    with pytest.raises(KeyboardInterrupt), Navigator("burger", tmp_path / "model") as navigator:
        navigator.begin("teach", GOAL)
        navigator.step(0.0, ORIGIN, OPEN_SPACE, stick=(1, 0))
        raise KeyboardInterrupt
    with EpisodeStore(tmp_path / "model") as store:
        assert [summary["outcome"] for summary in store.list_summaries()] == ["stopped"]
