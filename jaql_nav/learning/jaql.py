"""The default learner. It has HEDGER's regression, sparse reward and backup, and is far more sample-efficient.

episodes -> transitions -> dynamics model -> motion primitives -> value functions -> beam search
"""

import math
from collections.abc import Callable, Iterable

import numpy as np

from jaql_nav.common.geometry import ZERO_VELOCITY, Array, points_to_complex
from jaql_nav.common.incremental import run_to_completion
from jaql_nav.learning.coverage import ActionCoverage
from jaql_nav.learning.dynamics import DynamicsModel
from jaql_nav.learning.episode_selection import select_segments, trim_segments
from jaql_nav.learning.exploration import ExplorationPolicy
from jaql_nav.learning.learner import Learner, Observation, PolicyOutput
from jaql_nav.learning.model_fitting import fit_segments, solve_values
from jaql_nav.learning.online import OnlineLearning
from jaql_nav.learning.transitions import TrajectorySegment, split_into_segments
from jaql_nav.learning.value_functions import DISCOUNT, POSITION_COUNTS, fit_local_models
from jaql_nav.planning.planner import Planner, PlannerModel
from jaql_nav.profile import Profile
from jaql_nav.storage.episode import Episode

_CIRCUMFERENCE_POINT_COUNT = 8  # obstacle points that represent a cylinder in `predict_values`


class Jaql(Learner):
    """Fitted value iteration on a learned dynamics model. Without `lookahead`, the search depth is 1.

    Attributes:
        coverage: how well the stored episodes cover the action space.
    """

    def __init__(self, profile: Profile, lookahead: bool = True) -> None:
        self._profile, self._lookahead = profile, lookahead
        self._online: OnlineLearning | None = None
        self._planner: Planner | None = None
        self._exploration: ExplorationPolicy | None = None
        self._fit_segments([])
        for count in POSITION_COUNTS:  # or the first use of each would delay a control step
            fit_local_models(count)

    @property
    def model(self) -> PlannerModel | None:
        """From the stored episodes, and from the current one while it runs."""
        return self._stored_model if self._online is None else self._online.model

    @property
    def dynamics(self) -> DynamicsModel | None:
        return self.model and self.model.dynamics

    @property
    def is_trained(self) -> bool:
        return self.model is not None

    @property
    def is_ready(self) -> bool:
        return self._is_ready if self._online is None else self._online.is_ready

    @property
    def recommendation(self) -> str:
        """What to teach next, which is nothing once the robot is ready."""
        return self.coverage.get_recommendation(self.is_ready)

    def fit_episodes(self, newest_first: Iterable[Episode]) -> None:
        self._fit_segments([segment for _, segment in select_segments(newest_first, self._profile)])

    def add_episode(self, episode: Episode) -> None:
        self._fit_segments([*split_into_segments(episode, self._profile), *self._segments])

    def _fit_segments(self, newest_first: list[TrajectorySegment]) -> None:
        self._segments = trim_segments(newest_first)
        self._stored_model: PlannerModel | None = None
        if not self._segments:
            self.coverage, self._is_ready = ActionCoverage.from_dataset(None, self._profile), False
            return
        dynamics, self.coverage, self._is_ready = run_to_completion(fit_segments(self._segments, self._profile))
        if dynamics.max_command[0] > 0:  # a robot that has never driven forward is untaught
            self._stored_model = run_to_completion(solve_values(dynamics, self._profile))

    def start_episode(self, exploration_rng: np.random.Generator | None) -> None:
        self._exploration = None if exploration_rng is None else ExplorationPolicy(self._profile, exploration_rng)
        self._planner = None

    def learn_online(self, get_episode: Callable[[], Episode]) -> None:
        self._online = self._online or OnlineLearning(self._profile, self._segments, self._stored_model, self._is_ready)
        self._online.update(get_episode, is_manual=self._exploration is None)

    def end_episode(self) -> None:
        self._online = None

    def select_action(self, observation: Observation) -> PolicyOutput:
        if self.model is None:
            return PolicyOutput(ZERO_VELOCITY)
        planner = self._planner = self._planner or Planner(self._profile, self._lookahead)
        command, path = planner.select_command(self.model, observation)
        if self._exploration is not None:
            command = self._exploration.perturb_command(command, planner.commands.reshape(-1, 2), observation)
        return PolicyOutput(planner.limit_command(observation, command), path)

    def predict_values(self, goal: Array, cylinders: Array, poses: Array) -> Array:
        """Q = c Q_goal - (1 - c), where c is the probability of no collision, at the profile's `speed`."""
        if self.model is None:
            return np.full(len(poses), np.nan)
        _, goal_times, probabilities = self.model

        def build_states(positions: Array) -> Array:
            local = ((positions - points_to_complex(poses)) * np.exp(-1j * poses[:, 2])).reshape(-1, 1)
            return np.hstack([local.view(float), np.tile((self._profile.speed, 0.0), (len(local), 1))])

        unit_circle = np.exp(1j * math.tau / _CIRCUMFERENCE_POINT_COUNT * np.arange(_CIRCUMFERENCE_POINT_COUNT))
        states = build_states((points_to_complex(cylinders)[:, None] + cylinders[:, 2:] * unit_circle).reshape(-1, 1))
        is_near, by_point = np.hypot(*states[:, :2].T) < probabilities.domain_radius, np.ones(len(states))
        by_point[is_near] = probabilities.evaluate(states[is_near])
        probability = by_point.reshape(-1, len(poses)).min(axis=0, initial=1.0)
        states = build_states(np.array(complex(*goal)))
        goal_values = DISCOUNT ** (self._profile.speed_limit * goal_times.evaluate(states))
        values = probability * goal_values - (1 - probability)
        return np.where(np.hypot(*states[:, :2].T) <= goal_times.domain_radius, values, np.nan)
