"""Learning during an episode, a few milliseconds in each control step."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from jaql_nav.common.incremental import Incremental
from jaql_nav.learning.dynamics import compute_prediction_error, fit_dynamics
from jaql_nav.learning.model_fitting import can_steer, fit_segments, solve_values
from jaql_nav.learning.transitions import DELAYS, TrajectorySegment, build_dataset, split_into_segments
from jaql_nav.planning.planner import PlannerModel
from jaql_nav.profile import Profile
from jaql_nav.storage.episode import Episode

# Seconds of driving for each increment of work. There is more time while the planner is idle.
_MANUAL_INCREMENT_PERIOD, _AUTONOMOUS_INCREMENT_PERIOD = 0.03, 0.06
_CHECK_PERIOD = 0.5  # seconds between fits or checks
_WINDOW = 3.0  # seconds: the newest driving, which tests whether the base has changed
_MIN_CHANGE_ERROR, _CHANGE_FACTOR = 0.03, 0.6  # a refit must reduce an error of at least this by this factor
_MAX_STORED_SEGMENTS = 8  # that a fit uses; more would take longer than an increment
_MAX_DURATION = 30.0  # seconds of the episode that a fit uses


class OnlineLearning:
    """For one episode. Until the robot is ready it fits its newest data, and afterwards it follows changes of the base.

    Attributes:
        model: the latest, or None while there is none. Its dynamics may be newer than its value functions.
    """

    def __init__(
        self, profile: Profile, segments: Sequence[TrajectorySegment], model: PlannerModel | None, is_ready: bool
    ) -> None:
        self._profile, self._segments = profile, segments[:_MAX_STORED_SEGMENTS]
        self.model, self._are_dynamics_ready = model, is_ready
        self._fit: Incremental[None] | None = None
        self._solve: Incremental[None] | None = None
        self._needs_values, self._dynamics = False, model and model.dynamics
        self._time, self._check_time, self._work_time = 0.0, 0.0, 0.0
        self._change_time: float | None = None

    @property
    def is_ready(self) -> bool:
        return self._are_dynamics_ready and self.model is not None

    def update(self, get_episode: Callable[[], Episode], is_manual: bool) -> None:
        """Call once each control period. `get_episode` returns the steps so far."""
        self._time += self._profile.control_period
        while self._work_time < self._time:
            self._work_time += _MANUAL_INCREMENT_PERIOD if is_manual else _AUTONOMOUS_INCREMENT_PERIOD
            if self._fit is None and self._time >= self._check_time + _CHECK_PERIOD:
                self._fit, self._check_time = self._refit(get_episode()), self._time
            if self._solve is None and self._needs_values:
                self._solve, self._needs_values = self._solve_values(), False
            # The first value functions must not wait for a series of fits.
            if self._solve is not None and (self._fit is None or self.model is None):
                self._solve = _advance(self._solve)
            elif self._fit is not None:
                self._fit = _advance(self._fit)

    def _refit(self, episode: Episode) -> Incremental[None]:
        profile = self._profile
        if not self._are_dynamics_ready:
            if segments := self._split_newest(episode, _MAX_DURATION):
                self._dynamics, _, self._are_dynamics_ready = yield from fit_segments(
                    [*segments, *self._segments], profile
                )
                self._publish_dynamics()
        elif self._dynamics is not None and self._time > _WINDOW and (segments := self._split_newest(episode, _WINDOW)):
            yield
            recent = build_dataset(segments, delay=self._dynamics.delay)
            error = compute_prediction_error(self._dynamics, recent, profile)
            if error < _MIN_CHANGE_ERROR:
                return
            start_time = self._time - _WINDOW if self._change_time is None else self._change_time
            segments = self._split_newest(episode, min(self._time - start_time, _MAX_DURATION))
            dynamics = yield from fit_dynamics(build_dataset(segments), profile, prior=self._dynamics)
            recent = build_dataset(self._split_newest(episode, _WINDOW), delay=dynamics.delay)
            if compute_prediction_error(dynamics, recent, profile) < _CHANGE_FACTOR * error:
                self._dynamics, self._change_time = dynamics, start_time
                self._publish_dynamics()
            else:
                self._change_time = None

    def _publish_dynamics(self) -> None:
        assert self._dynamics is not None
        self.model = self.model and self.model._replace(dynamics=self._dynamics)
        self._needs_values = can_steer(self._dynamics, self._profile)

    def _solve_values(self) -> Incremental[None]:
        assert self._dynamics is not None
        model = yield from solve_values(self._dynamics, self._profile)
        self.model = model._replace(dynamics=self._dynamics)

    def _split_newest(self, episode: Episode, duration: float) -> list[TrajectorySegment]:
        """The segments of the last `duration` seconds. The steps before them supply the pending commands."""
        times = episode.steps["t"]
        steps = episode.steps[times >= times[-1] - duration - DELAYS[-1]]
        return list(split_into_segments(replace(episode, steps=steps), self._profile, start_time=times[-1] - duration))


def _advance(computation: Incremental[None]) -> Incremental[None] | None:
    """Run one increment. Returns None once the computation has finished."""
    return computation if next(computation, False) is None else None
