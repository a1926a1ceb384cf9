"""`jaql train`."""

import re

import pytest

from jaql_nav.common.enums import LearnerName
from jaql_nav.storage.episode_store import EpisodeStore
from test.support.cli import run_cli

pytestmark = pytest.mark.usefixtures("working_directory")


def test_training_prints_each_outcome_and_the_metrics(training_result):
    assert re.findall(r"Episode (\d), taught by script: .+ after", training_result.output) == ["1", "2"]
    assert re.search(r"Score after episode 2: \d+ of 10 reached the goal", training_result.output)


def test_resumed_training_keeps_the_profile_and_equals_uninterrupted_training():
    run_cli("train", "trained.jaql", "--practise", 1)
    run_cli("train", "uninterrupted.jaql", "--robot", "waffle", "--teach", 2, "--practise", 1)
    with EpisodeStore("trained.jaql") as resumed, EpisodeStore("uninterrupted.jaql") as uninterrupted:
        assert [summary["mode"] for summary in resumed.list_summaries()] == ["teach", "teach", "practise"]
        assert resumed.load_episode(3).steps.tolist() == uninterrupted.load_episode(3).steps.tolist()
        assert len({resumed.load_episode(number).goal for number in (1, 2, 3)}) == 3


def test_resumed_training_keeps_the_learner():
    arguments = ("train", "hedger.jaql", "--task", "near", "--teach", 1, "--practise", 0)
    run_cli(*arguments, "--learner", "hedger")
    run_cli(*arguments)
    with EpisodeStore("hedger.jaql") as store:
        assert (store.learner_name, len(store)) == (LearnerName.HEDGER, 2)
