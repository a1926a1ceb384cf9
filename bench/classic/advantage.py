"""Advantage updating (Baird; Harmon, Baird and Klopf), in its direct form, with linear function approximation.

As the time step shrinks, a state's Q-values converge, and approximation error dominates their differences. So this
learns a value V(x) and a separate advantage A(x, u), which is per unit of time and therefore does not shrink.
"""


class AdvantageUpdating:
    """An `Agent`. `compute_features(state)` returns V's features (k,) and A's features (len(actions), m).

    `discount` is per unit of time, and `dt` is the time between actions.
    """

    def __init__(self, compute_features, actions, rng, learning_rate, discount, epsilon, dt=1.0):
        self._compute_features, self._actions, self._rng = compute_features, actions, rng
        self._learning_rate, self._discount, self._epsilon, self._dt = learning_rate, discount**dt, epsilon, dt
        self._value_weights = self._advantage_weights = None

    def select_action(self, state, is_exploring):
        state_features, action_features = self._compute_features(state)
        if self._value_weights is None:
            self._value_weights, self._advantage_weights = 0.0 * state_features, 0.0 * action_features[0]
        index = (action_features @ self._advantage_weights).argmax()
        if is_exploring:
            if self._rng.random() < self._epsilon:
                index = self._rng.integers(len(self._actions))
            self._last_selection = state_features, action_features, index
        return self._actions[index]

    def update_values(self, reward, next_state):
        state_features, action_features, index = self._last_selection
        next_value = 0.0
        if next_state is not None:
            next_value = self._discount * self._compute_features(next_state)[0] @ self._value_weights
        advantages = action_features @ self._advantage_weights
        target = advantages.max() + (reward + next_value - state_features @ self._value_weights) / self._dt
        self._advantage_weights += self._learning_rate * (target - advantages[index]) * action_features[index]

        # The change in the maximum advantage is added to V, and normalization then moves that advantage toward zero.
        max_advantage = (action_features @ self._advantage_weights).max()
        self._value_weights += (max_advantage - advantages.max()) * state_features
        self._advantage_weights -= self._learning_rate * max_advantage * action_features.mean(axis=0)
