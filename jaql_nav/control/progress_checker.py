"""Detect an episode that is not approaching its goal."""

import math

from jaql_nav.common.enums import Outcome
from jaql_nav.profile import Profile

_MIN_PROGRESS = 0.05  # metres below the minimum distance so far
_MAX_REVOLUTIONS = 2.5  # a robot with a large turning radius needs one full loop to align with a goal beside it
_MAX_DETOUR = 20.0  # metres that may be driven without progress, as out of a dead end


class ProgressChecker:
    """Tracks the minimum distance to the goal."""

    def __init__(self, profile: Profile) -> None:
        self._progress_timeout = _MAX_DETOUR / profile.speed
        self._min_distance = math.inf
        self._elapsed_time = self._rotation = 0.0  # since the last progress

    def update(self, goal_distance: float, dt: float, rotation: float) -> Outcome | None:
        """Add a step of `dt` seconds and `rotation` radians. Returns an outcome once the episode should end."""
        self._elapsed_time += dt
        self._rotation += rotation
        if goal_distance < self._min_distance - _MIN_PROGRESS:
            self._min_distance, self._elapsed_time, self._rotation = goal_distance, 0.0, 0.0
        if abs(self._rotation) > _MAX_REVOLUTIONS * math.tau:
            return Outcome.ORBITING
        return Outcome.NO_PROGRESS if self._elapsed_time > self._progress_timeout else None
