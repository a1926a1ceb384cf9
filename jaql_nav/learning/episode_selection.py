"""Select the data that a learner uses, so that simulated episodes never displace the others.

A reference episode is one whose origin is real or unknown.
"""

from collections import deque
from collections.abc import Callable, Iterable
from itertools import count, islice
from typing import TypeVar

import numpy as np

from jaql_nav.common.geometry import Array
from jaql_nav.learning.transitions import MAX_SEGMENTS, TrajectorySegment, is_consistent, split_into_segments
from jaql_nav.profile import Profile
from jaql_nav.storage.episode import Episode

T = TypeVar("T")

_MAX_MANUAL_SEGMENTS = 10  # so that slow repositioning cannot evict what episodes have taught


def select_window(
    newest_first: Iterable[Episode], split_episode: Callable[[Episode], Iterable[T]], window_size: int
) -> list[tuple[int, T]]:
    """The newest `window_size` items that `split_episode` yields, newest first, each with its episode's index.

    Items of simulated episodes get only the capacity that those of reference episodes do not need.
    """
    reference_items: list[tuple[int, T]] = []
    simulated_items: list[tuple[int, T]] = []
    for index, episode in enumerate(newest_first):
        items = simulated_items if episode.is_simulated else reference_items
        items += [(index, item) for item in islice(split_episode(episode), window_size - len(items))]
        if len(reference_items) == window_size:
            break
    return sorted((reference_items + simulated_items)[:window_size], key=lambda pair: pair[0])


def select_segments(newest_first: Iterable[Episode], profile: Profile) -> list[tuple[int, TrajectorySegment]]:
    """The window of the `jaql` learner."""
    is_admitted = _make_manual_filter()
    return select_window(
        newest_first, lambda episode: filter(is_admitted, split_into_segments(episode, profile)), MAX_SEGMENTS
    )


def trim_segments(newest_first: Iterable[TrajectorySegment]) -> list[TrajectorySegment]:
    """The same window from a list of segments. The sort is stable, and evicts simulated segments first."""
    return sorted(filter(_make_manual_filter(), newest_first), key=lambda segment: segment.is_simulated)[:MAX_SEGMENTS]


def _make_manual_filter() -> Callable[[TrajectorySegment], bool]:
    """Admits the first `_MAX_MANUAL_SEGMENTS` manual segments, and any later one with a new motion type."""
    manual_indices, motion_types = count(), set[str]()

    def is_admitted(segment: TrajectorySegment) -> bool:
        if not segment.is_manual:
            return True
        has_new_motion_type = not segment.motion_types <= motion_types
        motion_types.update(segment.motion_types)
        return next(manual_indices) < _MAX_MANUAL_SEGMENTS or has_new_motion_type

    return is_admitted


class ConsistencyFilter:
    """Rejects a simulated episode whose dynamics differ from those of the reference episodes before it."""

    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self._reference_episodes: deque[Episode] = deque(maxlen=MAX_SEGMENTS)
        self._reference_matrices: list[Array] | None = None  # computed when first needed

    def accept_episode(self, episode: Episode) -> bool:
        """Whether to learn from `episode`. Call it with every episode, oldest first."""
        if not episode.is_simulated:
            self._reference_episodes.append(episode)
            self._reference_matrices = None
            return True
        if self._reference_matrices is None:
            segments = select_segments(reversed(self._reference_episodes), self._profile)
            self._reference_matrices = [segment.gram_matrices for _, segment in segments]
        if not self._reference_matrices:
            return True
        gram_matrices = [segment.gram_matrices for segment in split_into_segments(episode, self._profile)]
        return bool(gram_matrices) and is_consistent(
            np.sum(self._reference_matrices, axis=0), np.sum(gram_matrices, axis=0)
        )
