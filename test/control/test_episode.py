"""The steps that the episode state machine stores."""

import math

import numpy as np
import pytest

from jaql_nav import Navigator
from jaql_nav.common.enums import Outcome
from jaql_nav.learning.jaql import Jaql
from test.support.profiles import load_constant_speed_profile
from test.support.training import OPEN_SPACE, generate_random_episode


def record_overridden_episode(model_path, robot, override_time, reverse_speed, lag):
    """Teach along the x axis. From `override_time` seconds, the base ignores commands and reverses."""
    with Navigator(load_constant_speed_profile(robot), model_path) as navigator:
        period, x, speed = navigator.profile.control_period, 0.0, 0.0
        navigator.begin("teach", (50.0, 0.0))
        for t in np.arange(0, override_time + 10, period):
            navigator.step(t, (x, 0.0, 0.0), OPEN_SPACE, stick=(1, 0))
            if navigator.episode.outcome:
                break
            target_speed = navigator.profile.speed if t < override_time else -reverse_speed
            speed += (target_speed - speed) * (1 - math.exp(-period / (0.1 if t < override_time else lag)))
            x += speed * period
        navigator.end()
        navigator.episode.updater.wait()
        return navigator.episode.updater.store.load_episode(1)


@pytest.mark.parametrize("robot", ["burger", "turtlebot4", "jackal"])
@pytest.mark.parametrize(("reverse_speed", "lag"), [(0.15, 0.02), (0.15, 0.2), (0.03, 0.2)])
def test_uncommanded_braking_and_reversing_are_not_stored(tmp_path, robot, reverse_speed, lag):
    profile, override_time = load_constant_speed_profile(robot), 6.0
    episode = record_overridden_episode(tmp_path / "model", robot, override_time, reverse_speed, lag)
    assert episode.outcome == Outcome.OVERRIDDEN
    assert -profile.stop_time - profile.control_period < episode.steps["t"][-1] - override_time < 0.01

    learner = Jaql(profile)
    learner.fit_episodes([episode, generate_random_episode(profile)])
    velocities = learner.dynamics.simulate_rollout(np.zeros((1, 2)), np.tile((profile.speed, 0.0), (40, 1, 1)))[2]
    assert velocities[0, 0] == pytest.approx(profile.speed, rel=0.05)


def test_override_within_stop_time_of_the_start_stores_only_the_first_step(tmp_path):
    episode = record_overridden_episode(tmp_path / "model", "burger", 0.3, 0.15, 0.02)
    assert (episode.outcome, len(episode.steps)) == (Outcome.OVERRIDDEN, 1)
