"""Action coverage, its recommendation, and what `jaql runs` reports about the data."""

import json
from dataclasses import replace

import numpy as np
import pytest

from jaql_nav import Navigator
from jaql_nav.sim.hardware import Dynamics
from jaql_nav.sim.robot import SimulatedRobot
from jaql_nav.sim.scene import Scene
from test.support.cli import run_cli
from test.support.profiles import load_constant_speed_profile
from test.support.training import evaluate_navigator

BURGER = load_constant_speed_profile("burger")
ASYMMETRIC_DYNAMICS = Dynamics(bias=1.0)
SLALOM_SCRIPT = [(2, (1, 0)), (2, (1, 1)), (2, (1, -1)), (1, (1, 1)), (2, (1, 0))]


def teach_episode(navigator, script, dynamics=None):
    """Teach in an empty scene, from a `script` of (duration, stick) pairs. Returns the resulting coverage."""
    profile = navigator.profile
    robot = SimulatedRobot(profile, Scene((0, 0, 0), (50, 0)), np.random.default_rng(0), dynamics)
    navigator.begin("teach", robot.goal)
    for duration, stick in script:
        for _ in range(round(duration / profile.control_period)):
            step = navigator.step(robot.t, robot.odometry, robot.scan(), stick)
            robot.advance((step.speed, step.turn), profile.control_period)
    navigator.end()
    return navigator.episode.updater.learner.coverage


@pytest.fixture
def navigator(tmp_path):
    with Navigator(BURGER, tmp_path / "robot.jaql") as navigator:
        yield navigator


def test_recommendation_tracks_the_episodes_and_matches_jaql_runs(navigator):
    learner, store = navigator.episode.updater.learner, navigator.episode.updater.store
    assert learner.recommendation == "nothing taught yet"
    for script, expected in [
        ([(2, (1, 0)), (2, (1, -0.5))], "no hard left turns or hard right turns yet; needs more driving in all"),
        ([(3, (1, 0)), (3, (1, -1))], "no hard left turns yet"),
        ([(3, (1, 0)), (0.2, (1, 1)), (1, (1, 0))], "needs more hard left turns"),
        ([(1, (1, 0)), (2, (1, 1))], "needs a little more driving"),  # covered, but the holdout error is too large
        ([(1, (1, 0)), (2, (1, 1))], "ready to practise"),
    ]:
        coverage = teach_episode(navigator, script, ASYMMETRIC_DYNAMICS)
        assert learner.recommendation == expected
        assert learner.is_ready == (expected == "ready to practise")
        assert coverage.is_sufficient == ("hard left" not in expected)
        assert run_cli("runs", store.path).endswith(f"Teaching: {expected}.\n")
    store.delete_episodes([1, 2, 3, 4, 5])
    learner.fit_episodes(store.iterate_newest_first())
    assert learner.recommendation == "nothing taught yet"


def test_mirrored_turn_counts_for_both_directions_and_once_in_the_total(navigator):
    coverage = teach_episode(navigator, [(3, (1, 0)), (3, (1, -1)), (4, (1, 0))])
    expected = {"hard left turns": 3, "hard right turns": 3, "straight driving": 7, "driving in all": 10}
    assert coverage.mirrored
    assert coverage.durations == pytest.approx(expected, abs=0.85)


def test_profile_with_max_speed_requires_fast_and_slow_driving_and_rotation(tmp_path):
    medium_speed_script = [(duration, (0.6, turn)) for duration, (_, turn) in SLALOM_SCRIPT]
    with Navigator(replace(BURGER, max_speed=0.22), tmp_path / "robot.jaql") as navigator:
        recommendation = teach_episode(navigator, medium_speed_script).get_recommendation(navigator.ready)
        assert recommendation == "no fast driving or slow driving or turning in place yet"
        assert teach_episode(navigator, [(2, (1, 0)), (2, (0, 1))]).is_sufficient


def test_minimal_sufficient_coverage_reaches_the_goals(navigator):
    assert teach_episode(navigator, SLALOM_SCRIPT).is_sufficient
    assert evaluate_navigator(navigator, "post", episode_count=5).success_rate == 1


def test_jaql_runs_reports_an_episode_with_inconsistent_dynamics(navigator):
    for dynamics in (None, None, Dynamics(turn_gain=-1), None, None):
        teach_episode(navigator, SLALOM_SCRIPT, dynamics)
    store = navigator.episode.updater.store
    store.delete_episodes([1])
    lines = run_cli("runs", store.path).splitlines()
    assert [line.partition(":")[0] for line in lines if "ignored" in line] == ["Episode 3 is ignored"]
    summaries = json.loads(run_cli("runs", store.path, "--json"))
    assert {summary["number"]: summary["ignored"] for summary in summaries} == {2: 0, 3: 1, 4: 0, 5: 0}
    assert "ignored" not in run_cli("runs", store.path, "--drop", 3)
