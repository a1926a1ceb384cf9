"""HEDGER, as published: Q-learning over stored examples of one joint state, with locally weighted regression.

The papers' parameter values were not available. These were chosen in simulation.
"""

import math
from collections.abc import Iterable

import numpy as np

from jaql_nav.common.geometry import ZERO_VELOCITY, Array, Velocity, wrap_angle
from jaql_nav.learning.episode_selection import ConsistencyFilter, select_window
from jaql_nav.learning.learner import Learner, Observation, PolicyOutput
from jaql_nav.learning.lwr import LocallyWeightedRegressor
from jaql_nav.profile import Profile
from jaql_nav.storage.episode import Episode
from jaql_nav.storage.episode_store import MAX_TRAINING_EPISODES
from jaql_nav.storage.recorder import find_nearest_cylinder

_TRANSITION_DURATION = 1.0  # seconds
_TRANSITION_INTERVAL = 0.4  # seconds between the starts of successive transitions, which overlap
_LEARNING_RATE = 0.5
_DISCOUNT = 0.7  # per metre
_DEFAULT_VALUE = 0.0  # where the regressor makes no prediction
_EXPLORATION_RATE = 0.15  # the fraction of transitions with a random action
_ACTIONS = np.linspace(-1, 1, 7)  # fractions of the turn rate limit
_GOAL_DISTANCE_SCALE = 0.5  # metres: the feature is log1p(distance / this)
_CYLINDER_RANGE = 0.8  # metres: the cylinder's features fall linearly to 0 at this distance
_FEATURE_SCALES = np.array([1.5, 0.7, 2.0, 2.0, 0.4])  # goal distance, goal bearing, cylinder x, cylinder y, action


class Hedger(Learner):
    """Always drives at the profile's `speed`, and observes only the goal and the nearest cylinder.

    Earlier simulated episodes remain as the initial values that real episodes update. A few real episodes alone give a
    policy that misses most goals.
    """

    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self._periods_per_transition = max(1, round(_TRANSITION_DURATION / profile.control_period))
        self._regressor = LocallyWeightedRegressor(n_neighbors=30, radius=1.0, min_neighbors=5, ridge=0.01)
        self.fit_episodes([])
        self.start_episode(None)

    @property
    def is_trained(self) -> bool:
        return len(self._q_values) > 0

    def fit_episodes(self, newest_first: Iterable[Episode]) -> None:
        self._examples, self._q_values = np.empty((0, len(_FEATURE_SCALES))), np.empty(0)
        self._example_counts: list[int] = []  # for each episode, oldest first
        self._simulated_flags: list[bool] = []  # likewise
        self._consistency_filter = ConsistencyFilter(self._profile)
        for _, episode in reversed(select_episodes(newest_first)):
            self.add_episode(episode)

    def add_episode(self, episode: Episode) -> None:
        """Update from the last transition to the first, so that the reward propagates to the start in one pass."""
        if episode.goal is None or not self._consistency_filter.accept_episode(episode):
            return
        if len(self._example_counts) == MAX_TRAINING_EPISODES:
            if episode.is_simulated and not any(self._simulated_flags):
                return
            self._evict_episode(self._simulated_flags.index(True) if any(self._simulated_flags) else 0)
        self._example_counts.append(0)
        self._simulated_flags.append(episode.is_simulated)
        steps, profile, last_index = episode.steps, self._profile, len(episode.steps) - 1
        # The episode may be of another speed and control period. A transition covers the same distance in any case.
        if (recorded_speed := steps["speed"].max()) <= 0:
            return
        step_duration = episode.control_period * (recorded_speed / profile.speed)  # seconds at the profile's speed
        states = _build_states(np.array(episode.goal), episode.poses, steps["post_distance"], steps["post_heading"])
        for start in range(last_index - 1, -1, -max(1, round(_TRANSITION_INTERVAL / step_duration))):
            end = min(start + max(1, round(_TRANSITION_DURATION / step_duration)), last_index)
            forward_steps = steps[start:end][steps["speed"][start:end] > 0]
            if not len(forward_steps):
                continue
            if end == last_index and episode.reward != 0:  # without a reward, the episode was only truncated
                next_value = episode.reward
            else:
                next_value = np.nan_to_num(self._predict_action_values(states[[end]]), nan=_DEFAULT_VALUE).max()
            discount = _DISCOUNT ** (recorded_speed * (steps["t"][end] - steps["t"][start]))
            # The collision monitor preserves curvature, so the curvature identifies the selected action.
            # Beyond [-1, 1], it is a turn that the current limits do not allow, and is never selected.
            action = (forward_steps["turn"] * profile.speed / forward_steps["speed"]).mean() / profile.max_turn_rate
            self._update_q_value(_build_examples(states[[start]], np.array([action])), discount * next_value)

    def start_episode(self, exploration_rng: np.random.Generator | None) -> None:
        self._rng, self._action, self._remaining_random_periods = exploration_rng, 0.0, 0

    def select_action(self, observation: Observation) -> PolicyOutput:
        if self._profile.max_speed and math.hypot(*observation.goal[:2]) < self._profile.goal_radius:
            return PolicyOutput(ZERO_VELOCITY)  # with `max_speed`, an episode ends only at rest
        self._remaining_random_periods -= 1
        if self._remaining_random_periods <= 0:
            if self._rng is not None and self._rng.random() < _EXPLORATION_RATE / self._periods_per_transition:
                self._action = float(self._rng.choice(_ACTIONS))
                self._remaining_random_periods = self._periods_per_transition
            else:
                state = _observe_states(observation.goal[:2], observation.obstacles.cylinders, np.zeros((1, 3)))
                (action_values,) = self._predict_action_values(state)
                self._action = float(_ACTIONS[np.nan_to_num(action_values, nan=_DEFAULT_VALUE).argmax()])
        return PolicyOutput(Velocity(self._profile.speed, self._action * self._profile.max_turn_rate))

    def predict_values(self, goal: Array, cylinders: Array, poses: Array) -> Array:
        return np.fmax.reduce(self._predict_action_values(_observe_states(goal, cylinders, poses)), axis=1)

    def _evict_episode(self, index: int) -> None:
        """Delete the examples of one episode, which bounds time and memory."""
        start = sum(self._example_counts[:index])
        rows = slice(start, start + self._example_counts.pop(index))
        del self._simulated_flags[index]
        self._set_examples(np.delete(self._examples, rows, axis=0), np.delete(self._q_values, rows))

    def _update_q_value(self, example: Array, target: float) -> None:
        """Store q + alpha * (target - q) for `example` (1, 5), and move each neighbour toward it by its kernel."""
        neighbourhood = self._regressor.find_neighbourhoods(example) if self.is_trained else None
        old_value = _DEFAULT_VALUE
        if neighbourhood is not None and neighbourhood.is_known[0]:
            old_value = float(np.clip(self._regressor.combine_targets(neighbourhood)[0], -1, 1))
        new_value = old_value + _LEARNING_RATE * (target - old_value)
        if neighbourhood is not None:
            indices = neighbourhood.indices
            self._q_values[indices] += neighbourhood.kernel * (new_value - self._q_values[indices])
        self._example_counts[-1] += 1
        self._set_examples(np.vstack([self._examples, example]), np.append(self._q_values, new_value))

    def _set_examples(self, examples: Array, q_values: Array) -> None:
        self._examples, self._q_values = examples, q_values
        if self.is_trained:
            self._regressor.fit(examples, q_values)

    def _predict_action_values(self, states: Array) -> Array:
        """The Q-values (n, actions) of `states` (n, 4), or NaN where they are unknown."""
        if not self.is_trained:
            return np.full((len(states), len(_ACTIONS)), np.nan)
        return np.clip(self._regressor.predict(_build_examples(states, _ACTIONS)), -1, 1).reshape(len(states), -1)


def select_episodes(newest_first: Iterable[Episode]) -> list[tuple[int, Episode]]:
    """The window of the `hedger` learner: episodes that have a goal, newest first, each with its index."""
    return select_window(newest_first, lambda episode: [] if episode.goal is None else [episode], MAX_TRAINING_EPISODES)


def _observe_states(goal: Array, cylinders: Array, poses: Array) -> Array:
    """The states (n, 4) at `poses` (n, 3), which share a frame with `goal` (2,) and `cylinders` (m, 3)."""
    distances, directions = np.array([find_nearest_cylinder(cylinders - (x, y, 0)) for x, y, _ in poses]).T
    return _build_states(goal, poses, distances, directions - poses[:, 2])


def _build_states(goal: Array, poses: Array, cylinder_distances: Array, cylinder_bearings: Array) -> Array:
    """The states (n, 4) at `poses` (n, 3). A cylinder distance of 0 means that there is none."""
    x, y = (goal - poses[:, :2]).T
    goal_distances, goal_bearings = np.hypot(x, y), wrap_angle(np.arctan2(y, x) - poses[:, 2])
    proximities = np.where(cylinder_distances > 0, np.maximum(0, 1 - cylinder_distances / _CYLINDER_RANGE), 0)
    cylinders = proximities * np.exp(1j * cylinder_bearings)
    return np.column_stack(
        [np.log1p(goal_distances / _GOAL_DISTANCE_SCALE), goal_bearings, cylinders.real, cylinders.imag]
    )


def _build_examples(states: Array, actions: Array) -> Array:
    """Every state with every action (states * actions, 5), scaled for the regressor's Euclidean metric."""
    return _FEATURE_SCALES * np.column_stack([np.repeat(states, len(actions), axis=0), np.tile(actions, len(states))])
