"""Collect the steps of the current episode."""

import math
from typing import Any

import numpy as np

from jaql_nav.common.geometry import Array, Pose, Velocity
from jaql_nav.storage.episode import STEP_DTYPE

_RECENT_COMMAND_COUNT = 80  # more than can be pending at the shortest control period


def find_nearest_cylinder(cylinders: Array) -> tuple[float, float]:
    """The distance and bearing of the nearest of `cylinders` (n, 3), or zeros if there is none."""
    if not len(cylinders):
        return 0.0, 0.0
    x, y, _ = cylinders[np.hypot(cylinders[:, 0], cylinders[:, 1]).argmin()]
    return math.hypot(x, y), math.atan2(y, x)


class EpisodeRecorder:
    """Each step is added with its pose, and gets its command once the collision monitor has filtered it."""

    def __init__(self) -> None:
        self._rows: list[tuple[Any, ...]] = []
        self._start_time = 0.0

    def __len__(self) -> int:
        return len(self._rows)

    @property
    def duration(self) -> float:
        """Seconds from the first step to the latest."""
        return float(self._rows[-1][0]) if self._rows else 0.0

    def get_time_since_last_step(self, t: float) -> float:
        return (t - self._start_time) - self.duration if self._rows else 0.0

    def add_step(self, t: float, pose: Pose, cylinders: Array) -> None:
        if not self._rows:
            self._start_time = t
        self._rows.append((t - self._start_time, *pose, 0.0, 0.0, False, *find_nearest_cylinder(cylinders)))

    def set_command(self, command: Velocity, is_filtered: bool) -> None:
        row = self._rows[-1]
        self._rows[-1] = (*row[:4], *command, is_filtered, *row[7:])

    def get_recent_commands(self) -> Array:
        """(n, 2): speed and turn rate of the steps before the latest, oldest first."""
        return np.array([row[4:6] for row in self._rows[-_RECENT_COMMAND_COUNT:-1]]).reshape(-1, 2)

    def get_steps(self) -> Array:
        return np.array(self._rows, dtype=STEP_DTYPE)
