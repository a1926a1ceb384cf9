"""Tabular Q-learning (Watkins)."""

from collections import defaultdict

import numpy as np


class TabularQ:
    """An `Agent` for hashable states."""

    def __init__(self, actions, rng, learning_rate, discount, epsilon):
        self.q_values = defaultdict(lambda: np.zeros(len(actions)))
        self._actions, self._rng = actions, rng
        self._learning_rate, self._discount, self._epsilon = learning_rate, discount, epsilon

    def select_action(self, state, is_exploring):
        index = self.q_values[state].argmax()
        if is_exploring:
            if self._rng.random() < self._epsilon:
                index = self._rng.integers(len(self._actions))
            self._last_selection = state, index
        return self._actions[index]

    def update_values(self, reward, next_state):
        state, index = self._last_selection
        next_value = 0.0 if next_state is None else self._discount * self.q_values[next_state].max()
        self.q_values[state][index] += self._learning_rate * (reward + next_value - self.q_values[state][index])
