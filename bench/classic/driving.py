"""The classical algorithms as baselines. Like SAC, they learn online from the shaped reward."""

import math

import numpy as np

from bench.baselines.driver import BaselineAgent
from bench.baselines.shaping import ShapedEnv
from bench.classic.advantage import AdvantageUpdating
from bench.classic.fuzzy import FuzzyQ, compute_firing_strengths
from bench.classic.tabular import TabularQ
from jaql_nav.sim.environment import encode_observation

_TURNS = (0.0, -1.0, 1.0)  # fractions of max_turn_rate
_EPISODES_PER_INCREMENT = 3


class _ClassicalAgent(BaselineAgent):
    SEARCH_SPACE = ShapedEnv.SEARCH_SPACE | {
        "sectors": [0],
        "sets": [[5, 2, 4], [3, 2, 3], [7, 2, 5]],  # fuzzy sets for each component of `_encode_state`
        "rate": [0.3, 0.15, 0.5],
        "discount": [0.8, 0.9, 0.6],
        "exploration": [0.15, 0.3],
    }

    def __init__(self, case, seed, **settings):
        super().__init__(case, seed, **settings)
        self._algorithm = self._create_algorithm(
            actions=_TURNS,
            rng=np.random.default_rng(seed),
            learning_rate=self.settings["rate"],
            discount=self.settings["discount"],
            epsilon=self.settings["exploration"],
        )

    def train_incrementally(self):
        env = ShapedEnv(self.case, self.settings)
        env.reset(seed=self.seed)
        while True:
            previous_driving_time = env.driving_time
            for _ in range(_EPISODES_PER_INCREMENT):
                state, done = self._encode_state(env.reset()[0]), False
                while not done:
                    turn = self._algorithm.select_action(state, is_exploring=True)
                    features, reward, terminated, truncated, _ = env.step([turn])
                    state, done = self._encode_state(features), terminated or truncated
                    self._algorithm.update_values(reward, None if terminated else state)
            yield env.driving_time - previous_driving_time

    def select_turn(self, observation):
        state = self._encode_state(encode_observation(observation, self.profile, 0))
        return self._algorithm.select_action(state, is_exploring=False)

    def _create_algorithm(self, **options):
        raise NotImplementedError

    def _encode_state(self, features):
        """The goal's bearing, and the nearest obstacle's side and frontal proximity, each in [-1, 1]."""
        bearing, proximity, frontal_proximity, lateral_proximity = features[[0, 6, 7, 8]].tolist()
        side = lateral_proximity / max(proximity, 1e-6)
        return math.tanh(math.pi * bearing), side, 2 * max(frontal_proximity, 0) - 1


class TabularAgent(_ClassicalAgent):
    def _create_algorithm(self, **options):
        return TabularQ(**options)

    def _encode_state(self, features):
        """The index of the rule with the greatest firing strength."""
        return compute_firing_strengths(super()._encode_state(features), self.settings["sets"]).argmax()


class FuzzyAgent(_ClassicalAgent):
    def _create_algorithm(self, **options):
        return FuzzyQ(self.settings["sets"], **options)


class AdvantageAgent(_ClassicalAgent):
    def _create_algorithm(self, **options):
        def compute_features(state):
            strengths = compute_firing_strengths(state, self.settings["sets"])
            return strengths, np.kron(np.eye(len(_TURNS)), strengths)

        return AdvantageUpdating(compute_features, **options)
