"""The common interface of the classical reinforcement learning algorithms."""

from typing import Protocol


class Agent(Protocol):
    def select_action(self, state, is_exploring):
        """If `is_exploring`, the agent also stores the state and action for the next `update_values`."""

    def update_values(self, reward, next_state):
        """Learn from the latest exploratory action. `next_state` is None at the end of an episode."""
