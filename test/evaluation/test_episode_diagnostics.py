"""One faulty episode among valid ones does not degrade the policy, and `jaql runs` reports it."""

import json
import shutil

import pytest

from jaql_nav import Navigator
from test.support.cli import run_cli
from test.support.fault_injection import FAULTS, inject_external_steering, record_faulty_episode
from test.support.training import evaluate_navigator, train_navigator


@pytest.fixture(scope="module")
def trained_model(tmp_path_factory):
    """The path of a model with two valid episodes, and its metrics."""
    path = tmp_path_factory.mktemp("trained") / "model"
    with Navigator("turtlebot4", path) as navigator:
        train_navigator(navigator)
        return path, evaluate_navigator(navigator, "post", episode_count=2)


@pytest.mark.parametrize("fault", FAULTS)
def test_policy_is_unaffected_and_only_the_faulty_episode_is_reported(trained_model, fault, tmp_path):
    original_path, baseline = trained_model
    path = shutil.copy(original_path, tmp_path)
    with Navigator("turtlebot4", path) as navigator:
        record_faulty_episode(navigator, fault)
        metrics = evaluate_navigator(navigator, "post", episode_count=2)
    assert metrics.success_rate == 1
    assert metrics.mean_duration == pytest.approx(baseline.mean_duration, rel=0.02)
    fault_descriptions = [summary["remark"] for summary in json.loads(run_cli("runs", path, "--json"))]
    assert fault_descriptions[:2] == [None, None]
    assert "episode 3" in fault_descriptions[2].lower()
    assert fault_descriptions[2] in run_cli("runs", path)


def test_faulty_episode_is_reported_but_not_ignored_for_hedger(trained_model, tmp_path):
    path = shutil.copy(trained_model[0], tmp_path)
    with Navigator("turtlebot4", path, learner="hedger") as navigator:
        record_faulty_episode(navigator, inject_external_steering)
    *_, summary = json.loads(run_cli("runs", path, "--json"))
    assert summary["ignored"] == 0
    assert summary["remark"].startswith("Episode 3 is an outlier")
