"""Convert a bag to episodes, with a summary of what was used and what was dropped.

An episode's `source` is a stored format: `PATH[ (AXES not measured)] [FINGERPRINT]`, where AXES is `speed`, `turn` or
`speed and turn`. Existing models contain it, so it must not change. Only `format_source` writes it, and only
`parse_source` parses it.
"""

import math
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from jaql_nav.bags.segments import Axis, SegmentExtractor, make_episode
from jaql_nav.bags.synchronized_log import SynchronizedLog
from jaql_nav.bags.topics import (
    COMMAND_SPEC,
    ODOMETRY_SPEC,
    AmbiguityResolver,
    NoDrivingError,
    raise_ambiguous_topic,
    select_topic,
)
from jaql_nav.errors import BagError
from jaql_nav.learning.transitions import split_into_segments
from jaql_nav.profile import Profile

if TYPE_CHECKING:
    from jaql_nav.bags.reader import Bag

_SOURCE_SUFFIX = re.compile(r"(?: \((speed|turn|speed and turn) not measured\))? \[(\w*)\]\Z")
_MIN_REPORTED_DRIFT, _MIN_REPORTED_OFFSET = 0.1, 0.02  # seconds, of the stamps relative to the recorder's clock
_LIMIT_TOLERANCE = 1e-3  # m/s or rad/s


class ParsedSource(NamedTuple):
    open_loop_axes: set[Axis]
    fingerprint: str | None  # None for an episode that was not imported


def format_source(path: Path, open_loop_axes: Collection[Axis], fingerprint: str) -> str:
    name = str(path).encode(errors="backslashreplace").decode()  # a file name need not be valid UTF-8
    axes = " and ".join(axis for axis in Axis if axis in open_loop_axes)
    return f"{name} ({axes} not measured) [{fingerprint}]" if axes else f"{name} [{fingerprint}]"


def parse_source(source: str) -> ParsedSource:
    if (match := _SOURCE_SUFFIX.search(source)) is None:
        return ParsedSource(set(), None)
    axes, fingerprint = match.groups()
    return ParsedSource(set(map(Axis, axes.split(" and "))) if axes else set(), fingerprint)


def parse_open_loop_axes(source: str) -> set[Axis]:
    """The axes on which the odometry of an episode with this `source` only repeats the command."""
    return parse_source(source).open_loop_axes


class BagImport:
    """The `episodes` of a bag, oldest first, and their `source`. Raises BagError if there are none."""

    def __init__(
        self,
        bag: "Bag",
        path: Path,
        profile: Profile,
        odometry_topic: str | None = None,
        command_topic: str | None = None,
        resolve_ambiguity: AmbiguityResolver = raise_ambiguous_topic,
    ) -> None:
        if not bag.odometry and not bag.commands:
            raise NoDrivingError(
                f"it has no commands ({COMMAND_SPEC.type_names}) and no odometry ({ODOMETRY_SPEC.type_names})"
            )
        odometry_topic = select_topic(ODOMETRY_SPEC, bag.odometry, odometry_topic, command_topic, resolve_ambiguity)
        command_topic = select_topic(COMMAND_SPEC, bag.commands, command_topic, odometry_topic, resolve_ambiguity)
        self.odometry_topic, self.command_topic = odometry_topic, command_topic
        self._bag, self._profile = bag, profile
        self._log = SynchronizedLog(bag.odometry[odometry_topic], bag.commands[command_topic], profile)
        self._extractor = SegmentExtractor(self._log.tracks, profile)

        self.open_loop_axes = self._extractor.open_loop_axes
        self.source = format_source(path, self.open_loop_axes, bag.fingerprint)
        self.episodes = [make_episode(steps, self.source) for steps in self._extractor.segments]
        if not any(next(split_into_segments(episode, profile), None) for episode in self.episodes):
            reasons = ". ".join(self._format_dropped_data()) or "The robot's velocity is near zero"
            raise NoDrivingError(f"{command_topic} and {odometry_topic} hold no driving to learn from. {reasons}")
        if self._extractor.is_uncorrelated:
            raise BagError(
                f"the motion on {odometry_topic} does not follow the commands on {command_topic}: "
                f"choose other topics with {ODOMETRY_SPEC.option} and {COMMAND_SPEC.option}"
            )

    def format_summary(self) -> Iterator[str]:
        """Lines for the user."""
        duration = sum(episode.steps["t"][-1] for episode in self.episodes)
        yield f"Used {duration:.1f} s of driving, as {_format_count(len(self.episodes), 'episode')}"
        yield from self._format_topics()
        yield from self._format_clock_correction()
        timeout = self._extractor.command_timeout
        if timeout == math.inf:
            yield "The commands have gaps, through which the base holds the last one"
        elif timeout:
            yield f"The commands have gaps, in which the base stops after about {timeout:g} s"
        if self.open_loop_axes:
            axes = " and ".join(sorted(self.open_loop_axes))
            yield f"The odometry only repeats the command for {axes}, so that part of the response is not measured"
        commands = np.vstack([episode.commands for episode in self.episodes])
        limits = np.array([self._profile.speed_limit, self._profile.max_turn_rate]) + _LIMIT_TOLERANCE
        if fraction := (np.abs(commands) > limits).any(axis=1).mean():
            yield (
                f"Kept commands beyond the profile's limits ({fraction:.0%} of the time); the learner stays within them"
            )
        yield from self._format_dropped_data()

    def _format_topics(self) -> Iterator[str]:
        bag = self._bag
        rate = 1 / np.median(np.concatenate([np.diff(track.poses[:, 0]) for track in self._log.tracks]))
        odometry_count = _format_count(len(bag.odometry[self.odometry_topic]), "message")
        yield f"Commands: {self.command_topic}, {_format_count(len(bag.commands[self.command_topic]), 'message')}"
        yield f"Odometry: the poses on {self.odometry_topic}, {odometry_count} at {rate:.3g} Hz"
        if unused_topics := sorted({*bag.odometry, *bag.commands} - {self.odometry_topic, self.command_topic}):
            yield f"Ignored {', '.join(unused_topics)}; select with {ODOMETRY_SPEC.option} and {COMMAND_SPEC.option}"
        if bag.skipped_topic_count:
            yield f"Skipped {_format_count(bag.skipped_topic_count, 'topic')} of other types"

    def _format_clock_correction(self) -> Iterator[str]:
        if self._log.clock_offset_range is None:
            yield "The odometry's stamps do not advance, so its arrival times were used"
            return
        low, high = self._log.clock_offset_range
        if high - low > _MIN_REPORTED_DRIFT:
            yield f"Corrected a changing offset from the recorder's clock, of {low:+.2f} to {high:+.2f} s"
        elif abs(offset := (low + high) / 2) > _MIN_REPORTED_OFFSET:
            direction = "ahead of" if offset > 0 else "behind"
            yield f"Corrected stamps that are {abs(offset):.2f} s {direction} the recorder's clock"

    def _format_dropped_data(self) -> Iterator[str]:
        if self._bag.missing_files:
            yield f"Missing {', '.join(self._bag.missing_files)}, which metadata.yaml lists"
        for reason, count in self._log.dropped_message_counts.items():
            yield f"Dropped {_format_count(count, 'message')} {reason}"
        for reason, count in self._log.discontinuity_counts.items():
            yield f"Split the odometry {_format_count(count, 'time')} at {reason}"
        for reason, duration in sorted(self._extractor.dropped_durations.items(), key=lambda item: -item[1]):
            yield f"Dropped {duration:.1f} s {reason}"


def _format_count(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
