"""The conditions that end an episode."""

import math

from jaql_nav.common.enums import FilterReason, Mode, Outcome
from jaql_nav.common.geometry import Goal, Pose, Velocity, to_local
from jaql_nav.control.goal_checker import GoalChecker
from jaql_nav.control.progress_checker import ProgressChecker
from jaql_nav.profile import Profile

_BLOCKED_DEBOUNCE_TIME = 0.3  # seconds that a stop must last to end the episode, so that one false return does not
_BLOCKED_TIMEOUT = 5.0  # seconds that `drive` waits for its path to clear
_MAX_CLOCK_STEP = 10.0  # seconds between two steps; more means that the clock was set
_MIN_REVERSE_DISTANCE, _NOISE_FACTOR = 0.02, 7  # metres, plus this multiple of odometry's noise


class _ReverseDetector:
    """Detects net backward travel after forward travel. Sideways displacement measures odometry's noise.

    Attributes:
        peak_index: the index of the latest pose at which the net forward distance had its maximum.
    """

    def __init__(self) -> None:
        self._pose: Pose | None = None
        self._distance = self._min_distance = self._max_distance = self._sum_of_squares = 0.0
        self._sample_count = self.peak_index = 0

    def update(self, pose: Pose, is_commanded: bool) -> bool:
        """`is_commanded` is whether a reverse command may still be in effect."""
        previous, self._pose = self._pose or pose, pose
        heading = previous[2] + math.remainder(pose[2] - previous[2], math.tau) / 2
        forward, sideways = to_local((previous[0], previous[1], heading), pose[:2])
        self._distance += forward
        self._sum_of_squares, self._sample_count = self._sum_of_squares + sideways**2, self._sample_count + 1
        threshold = _MIN_REVERSE_DISTANCE + _NOISE_FACTOR * math.sqrt(self._sum_of_squares / (2 * self._sample_count))
        is_coasting = self._max_distance - self._min_distance <= threshold and self._distance < self._min_distance
        if is_commanded or is_coasting:
            self._min_distance = self._max_distance = self._distance
        if self._distance >= self._max_distance:
            self._max_distance, self.peak_index = self._distance, self._sample_count - 1
        return self._max_distance - self._distance > threshold


class TerminationChecker:
    """The termination state of one episode. Each check returns the outcome if the episode must end, or else None."""

    def __init__(self, profile: Profile, mode: Mode) -> None:
        self._profile, self.mode = profile, mode
        self.goal_checker = GoalChecker(profile)
        self._is_waiting, self._waiting_time = False, 0.0
        self._progress = ProgressChecker(profile)
        self._blocked_since: float | None = None
        self._reverse_detector, self._time_since_reverse = _ReverseDetector(), math.inf

    @property
    def is_blocked(self) -> bool:
        return self._blocked_since is not None

    def count_steps_before_override(self) -> int:
        """The number of steps, at least 1, that precede the uncommanded braking and reversing of `overridden`."""
        braking_step_count = math.ceil(self._profile.stop_time / self._profile.control_period)
        return max(self._reverse_detector.peak_index + 1 - braking_step_count, 1)

    def check_continuity(
        self, dt: float, pose: Pose, has_pose_jumped: bool, previous_command: Velocity
    ) -> Outcome | None:
        """Check whether a step continues the previous one. A step that does not must not be recorded."""
        if not 0 <= dt <= _MAX_CLOCK_STEP:
            return Outcome.CLOCK_JUMP
        if has_pose_jumped:
            return Outcome.ODOMETRY_JUMP
        self._time_since_reverse = 0.0 if previous_command.speed < 0 else self._time_since_reverse + dt
        if self._reverse_detector.update(pose, is_commanded=self._time_since_reverse < self._profile.stop_time):
            return Outcome.OVERRIDDEN
        return None

    def check_goal(
        self, dt: float, pose: Pose, velocity: Velocity, previous_command: Velocity, goal: Goal
    ) -> Outcome | None:
        if self.goal_checker.update(dt, pose, velocity, previous_command, goal):
            return Outcome.GOAL
        is_autonomous = self.mode != Mode.TEACH  # an operator may stand or circle on purpose
        if is_autonomous and self._profile.max_speed and self._waiting_time > _BLOCKED_TIMEOUT:
            return Outcome.BLOCKED  # the planner finds no safe motion, so the monitor has nothing to stop
        self._waiting_time = self._waiting_time + dt if is_autonomous and self._is_waiting else 0.0
        return self._progress.update(math.dist(pose[:2], goal[:2]), dt, is_autonomous * velocity.turn * dt)

    def check_blocked(self, t: float, command: Velocity, reason: str | None) -> Outcome | None:
        self._is_waiting = not any(command) and reason in (None, FilterReason.STOPPED)
        if reason != FilterReason.STOPPED:
            self._blocked_since = None
        elif self._blocked_since is None:
            self._blocked_since = t
        elif t - self._blocked_since >= (_BLOCKED_TIMEOUT if self.mode == Mode.DRIVE else _BLOCKED_DEBOUNCE_TIME):
            return Outcome.BLOCKED
        return None
