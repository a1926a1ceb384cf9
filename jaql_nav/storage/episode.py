"""One recorded episode. Episodes are the source of truth, and everything learned is derived from them."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

import numpy as np

from jaql_nav.common.enums import Mode, Outcome, StringEnum
from jaql_nav.common.geometry import Array, Point

# One row for each control period. The last row of an episode has its final pose and a zero command.
STEP_DTYPE = np.dtype(
    [
        ("t", float),  # seconds since the episode began
        ("x", float),  # the odometry pose
        ("y", float),
        ("yaw", float),
        ("speed", float),  # the command that was sent to the base
        ("turn", float),
        ("guarded", bool),  # whether the collision monitor changed it
        ("post_distance", float),  # the nearest cylinder in view, or a distance of 0 for none
        ("post_heading", float),
    ]
)

REWARDS = {Outcome.GOAL: 1.0, Outcome.COLLISION: -1.0, Outcome.BLOCKED: -1.0}  # every other reward is 0


class Origin(StringEnum):
    """Where an episode was recorded."""

    REAL = "real"
    SIMULATED = "simulated"
    UNKNOWN = "unknown"  # format 1 did not record it


# A context variable, because a simulator may drive a pipeline through any wrapper that has `begin`.
CURRENT_ORIGIN = ContextVar("origin", default=Origin.REAL)


@contextmanager
def use_origin(origin: Origin) -> Iterator[None]:
    """The episodes that are requested within this context are stored with `origin`."""
    token = CURRENT_ORIGIN.set(origin)
    try:
        yield
    finally:
        CURRENT_ORIGIN.reset(token)


@dataclass(frozen=True, eq=False)
class Episode:
    mode: Mode
    outcome: Outcome
    goal: Point | None  # in the odometry frame; None for driving that had no goal
    steps: Array  # (n,) of STEP_DTYPE
    source: str = ""  # identifies the bag of an imported episode
    origin: Origin = Origin.REAL
    goal_yaw: float | None = None  # None for any heading

    @property
    def is_simulated(self) -> bool:
        return self.origin == Origin.SIMULATED

    @property
    def control_period(self) -> float:
        """The median seconds between steps, which may differ from the current profile's. Infinite for one step."""
        period = round(float(np.median(np.diff(self.steps["t"]))), 6) if len(self.steps) > 1 else 0.0
        return period or np.inf

    @property
    def reward(self) -> float:
        return REWARDS.get(self.outcome, 0.0)

    @property
    def poses(self) -> Array:
        """(n, 3): x, y and yaw in the odometry frame."""
        return np.column_stack([self.steps["x"], self.steps["y"], self.steps["yaw"]])

    @property
    def commands(self) -> Array:
        """(n, 2): speed and turn rate."""
        return np.column_stack([self.steps["speed"], self.steps["turn"]])
