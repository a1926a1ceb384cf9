"""Properties that both learners have."""

import numpy as np
import pytest

from jaql_nav import Navigator
from jaql_nav.evaluation.schedule import build_evaluation_schedule
from jaql_nav.sim.play import play
from test.support.training import train_navigator


@pytest.mark.parametrize("learner", ["jaql", "hedger"])
def test_training_is_reproducible_from_the_seed_and_a_reopened_model_drives_identically(tmp_path, learner):
    (evaluation_spec,) = build_evaluation_schedule(1)

    def train_and_get_paths(model_name, seed):
        with Navigator("turtlebot4", tmp_path / model_name, learner, seed) as navigator:
            practice_path = train_navigator(navigator, teach=3, practise=1, task="open")[-1].path
            return practice_path, play(navigator, evaluation_spec, "open").path

    practice_path, evaluation_path = train_and_get_paths("a", seed=1)
    assert np.array_equal(practice_path, train_and_get_paths("b", seed=1)[0])
    assert not np.array_equal(practice_path, train_and_get_paths("c", seed=2)[0])
    with Navigator("turtlebot4", tmp_path / "a", learner) as reopened:
        assert np.array_equal(play(reopened, evaluation_spec, "open").path, evaluation_path)
