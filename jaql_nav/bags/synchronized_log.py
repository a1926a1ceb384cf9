"""Convert a bag's odometry and commands to one clock, and split them into continuous tracks.

Odometry is timed by its stamps, because arrival times have jitter. Commands have only arrival times, so each is
shifted to the odometry's clock by the offset between the two clocks at that time. This handles a constant offset,
drift, a clock that is set during the recording, and a simulation that does not run in real time.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter

from jaql_nav.common.geometry import Array, wrap_angle
from jaql_nav.learning.transitions import resample_commands
from jaql_nav.profile import Profile
from jaql_nav.storage.episode import STEP_DTYPE

STEP_PERIOD = 0.05  # seconds between the steps of an imported episode

_MAX_ODOMETRY_GAP = 0.6  # seconds: across a longer gap the motion is unknown
_OFFSET_WINDOW = 41  # messages: the median over this many rejects a burst of delayed messages
_OFFSET_PERCENTILES = (5, 95)
_MAX_COMMAND = 1e3  # m/s or rad/s: commands are clipped to this, so that cumulative sums keep their precision
_MAX_ODOMETRY_VALUE = 1e12  # metres or seconds: a larger value is invalid
_MESSAGES_PER_STAMP_LIMIT = 10  # at this mean number of messages per distinct stamp, the stamps are unusable

# Another controller may drive the base faster than the profile's limits, so a jump must far exceed them.
_JUMP_DISTANCE, _JUMP_SPEED_FACTOR = 0.03, 3  # metres, plus this multiple of the distance at the speed limit
_JUMP_ANGLE, _JUMP_TURN_FACTOR = 0.1, 4  # radians, plus this multiple of the angle at the turn rate limit


class Track(NamedTuple):
    """Continuous odometry and its commands. Times are in seconds from the first pose."""

    poses: Array  # (n, 4): t, x, y and unwrapped yaw, in the odometry frame
    commands: Array  # (m, 3): t, speed and turn rate, starting with the last command before the first pose

    def resample_steps(self, command_timeout: float) -> Array:
        """Steps of STEP_DTYPE, with the mean command on a base that stops `command_timeout` after each command."""
        steps = np.zeros(int(self.poses[-1, 0] / STEP_PERIOD + 1e-3) + 1, STEP_DTYPE)
        t = steps["t"] = STEP_PERIOD * np.arange(len(steps))
        for column, name in enumerate(("x", "y", "yaw"), 1):
            steps[name] = np.interp(t, self.poses[:, 0], self.poses[:, column])
        if len(self.commands):
            start_times = self.commands[:, 0]
            next_times = np.append(start_times[1:], max(start_times[-1], t[-1]))
            end_times = np.minimum(start_times + command_timeout, next_times)
            edges = np.append(np.column_stack([start_times, end_times]), next_times[-1])
            # Each command is followed by a zero command, which lasts from its timeout to the next command.
            commands = np.column_stack([self.commands[:, 1:], np.zeros((len(start_times), 2))]).reshape(-1, 2)
            steps["speed"][:-1], steps["turn"][:-1] = resample_commands(edges, commands, t).round(6).T
        return steps


class SynchronizedLog:
    """Built from one odometry table and one command table of a `Bag`.

    Attributes:
        tracks: oldest first.
        clock_offset_range: (2,) the low and high percentiles of stamp minus arrival time, in seconds, or None if the
            stamps are unusable.
        dropped_message_counts: by description of the reason.
        discontinuity_counts: how often the odometry was split, by description of the reason.
    """

    def __init__(self, odometry: Array, commands: Array, profile: Profile) -> None:
        self._profile = profile
        self.dropped_message_counts: Counter[str] = Counter()
        odometry = self._drop_rows(
            odometry, ~(np.abs(odometry) < _MAX_ODOMETRY_VALUE).all(axis=1), "with no valid pose"
        )
        commands = self._drop_rows(commands, ~np.isfinite(commands).all(axis=1), "with no valid command")
        commands[:, 1:] = np.clip(commands[:, 1:], -_MAX_COMMAND, _MAX_COMMAND)

        has_stamps = _MESSAGES_PER_STAMP_LIMIT * len(np.unique(odometry[:, 1])) > len(odometry) > 0
        if not has_stamps:
            odometry[:, 1] = odometry[:, 0]
        odometry = self._drop_rows(odometry, np.diff(odometry[:, 1], prepend=np.nan) == 0, "with a repeated stamp")
        odometry = self._drop_rows(odometry, self._find_spikes(odometry), "with a spike in the pose or stamp")

        masks = self._find_discontinuities(odometry[:-1], odometry[1:])
        self.discontinuity_counts = {reason: int(mask.sum()) for reason, mask in masks.items() if mask.any()}
        sections = [rows for rows in np.split(odometry, np.flatnonzero(sum(masks.values())) + 1) if len(rows) > 1]
        offsets = [median_filter(rows[:, 1] - rows[:, 0], _OFFSET_WINDOW, mode="nearest") for rows in sections]
        self.tracks = [_build_track(rows, offset, commands) for rows, offset in zip(sections, offsets, strict=True)]
        self.clock_offset_range = (
            np.percentile(np.concatenate(offsets), _OFFSET_PERCENTILES) if has_stamps and sections else None
        )

    def _drop_rows(self, rows: Array, is_dropped: Array, reason: str) -> Array:
        self.dropped_message_counts += Counter({reason: int(is_dropped.sum())})
        return rows[~is_dropped]

    def _find_discontinuities(self, previous: Array, current: Array) -> dict[str, Array]:
        """For each reason, a mask (n,) of the odometry rows in `current` that cannot follow those in `previous`."""
        _, dt, dx, dy, rotation = (current - previous).T
        is_jump = np.hypot(dx, dy) > _JUMP_DISTANCE + _JUMP_SPEED_FACTOR * self._profile.speed_limit * dt
        is_jump |= np.abs(wrap_angle(rotation)) > _JUMP_ANGLE + _JUMP_TURN_FACTOR * self._profile.max_turn_rate * dt
        return {
            f"a gap of over {_MAX_ODOMETRY_GAP} s": dt > _MAX_ODOMETRY_GAP,
            "a backward clock jump": dt <= 0,
            "a pose jump beyond the profile's limits": is_jump & (dt > 0) & (dt <= _MAX_ODOMETRY_GAP),
        }

    def _find_spikes(self, odometry: Array) -> Array:
        """A mask (n,) of the rows that are discontinuous with both neighbours, where those are continuous."""

        def is_discontinuous(previous: Array, current: Array) -> Array:
            return np.any(list(self._find_discontinuities(previous, current).values()), axis=0)

        is_spike = np.zeros(len(odometry), bool)
        is_split = is_discontinuous(odometry[:-1], odometry[1:])
        is_out_of_order = np.diff(odometry[:, 1])[:-1] < 0  # such a row is continuous with the next one
        is_spike[1:-1] = (
            is_split[:-1] & (is_split[1:] | is_out_of_order) & ~is_discontinuous(odometry[:-2], odometry[2:])
        )
        return is_spike


def _build_track(odometry: Array, clock_offsets: Array, commands: Array) -> Track:
    arrival_times, stamps, x, y, yaw = odometry.T
    first, last = np.searchsorted(commands[:, 0], arrival_times[[0, -1]], side="right")
    commands = commands[max(first - 1, 0) : last].copy()
    command_stamps = commands[:, 0] + np.interp(commands[:, 0], arrival_times, clock_offsets)
    commands[:, 0] = np.maximum.accumulate(command_stamps) - stamps[0]
    return Track(np.column_stack([stamps - stamps[0], x, y, np.unwrap(yaw)]), commands)
