"""SAC with Stable-Baselines3's hindsight experience replay, which relabels goals with positions reached later.

As in the other SAC agents, the networks get the goal in the base frame, which learns far faster than odometry poses.
"""

import math

import numpy as np
from gymnasium.spaces import Box, Dict
from stable_baselines3 import HerReplayBuffer
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

from bench.baselines.sac import ShapedSacAgent
from bench.baselines.shaping import ShapedEnv, compute_obstacle_reward, compute_progress_reward
from jaql_nav.common.enums import Outcome

# The columns of a goal: the odometry pose, and then the inputs of the reward of the step that reached it.
_YAW, _PREVIOUS_POSITION, _OBSTACLE_REWARD, _HAS_COLLIDED, _COLUMN_COUNT = 2, slice(3, 5), 5, 6, 7


def _compute_local_goal(achieved, desired):
    """The desired goal in the base frame of the achieved pose, as complex positions."""
    return (desired[..., :2] - achieved[..., :2]) @ (1, 1j) * np.exp(-1j * achieved[..., _YAW])


class GoalConditionedEnv(ShapedEnv):
    def __init__(self, case, settings):
        super().__init__(case, settings)
        goals = Box(-100.0, 100.0, (_COLUMN_COUNT,))
        self.observation_space = Dict(observation=self.env.observation_space, achieved_goal=goals, desired_goal=goals)

    def reset(self, **options):
        features, info = super().reset(**options)
        return self._add_goals(features, self.env.robot.odometry, has_collided=False), info

    def step(self, action):
        previous_pose = self.env.robot.odometry
        features, _, terminated, truncated, info = super().step(action)
        observation = self._add_goals(features, previous_pose, terminated and info["outcome"] != Outcome.GOAL)
        reward = float(self.compute_reward(observation["achieved_goal"], observation["desired_goal"], info))
        return observation, reward, terminated, truncated, info

    def compute_reward(self, achieved, desired, info):
        goal = _compute_local_goal(achieved, desired)
        previous_distance = np.abs((desired[..., :2] - achieved[..., _PREVIOUS_POSITION]) @ (1, 1j))
        shaping = compute_progress_reward(previous_distance - np.abs(goal), np.angle(goal), self.profile, self.settings)
        is_at_goal = np.abs(goal) <= self.profile.goal_radius
        return np.where(is_at_goal, 1.0, self.settings["shaping"] * shaping) + achieved[..., _OBSTACLE_REWARD]

    def _add_goals(self, features, previous_pose, has_collided):
        robot = self.env.robot
        obstacle_reward = compute_obstacle_reward(self.env.raw_observation, has_collided, self.profile, self.settings)
        achieved = np.float32([*robot.odometry, *previous_pose[:2], obstacle_reward, has_collided])
        desired = np.float32([*robot.goal] + [0] * (_COLUMN_COUNT - 2))
        return {"observation": features, "achieved_goal": achieved, "desired_goal": desired}


class _RelabellingReplayBuffer(HerReplayBuffer):
    """Also writes the relabelled goal into the features, and terminates a replayed episode at that goal."""

    def __init__(self, *arguments, goal_radius, **options):
        super().__init__(*arguments, **options)
        self._goal_radius = goal_radius

    def _get_virtual_samples(self, *arguments):
        samples = super()._get_virtual_samples(*arguments)
        for batch in (samples.observations, samples.next_observations):
            goal = _compute_local_goal(batch["achieved_goal"].numpy(), batch["desired_goal"].numpy())
            bearing = np.angle(goal)
            goal_features = [bearing / math.pi, np.sin(bearing), np.cos(bearing), 1 / (1 + np.abs(goal))]
            batch["observation"].numpy()[:, : len(goal_features)] = np.transpose(goal_features)
        has_collided = samples.next_observations["achieved_goal"].numpy()[:, _HAS_COLLIDED] > 0
        samples.dones.numpy()[:, 0] = has_collided | (np.abs(goal) <= self._goal_radius)
        return samples


class _ObservationExtractor(BaseFeaturesExtractor):
    """Passes only the `observation` key to the networks."""

    def __init__(self, space):
        super().__init__(space, space["observation"].shape[0])

    def forward(self, batch):
        return batch["observation"]


class HindsightSacAgent(ShapedSacAgent):
    ENV_CLASS = GoalConditionedEnv
    SEARCH_SPACE = ShapedSacAgent.SEARCH_SPACE | {
        "shaping": [1.0, 0.3],  # weight of the progress reward
        "imagined": [1, 4],  # relabelled goals for each real goal
    }

    def _build_sac_options(self):
        options = super()._build_sac_options()
        options["policy_kwargs"]["features_extractor_class"] = _ObservationExtractor
        buffer_options = {"n_sampled_goal": self.settings["imagined"], "goal_radius": self.profile.goal_radius}
        return options | {
            "policy": "MultiInputPolicy",
            "replay_buffer_class": _RelabellingReplayBuffer,
            "replay_buffer_kwargs": buffer_options,
        }

    def _fill_replay_buffer(self):
        """Relabelling needs a finished episode, so random actions continue until there is one."""
        while not self.sac.replay_buffer.ep_length.any() or self.sac.num_timesteps < self.settings["random_start"]:
            self.sac.learning_starts = self.sac.num_timesteps + 1
            self._train_online(1)
        return 0.0

    def _encode_features(self, observation):
        unused = np.zeros(_COLUMN_COUNT, np.float32)
        return {"observation": super()._encode_features(observation), "achieved_goal": unused, "desired_goal": unused}
