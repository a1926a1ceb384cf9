"""Fuzzy Q-learning (Glorennec and Jouffe). Each rule selects a discrete action, and their mean is continuous."""

from functools import reduce

import numpy as np


def compute_firing_strengths(state, set_counts):
    """Each rule's firing strength, with `set_counts[i]` triangular sets over [-1, 1] for `state[i]`. They sum to 1."""
    memberships = [
        np.maximum(1 - np.abs((min(max(x, -1), 1) + 1) / 2 * (count - 1) - np.arange(count)), 0)
        for x, count in zip(state, set_counts, strict=True)
    ]
    return reduce(np.multiply.outer, memberships).ravel()


class FuzzyQ:
    """An `Agent` for states whose components are in [-1, 1]."""

    def __init__(self, set_counts, actions, rng, learning_rate, discount, epsilon):
        self.q_values = np.zeros((np.prod(set_counts), len(actions)))
        self._set_counts, self._actions, self._rng = set_counts, np.asarray(actions), rng
        self._learning_rate, self._discount, self._epsilon = learning_rate, discount, epsilon

    def select_action(self, state, is_exploring):
        strengths, indices = compute_firing_strengths(state, self._set_counts), self.q_values.argmax(axis=1)
        if is_exploring:
            is_random = self._rng.random(len(indices)) < self._epsilon
            indices[is_random] = self._rng.integers(len(self._actions), size=is_random.sum())
            self._last_selection = strengths, (np.arange(len(indices)), indices)
        return float(strengths @ self._actions[indices])

    def update_values(self, reward, next_state):
        strengths, selected = self._last_selection
        next_value = 0.0
        if next_state is not None:
            next_strengths = compute_firing_strengths(next_state, self._set_counts)
            next_value = self._discount * next_strengths @ self.q_values.max(axis=1)
        td_error = reward + next_value - strengths @ self.q_values[selected]
        self.q_values[selected] += self._learning_rate * strengths * td_error
