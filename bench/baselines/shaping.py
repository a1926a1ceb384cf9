"""The task of the reinforcement learning baselines: action repeat, a shaped reward, and a time limit."""

import math

import gymnasium

from jaql_nav.common.enums import Outcome
from jaql_nav.sim.environment import NavigationEnv, encode_observation
from jaql_nav.storage.episode import REWARDS

_FRONTAL_PROXIMITY_INDEX = 7  # in `encode_observation`: the nearest obstacle's proximity times its bearing's cosine
_TIME_LIMIT_FACTOR = 1.6  # times the duration of driving straight to the goal


def compute_shaped_reward(observation, next_observation, outcome, profile, settings):
    """The reward of one transition. `outcome` is None unless it ends the episode."""
    progress = math.hypot(*observation.goal) - math.hypot(*next_observation.goal)
    bearing = math.atan2(next_observation.goal[1], next_observation.goal[0])
    reward = 1.0 if outcome == Outcome.GOAL else compute_progress_reward(progress, bearing, profile, settings)
    return reward + compute_obstacle_reward(next_observation, REWARDS.get(outcome, 0) < 0, profile, settings)


def compute_progress_reward(progress, bearing, profile, settings):
    """Zero for driving straight toward the goal, and otherwise negative. `progress` is in metres."""
    max_progress = settings["hold"] * profile.control_period * profile.speed
    return (progress / max_progress - 1) / 10 - settings["facing"] * abs(bearing) / math.pi


def compute_obstacle_reward(observation, has_collided, profile, settings):
    """Negative for a collision, and for heading toward a near obstacle."""
    proximity = max(float(encode_observation(observation, profile, 0)[_FRONTAL_PROXIMITY_INDEX]), 0.0)
    return -settings["crash"] * has_collided - settings["wariness"] * proximity**3


class ShapedEnv(gymnasium.Wrapper):
    """`driving_time` is the total over all episodes, in seconds."""

    SEARCH_SPACE = {
        "hold": [3, 2, 5],  # action repeat, in control periods
        "sectors": [0, 4, 8],
        "guarded": [True, False],
        "facing": [0.2, 0.0, 0.5],  # weight of the bearing error
        "wariness": [0.5, 0.0, 1.5],  # weight of obstacle proximity
        "crash": [3.0, 1.0],  # collision penalty
    }

    def __init__(self, case, settings):
        super().__init__(
            NavigationEnv(case.profile, case.task, settings["sectors"], settings["guarded"], case.damaged_dynamics)
        )
        self.settings, self.profile, self.driving_time = settings, case.profile, 0.0

    def reset(self, **options):
        features, info = self.env.reset(**options)
        self._time_limit = _TIME_LIMIT_FACTOR * math.hypot(*self.env.raw_observation.goal) / self.profile.speed
        return features, info

    def step(self, action):
        previous_observation = self.env.raw_observation
        for _ in range(self.settings["hold"]):
            features, _, terminated, truncated, info = self.env.step(action)
            self.driving_time += self.profile.control_period
            if terminated or truncated:
                break
        reward = compute_shaped_reward(
            previous_observation, self.env.raw_observation, info.get("outcome"), self.profile, self.settings
        )
        truncated = not terminated and (truncated or self.env.robot.t > self._time_limit)
        return features, reward, terminated, truncated, info
