"""Behaviour cloning: regress the teacher's turn on the observation, in the episodes that `jaql` is taught."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPRegressor

from bench.baselines.driver import TEACH_COUNT, BaselineAgent
from jaql_nav.common.geometry import ZERO_VELOCITY
from jaql_nav.mapping.obstacles import Obstacles
from jaql_nav.sim.environment import encode_observation

_REGRESSOR_FACTORIES = {
    "kernel": lambda smoothing, seed: KernelRidge(alpha=smoothing, kernel="rbf", gamma=0.5),
    "linear": lambda smoothing, seed: Ridge(alpha=smoothing),
    "neighbours": lambda smoothing, seed: KNeighborsRegressor(round(20 * smoothing**0.5)),
    "network": lambda smoothing, seed: MLPRegressor(
        hidden_layer_sizes=(32, 32), alpha=smoothing, solver="lbfgs", random_state=seed
    ),
}


class CloningAgent(BaselineAgent):
    SEARCH_SPACE = {
        "regressor": list(_REGRESSOR_FACTORIES),
        "smoothing": [0.3, 0.05, 1.5],
        "sectors": [0, 4, 8],
        "gain": [1.5, 1.0, 2.5],  # regression shrinks the turns, and so does a low max_stick_deflection
        "mirrored": [True, False],
        "guarded": [True, False],
    }

    def train_for_evaluation(self):
        observations, turns = [], []
        for _ in range(TEACH_COUNT):
            episode_observations, episode_turns, _ = self.record_demonstration()
            observations.extend(episode_observations)
            turns.extend(episode_turns)
        if self.settings["mirrored"]:
            observations = [*observations, *map(_mirror_observation, observations)]
            turns = [*turns, *np.negative(turns)]
        self._regressor = _REGRESSOR_FACTORIES[self.settings["regressor"]](self.settings["smoothing"], self.seed)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            self._regressor.fit(np.array([self._encode_features(observation) for observation in observations]), turns)

    def select_turn(self, observation):
        return self.settings["gain"] * self._regressor.predict(self._encode_features(observation)[None])[0]

    def _encode_features(self, observation):
        """Omits the measured velocity, from which the regressor would learn only to repeat its previous action."""
        observation = observation._replace(velocity=ZERO_VELOCITY)
        return encode_observation(observation, self.profile, self.settings["sectors"]).astype(float)


def _mirror_observation(observation):
    cylinders, points, _ = observation.obstacles
    return observation._replace(
        goal=observation.goal * (1, -1), obstacles=Obstacles(cylinders * (1, -1, 1), points * (1, -1))
    )
