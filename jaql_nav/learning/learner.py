"""The interface between the pipeline and a learner."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from jaql_nav.common.geometry import Array, Pose, Velocity
from jaql_nav.common.velocity_limit import BrakingModel
from jaql_nav.mapping.obstacles import Obstacles
from jaql_nav.storage.episode import Episode

NO_PATH = np.empty((0, 2))


class Observation(NamedTuple):
    """A learner's whole input, in the base frame."""

    goal: Array  # (2,), or (3,) with a heading
    obstacles: Obstacles
    velocity: Velocity  # as measured
    recent_commands: Array  # (n, 2): speed and turn rate that were sent in this episode, oldest first
    is_blocked: bool = False  # whether the collision monitor stopped the previous command
    pose: Pose = (0.0, 0.0, 0.0)  # in the odometry frame, to relate one step to the next
    braking: BrakingModel = BrakingModel(1.0)  # the collision monitor's


class PolicyOutput(NamedTuple):
    command: Velocity
    path: Array = NO_PATH  # (n, 2): points in the base frame that the policy expects to pass


class Learner(ABC):
    """The defaults suit a fixed policy, which implements only `select_action`."""

    @property
    def is_trained(self) -> bool:
        """Whether it has enough data to drive."""
        return True

    @property
    def is_ready(self) -> bool:
        """Whether teaching so far is enough to hand over."""
        return self.is_trained

    def fit_episodes(self, newest_first: Iterable[Episode]) -> None:  # noqa: B027
        """Refit from a model's episodes, reading no more of them than necessary."""

    def add_episode(self, episode: Episode) -> None:  # noqa: B027
        """Equivalent to `fit_episodes` with `episode` prepended, until `hedger` evicts its oldest episode."""

    def start_episode(self, exploration_rng: np.random.Generator | None) -> None:  # noqa: B027
        """The policy is greedy if `exploration_rng` is None."""

    def learn_online(self, get_episode: Callable[[], Episode]) -> None:  # noqa: B027
        """Called at each step of an episode that will be stored. It must return within a few milliseconds."""

    def end_episode(self) -> None:  # noqa: B027
        """Discard what was learned online. `add_episode` follows if the episode is kept."""

    @abstractmethod
    def select_action(self, observation: Observation) -> PolicyOutput: ...

    def predict_values(self, goal: Array, cylinders: Array, poses: Array) -> Array:
        """The values (n,) of `poses` (n, 3), for a `goal` (2,) among `cylinders` (m, 3). NaN means unknown."""
        return np.full(len(poses), np.nan)
