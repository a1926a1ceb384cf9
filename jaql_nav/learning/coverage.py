"""How well the data covers the action space. The learner selects only commands within the observed range."""

from typing import NamedTuple

import numpy as np

from jaql_nav.common.enums import StringEnum
from jaql_nav.common.geometry import Array
from jaql_nav.learning.transitions import COMMAND, TransitionDataset, get_model_time_step, get_velocity_scales
from jaql_nav.profile import Profile

_READY_MESSAGE = "ready to practise"

_REQUIRED_CATEGORY_DURATION = 1.0  # seconds
_REQUIRED_TOTAL_DURATION = 8.0  # seconds

# Fractions of the profile's limits.
_MIN_HARD_TURN = 0.7
_MAX_STRAIGHT_TURN = 0.25
_MIN_FAST_SPEED = 0.8
_MAX_SLOW_SPEED = 0.4
_MIN_MOVING_COMMAND = 0.05


class CommandCategory(StringEnum):
    """Overlapping regions of the action space. The values are display labels."""

    HARD_LEFT = "hard left turns"
    HARD_RIGHT = "hard right turns"
    STRAIGHT = "straight driving"
    FAST = "fast driving"
    SLOW = "slow driving"
    ROTATION = "turning in place"
    REVERSE = "reversing"
    TOTAL = "driving in all"


class ActionCoverage(NamedTuple):
    durations: dict[CommandCategory, float]  # seconds of data
    mirrored: bool = False  # whether a turn counts for both directions

    @classmethod
    def from_dataset(cls, dataset: TransitionDataset | None, profile: Profile) -> "ActionCoverage":
        if dataset is None:
            return cls(dict.fromkeys(_classify_commands(np.empty((0, 2)), profile), 0.0))
        copy_count = 1 + dataset.is_symmetric  # a transition and its mirror image are adjacent rows, and count once
        durations = {
            category: int(mask.reshape(-1, copy_count).any(axis=1).sum()) * get_model_time_step(profile)
            for category, mask in _classify_commands(dataset.transitions[:, COMMAND], profile).items()
        }
        return cls(durations, dataset.is_symmetric)

    def with_commands(self, commands: Array, profile: Profile) -> "ActionCoverage":
        """The coverage including an unfinished episode's `commands` (n, 2): m/s and rad/s for each control period."""
        masks = _classify_commands(commands / get_velocity_scales(profile)[:2], profile)
        durations = {
            category: duration + float(masks[category].sum()) * profile.control_period
            for category, duration in self.durations.items()
        }
        return self._replace(durations=durations)

    @property
    def fractions(self) -> dict[CommandCategory, float]:
        """Each duration as a fraction of the required duration, at most 1."""
        return {
            category: min(1.0, round(duration / _get_required_duration(category), 6))
            for category, duration in self.durations.items()
        }

    @property
    def is_sufficient(self) -> bool:
        return min(self.fractions.values()) == 1

    def get_recommendation(self, is_ready: bool) -> str:
        """What to teach next, such as "no hard left turns yet". `is_ready` is the learner's readiness."""
        if is_ready:
            return _READY_MESSAGE
        if self.is_sufficient:
            return "needs a little more driving"
        if not self.durations[CommandCategory.TOTAL]:
            return "nothing taught yet"
        clauses = []
        if missing := [category for category, fraction in self.fractions.items() if fraction == 0]:
            clauses.append(f"no {' or '.join(missing)} yet")
        if incomplete := [category for category, fraction in self.fractions.items() if 0 < fraction < 1]:
            clauses.append(f"needs more {' and '.join(incomplete)}")
        return "; ".join(clauses)


def _get_required_duration(category: CommandCategory) -> float:
    return _REQUIRED_TOTAL_DURATION if category == CommandCategory.TOTAL else _REQUIRED_CATEGORY_DURATION


def _classify_commands(normalized_commands: Array, profile: Profile) -> dict[CommandCategory, Array]:
    """A mask (n,) of the commands (n, 2) in each category that applies to `profile`."""
    speed, turn = normalized_commands.T
    is_moving = (np.abs(normalized_commands) > _MIN_MOVING_COMMAND).any(axis=1)
    masks = {
        CommandCategory.HARD_LEFT: turn > _MIN_HARD_TURN,
        CommandCategory.HARD_RIGHT: turn < -_MIN_HARD_TURN,
        CommandCategory.STRAIGHT: (np.abs(turn) < _MAX_STRAIGHT_TURN) & (speed > _MIN_MOVING_COMMAND),
    }
    if profile.max_speed:
        masks[CommandCategory.FAST] = speed > _MIN_FAST_SPEED
        masks[CommandCategory.SLOW] = is_moving & (np.abs(speed) < _MAX_SLOW_SPEED)
        masks[CommandCategory.ROTATION] = (np.abs(speed) < _MIN_MOVING_COMMAND) & (np.abs(turn) > _MAX_STRAIGHT_TURN)
    if profile.max_reverse_speed:
        masks[CommandCategory.REVERSE] = speed * profile.speed_limit < -_MAX_SLOW_SPEED * profile.max_reverse_speed
    return masks | {CommandCategory.TOTAL: is_moving}
