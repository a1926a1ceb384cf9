"""Stable-Baselines3's soft actor-critic with a shaped reward, and with demonstrations in its replay buffer."""

import numpy as np
import torch
from stable_baselines3 import SAC
from stable_baselines3.common.logger import Logger

from bench.baselines.driver import BaselineAgent
from bench.baselines.shaping import ShapedEnv, compute_shaped_reward
from jaql_nav.sim.environment import encode_observation
from jaql_nav.storage.episode import REWARDS

torch.set_num_threads(1)
torch.distributions.Distribution.set_default_validate_args(False)
torch.optim.Adam([torch.zeros(1)])  # the first optimiser imports more of PyTorch, which must not be timed

_STEPS_PER_INCREMENT = 3  # environment steps
_FIXED_TRAINING_STEPS = 200  # environment steps


class ShapedSacAgent(BaselineAgent):
    ENV_CLASS = ShapedEnv
    SEARCH_SPACE = ShapedEnv.SEARCH_SPACE | {
        "updates": [4, 2, 8],  # gradient steps for each environment step
        "learning_rate": [3e-3, 1e-3],
        "gamma": [0.9, 0.95, 0.8],
        "tau": [0.05, 0.02],
        "entropy": [0.02, 0.005, "auto_0.05"],
        "width": [64, 32],
        "random_start": [30, 10, 60],  # environment steps with random actions
    }

    def __init__(self, case, seed, **settings):
        super().__init__(case, seed, **settings)
        self.env = self.ENV_CLASS(case, self.settings)
        self.sac = SAC(**self._build_sac_options(), seed=seed, device="cpu")
        self.sac.set_logger(Logger(None, []))

    def train_incrementally(self):
        demonstration_time, previous_total = self._fill_replay_buffer(), 0.0
        while True:
            self._train_online(_STEPS_PER_INCREMENT)
            total = demonstration_time + self.env.driving_time
            yield total - previous_total
            previous_total = total

    def train_for_evaluation(self):
        self._fill_replay_buffer()
        self._train_online(_FIXED_TRAINING_STEPS)

    def select_turn(self, observation):
        return self.sac.predict(self._encode_features(observation), deterministic=True)[0][0]

    def _build_sac_options(self):
        settings = self.settings
        return {
            "policy": "MlpPolicy",
            "env": self.env,
            "learning_rate": settings["learning_rate"],
            "buffer_size": 50_000,
            "learning_starts": settings["random_start"],
            "batch_size": 128,
            "tau": settings["tau"],
            "gamma": settings["gamma"],
            "gradient_steps": settings["updates"],
            "ent_coef": settings["entropy"],
            "policy_kwargs": {"net_arch": [settings["width"]] * 2, "optimizer_kwargs": {"fused": True}},
        }

    def _fill_replay_buffer(self):
        """Collect the data that precedes online learning. Returns the seconds of demonstrations."""
        self._train_online(self.settings["random_start"])
        return 0.0

    def _train_online(self, step_count):
        self.sac.learn(step_count, reset_num_timesteps=False, log_interval=None)

    def _encode_features(self, observation):
        return encode_observation(observation, self.profile, self.settings["sectors"])


class DemonstrationSacAgent(ShapedSacAgent):
    """Pretrains on demonstrations. The first two are the episodes that `jaql` is taught."""

    SEARCH_SPACE = ShapedSacAgent.SEARCH_SPACE | {
        "random_start": [0],
        "demonstrations": [1, 2, 4],  # episodes
        "rehearsals": [300, 100],  # gradient steps of pretraining
    }

    def _fill_replay_buffer(self):
        demonstration_time = 0.0
        for _ in range(self.settings["demonstrations"]):
            observations, turns, result = self.record_demonstration()
            self._add_demonstration(observations, turns, result.outcome)
            demonstration_time += result.duration
        self.sac.train(self.settings["rehearsals"], self.sac.batch_size)
        return demonstration_time

    def _add_demonstration(self, observations, turns, final_outcome):
        """Every window of `hold` control periods is a transition, whose action is the teacher's mean turn."""
        last_index = len(observations) - 1
        features = [self._encode_features(observation)[None] for observation in observations]
        for start in range(last_index):
            end = min(start + self.settings["hold"], last_index)
            outcome = final_outcome if end == last_index else None
            reward = compute_shaped_reward(observations[start], observations[end], outcome, self.profile, self.settings)
            action, done = np.array([[turns[start:end].mean()]]), outcome in REWARDS
            self.sac.replay_buffer.add(features[start], features[end], action, [reward], [done], [{}])
