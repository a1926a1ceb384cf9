from dataclasses import replace

import numpy as np
import pytest

from jaql_nav import Navigator
from jaql_nav.common.enums import Outcome
from jaql_nav.learning.hedger import Hedger
from test.support.profiles import load_constant_speed_profile
from test.support.training import evaluate_navigator, generate_random_episode, train_navigator

PROFILE = load_constant_speed_profile("turtlebot4")
NO_CYLINDERS = np.empty((0, 3))


def test_open_task_is_learned_and_unvisited_states_are_unknown(tmp_path):
    with Navigator("burger", tmp_path / "model", learner="hedger") as navigator:
        train_navigator(navigator, teach=10, practise=30, task="open")
        assert evaluate_navigator(navigator, "open", episode_count=10).success_rate >= 0.9
        poses = np.array([[-0.5, 0, 0], [-2, 0, 0], [-50, 0, 0]])
        near, far, unvisited = navigator.episode.updater.learner.predict_values(np.zeros(2), NO_CYLINDERS, poses)
    assert 1 >= near > far > 0
    assert np.isnan(unvisited)


@pytest.mark.parametrize(
    ("outcome", "expected_sign"),
    [(Outcome.GOAL, 1), (Outcome.BLOCKED, -1), (Outcome.COLLISION, -1), (Outcome.NO_PROGRESS, 0)],
)
def test_terminal_reward_propagates_to_earlier_states(outcome, expected_sign):
    episode = replace(generate_random_episode(PROFILE, duration=6, turn_range=(0, 0)), goal=(3, 0), outcome=outcome)
    hedger = Hedger(PROFILE)
    hedger.fit_episodes([episode] * 3)
    values = hedger.predict_values(np.array([3, 0]), NO_CYLINDERS, episode.poses[[25, 40]])
    assert np.sign(values).tolist() == [expected_sign] * 2


def test_episodes_beyond_the_newest_hundred_are_evicted():
    straight_episode = generate_random_episode(PROFILE, duration=3, turn_range=(0, 0))
    episode = replace(straight_episode, goal=(1, 0), outcome=Outcome.GOAL)
    unrelated_episode, hedger = replace(episode, goal=(-40, 0), steps=episode.steps[:3]), Hedger(PROFILE)

    def is_value_known():
        return not np.isnan(hedger.predict_values(np.array([1, 0]), NO_CYLINDERS, episode.poses[[12]])[0])

    hedger.fit_episodes([unrelated_episode] * 98 + [episode] * 2)
    assert is_value_known()
    hedger.add_episode(unrelated_episode)
    hedger.add_episode(unrelated_episode)
    assert not is_value_known()
