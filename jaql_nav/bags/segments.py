"""Extract the segments of a bag's tracks in which recorded commands drove the robot.

A normalized velocity is a fraction of the profile's speed limit or turn rate limit.
"""

import math
from collections import defaultdict

import numpy as np
from scipy.ndimage import binary_dilation, binary_opening, uniform_filter1d

from jaql_nav.bags.synchronized_log import STEP_PERIOD, Track
from jaql_nav.common.enums import Mode, Outcome, StringEnum
from jaql_nav.common.geometry import Array, wrap_angle
from jaql_nav.learning.transitions import (
    DELAYS,
    LinearDelayModel,
    get_model_time_step,
    get_velocity_scales,
    resample_commands,
    split_into_segments,
)
from jaql_nav.profile import Profile
from jaql_nav.storage.episode import Episode

_COMMAND_TIMEOUTS = (math.inf, 1.0, 0.5, 0.25)  # seconds without a command after which a base may stop
_MAX_UNVERIFIED_COMMAND_AGE = 1.0  # seconds: an older command counts only if the motion agrees with it
_ABSOLUTE_TOLERANCE, _RELATIVE_TOLERANCE = 0.2, 0.5  # of that agreement: normalized, and as a fraction of the command
_MAX_NORMALIZED_COMMAND = 2  # above this a base is probably saturated, which would bias the fit
_RESPONSE_WINDOW = np.ones(round(2.0 / STEP_PERIOD), bool)  # 2 s of steps, within which any base responds
_STALL_MIN_COMMAND, _STALL_MAX_VELOCITY = 0.1, 0.02  # normalized
_SMOOTHING_WINDOW = 5  # steps
_MIN_MODEL_STEPS = 10  # in a segment that the learner can use, after the maximum delay
_TIME_TOLERANCE = 1e-4  # seconds

_MIN_COMMAND_CHANGE = 0.05  # normalized: smaller changes are ignored in open-loop detection
_OPEN_LOOP_TOLERANCE = 0.01  # the velocity error, as a fraction of the command change, that counts as an exact match
_OPEN_LOOP_MIN_CHANGES, _OPEN_LOOP_MIN_FRACTION = 5, 0.6  # the command changes needed, and the fraction that must match

_MIN_COMMAND_STD = 0.1  # normalized: with less variation, the correlation is not informative
_MIN_CORRELATION = 0.5  # between command and velocity, at the best delay


class Axis(StringEnum):
    """A component of a command, in column order. The values are STEP_DTYPE fields, and are stored in `source`."""

    SPEED = "speed"
    TURN = "turn"


class SegmentExtractor:
    """Filters tracks, and detects how the base and its odometry behave.

    Attributes:
        segments: arrays of STEP_DTYPE, oldest first.
        dropped_durations: seconds, by description of the reason.
        command_timeout: seconds without a command after which the base stops, or None if no gap follows a nonzero
            command.
        open_loop_axes: the axes on which the odometry only repeats the command.
        is_uncorrelated: whether the commands vary, but the motion does not follow them.
    """

    def __init__(self, tracks: list[Track], profile: Profile) -> None:
        self._profile, self._limits = profile, get_velocity_scales(profile)[:2]
        self.command_timeout = self._estimate_command_timeout(tracks)
        self.segments: list[Array] = []
        self.dropped_durations: dict[str, float] = defaultdict(float)
        for track in tracks:
            self._filter_track(track)
        self.open_loop_axes = {axis for index, axis in enumerate(Axis) if self._is_open_loop(tracks, index)}
        self.is_uncorrelated = bool(self.segments) and self._is_motion_uncorrelated()

    def _estimate_command_timeout(self, tracks: list[Track]) -> float | None:
        """The timeout with the least fit error. Some bases hold a command indefinitely, and others stop."""
        gaps = (np.diff(track.commands[:, 0])[track.commands[:-1, 1:].any(axis=1)] for track in tracks)
        if not any((durations > 2 * min(_COMMAND_TIMEOUTS)).any() for durations in gaps):
            return None

        def compute_fit_error(timeout: float) -> float:
            episodes = (make_episode(self._clip_commands(track.resample_steps(timeout)), "bag") for track in tracks)
            gram_matrices = sum(
                segment.gram_matrices for episode in episodes for segment in split_into_segments(episode, self._profile)
            )
            if not isinstance(gram_matrices, np.ndarray):
                return 0.0
            return float(LinearDelayModel.fit(gram_matrices).compute_error(gram_matrices))

        return min(_COMMAND_TIMEOUTS, key=compute_fit_error)

    def _clip_commands(self, steps: Array) -> Array:
        for axis, limit in zip(Axis, _MAX_NORMALIZED_COMMAND * self._limits, strict=True):
            steps[axis.value] = np.clip(steps[axis.value], -limit, limit)
        return steps

    def _filter_track(self, track: Track) -> None:
        steps = track.resample_steps(self.command_timeout or math.inf)
        if len(steps) < 2:
            return
        is_usable = np.ones(len(steps) - 1, bool)
        for reason, mask in self._find_unusable_steps(track, steps).items():
            self._record_dropped_steps(reason, (mask & is_usable).sum())
            is_usable &= ~mask
        min_duration = DELAYS[-1] + _MIN_MODEL_STEPS * get_model_time_step(self._profile)
        for start, end in np.flatnonzero(np.diff(is_usable, prepend=False, append=False)).reshape(-1, 2):
            if (end - start) * STEP_PERIOD < min_duration:
                self._record_dropped_steps(f"in segments shorter than {min_duration:.1f} s", int(end - start))
                continue
            segment = steps[start : end + 1].copy()
            segment["t"], segment["yaw"] = steps["t"][: len(segment)], wrap_angle(segment["yaw"])
            segment["speed"][-1] = segment["turn"][-1] = 0
            self.segments.append(segment)

    def _record_dropped_steps(self, reason: str, step_count: int) -> None:
        if step_count:
            self.dropped_durations[reason] += step_count * STEP_PERIOD

    def _find_unusable_steps(self, track: Track, steps: Array) -> dict[str, Array]:
        """For each reason to exclude a step, a mask (len(steps) - 1,) of the steps that it applies to."""
        commands, velocities = map(np.abs, self._normalize_steps(steps))
        t, command_times = steps["t"][:-1], np.append(-math.inf, track.commands[:, 0])
        command_indices = np.searchsorted(command_times, t + _TIME_TOLERANCE) - 1
        command_ages = t - command_times[command_indices]
        is_mismatch = (np.abs(velocities - commands) > _ABSOLUTE_TOLERANCE + _RELATIVE_TOLERANCE * commands).any(axis=1)
        inconsistent_indices = command_indices[(command_ages > _MAX_UNVERIFIED_COMMAND_AGE) & is_mismatch]
        is_stalled = (commands.max(axis=1) > _STALL_MIN_COMMAND) & (velocities.max(axis=1) < _STALL_MAX_VELOCITY)
        speed, turn = _MAX_NORMALIZED_COMMAND * self._limits
        limits_text = f"{_MAX_NORMALIZED_COMMAND} times the profile's limits ({speed:g} m/s or {turn:g} rad/s)"
        return {
            "before the first command": command_indices == 0,
            "of motion with no recorded command": (
                np.isin(command_indices, inconsistent_indices) & (command_ages > min(_COMMAND_TIMEOUTS))
            ),
            f"with commands over {limits_text}": commands.max(axis=1) > _MAX_NORMALIZED_COMMAND + 1e-3,
            "with zero commands": ~binary_dilation(commands.any(axis=1), _RESPONSE_WINDOW, iterations=2),
            "with nonzero commands and a constant odometry pose": binary_opening(is_stalled, _RESPONSE_WINDOW),
        }

    def _normalize_steps(self, steps: Array) -> tuple[Array, Array]:
        """The normalized commands and smoothed velocities, each (len(steps) - 1, 2)."""
        poses = np.column_stack([steps["t"], steps["x"], steps["y"], np.unwrap(steps["yaw"])])
        commands = np.column_stack([steps["speed"], steps["turn"]])[:-1]
        velocities = uniform_filter1d(_compute_velocities(poses), _SMOOTHING_WINDOW, axis=0)
        return commands / self._limits, velocities / self._limits

    def _is_open_loop(self, tracks: list[Track], axis_index: int) -> bool:
        """Whether most command changes appear in full in the next odometry message. No real base is that fast."""
        matches: list[bool] = []
        for poses, commands in (track for track in tracks if len(track.commands) > 1):
            t, command_times, values = poses[:, 0], commands[:, 0], commands[:, 1 + axis_index]
            changes = np.abs(np.diff(values))
            next_indices = np.searchsorted(t, command_times[1:] - _TIME_TOLERANCE)
            is_large = changes > _MIN_COMMAND_CHANGE * self._limits[axis_index]
            is_testable = is_large & (command_times[1:] > 0) & (next_indices < len(t) - 1)
            edges = np.append(command_times, max(command_times[-1], t[-1]))
            mean_values = resample_commands(edges, commands[:, 1:], t)[:, axis_index]
            indices = next_indices[is_testable]
            velocities = _compute_velocities(poses)[indices, axis_index]
            errors = np.abs(velocities - [values[1:][is_testable], mean_values[indices]])
            matches.extend(errors.min(axis=0) < _OPEN_LOOP_TOLERANCE * changes[is_testable])
        return len(matches) >= _OPEN_LOOP_MIN_CHANGES and bool(np.mean(matches) > _OPEN_LOOP_MIN_FRACTION)

    def _is_motion_uncorrelated(self) -> bool:
        """True for another robot's commands, or for those to an inactive controller."""
        commands, velocities = map(np.vstack, zip(*map(self._normalize_steps, self.segments), strict=True))
        axis_index = int(commands.std(axis=0).argmax())
        commands, velocities = (rows[:, axis_index] - rows[:, axis_index].mean() for rows in (commands, velocities))
        shifts = range(round(DELAYS[-1] / STEP_PERIOD) + 1)
        peak = max(abs(commands[: len(commands) - shift] @ velocities[shift:]) for shift in shifts)
        threshold = _MIN_CORRELATION * np.linalg.norm(commands) * np.linalg.norm(velocities)
        return bool(commands.std() > _MIN_COMMAND_STD and peak <= threshold)


def make_episode(steps: Array, source: str) -> Episode:
    return Episode(Mode.TEACH, Outcome.IMPORTED, None, steps, source)


def _compute_velocities(poses: Array) -> Array:
    """Speed and turn rate (n - 1, 2) between successive rows (n, 4) of t, x, y and unwrapped yaw."""
    dt, dx, dy, rotation = np.diff(poses, axis=0).T
    heading = poses[:-1, 3] + rotation / 2
    return np.column_stack([dx * np.cos(heading) + dy * np.sin(heading), rotation]) / dt[:, None]
