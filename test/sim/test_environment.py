"""The Gymnasium environment."""

from dataclasses import replace

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from jaql_nav.errors import JaqlError
from jaql_nav.sim.environment import NavigationEnv
from test.support.profiles import load_constant_speed_profile

FAST = replace(load_constant_speed_profile("jackal"), max_speed=1.0)


def run_episode(env, policy, seed=0):
    observation, _ = env.reset(seed=seed)
    rewards = []
    while True:
        observation, reward, terminated, truncated, info = env.step(policy(observation))
        assert observation in env.observation_space
        rewards.append(reward)
        if terminated or truncated:
            assert not any(rewards[:-1])
            return info["outcome"], reward, terminated, truncated


def steer_to_goal(observation):
    return [10 * observation[0]]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("options", [{}, {"robot": FAST, "task": "people"}, {"task": "open", "sectors": 0}])
def test_environment_passes_the_gymnasium_checker(options):
    check_env(gymnasium.make("jaql_nav.sim.environment:JaqlNav-v0", **options).unwrapped)


def test_goal_has_positive_reward():
    assert run_episode(NavigationEnv(task="open"), steer_to_goal) == ("goal", 1, True, False)


@pytest.mark.parametrize(("guarded", "outcome"), [(True, "blocked"), (False, "collision")])
def test_dead_end_has_negative_reward(guarded, outcome):
    env = NavigationEnv(task="trap", guarded=guarded)
    assert run_episode(env, steer_to_goal) == (outcome, -1, True, False)
    assert bool(env.robot.contacts) != guarded


def test_orbiting_truncates_the_episode():
    assert run_episode(NavigationEnv(task="open"), lambda _: [1.0]) == ("orbiting", 0, False, True)


def test_observation_matches_the_true_post_bearing():
    env = NavigationEnv(sectors=7)
    for seed in range(10):
        env.reset(seed=seed)
        env.step([0.0])
        observation, *_ = env.step([0.0])  # one scan may miss a thin post
        goal, ((x, y, _),) = env.robot.surroundings()
        assert observation[0] * np.pi == pytest.approx(np.arctan2(goal[1], goal[0]), abs=0.01)
        sector_bearing = (observation[9:].argmax() - 3) * 0.5
        assert sector_bearing == pytest.approx(np.arctan2(y, x), abs=0.3)


def test_invalid_input_is_rejected():
    for options in ({"task": "maze"}, {"robot": "nobody"}, {"sectors": -1}):
        with pytest.raises(JaqlError):
            NavigationEnv(**options)
    env = NavigationEnv()
    with pytest.raises(JaqlError, match="reset"):
        env.step([0.0])
    env.reset(seed=0)
    for action in ([np.nan], [0.0, np.nan], [0.0, 0.0, 0.0], None):
        with pytest.raises(JaqlError, match="action"):
            env.step(action)
