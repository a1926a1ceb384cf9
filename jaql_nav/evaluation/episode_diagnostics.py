"""Detect faulty episodes among a model's newest, and explain which episodes its learner does not use."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from jaql_nav.common.enums import LearnerName, Outcome, StringEnum
from jaql_nav.common.incremental import run_to_completion
from jaql_nav.learning.coverage import ActionCoverage
from jaql_nav.learning.episode_selection import ConsistencyFilter, select_segments, trim_segments
from jaql_nav.learning.hedger import select_episodes
from jaql_nav.learning.model_fitting import fit_segments
from jaql_nav.learning.transitions import TrajectorySegment, build_dataset, split_into_segments
from jaql_nav.profile import Profile
from jaql_nav.storage.episode import Episode, Origin
from jaql_nav.storage.episode_store import EpisodeStore

_WINDOW_DURATION = 2.0  # seconds
_MIN_MOVING_DISTANCE = 0.15  # metres in one window
_MAX_STATIONARY_DISTANCE = 0.03  # metres in one window


class UnusedReason(StringEnum):
    """Why a learner uses no part of an episode. The values appear in `jaql runs --json`."""

    SIMULATED_AFTER_REAL = "simulated_after_real"
    INCONSISTENT_SIMULATION = "inconsistent_simulation"
    OUTLIER = "outlier"
    NO_MOTION = "no_motion"
    NO_GOAL = "no_goal"
    OUTSIDE_WINDOW = "outside_window"


class EpisodeDiagnostics(NamedTuple):
    """The dictionaries are keyed by episode number, and omit the episodes to which they do not apply."""

    recommendation: str  # equal to `Jaql.recommendation`
    ignored: dict[int, float]  # the fraction of the episode that the `jaql` learner rejects
    fault_descriptions: dict[int, str]  # a description of the fault
    unused: dict[int, UnusedReason]


def diagnose_model(store: EpisodeStore) -> EpisodeDiagnostics:
    """As `diagnose_episodes`, with every unused episode of `store`."""
    training_numbers, first_real_number = store.list_training_numbers(), store.find_first_real_number()
    newest_first = ((number, store.load_episode(number)) for number in training_numbers)
    diagnostics, examined_numbers = _diagnose_window(newest_first, store.profile, store.learner_name)
    for summary in store.list_summaries():
        number = summary["number"]
        if summary["origin"] == Origin.SIMULATED and first_real_number is not None and number > first_real_number:
            diagnostics.ignored[number], diagnostics.unused[number] = 1.0, UnusedReason.SIMULATED_AFTER_REAL
        elif number not in examined_numbers:
            diagnostics.unused[number] = UnusedReason.OUTSIDE_WINDOW
    return diagnostics


def diagnose_episodes(
    newest_first: Iterable[tuple[int, Episode]], profile: Profile, learner: str
) -> EpisodeDiagnostics:
    """Check pairs of (number, episode), as far back as `jaql` learns from.

    `learner` affects `fault_descriptions` and `unused`.
    """
    return _diagnose_window(newest_first, profile, learner)[0]


def describe_simulation_effect(store: EpisodeStore) -> str | None:
    """One line on the effect of new simulated episodes, or None if the model has only simulated ones."""
    if store.find_first_real_number() is not None:
        return (
            "This model has real episodes, so new simulated episodes are stored but not learned from; "
            "to train in simulation, use a new model file."
        )
    origins = {summary["origin"] for summary in store.list_summaries()}
    if Origin.UNKNOWN in origins:
        return (
            "This model has episodes of unknown origin, which may be real, so new simulated episodes are learned "
            "from only if their response to commands agrees."
        )
    if Origin.REAL in origins:
        return "The real episodes of this model have no goal, so hedger learns only from the simulated episodes."
    return None


def _diagnose_window(
    newest_first: Iterable[tuple[int, Episode]], profile: Profile, learner: str
) -> tuple[EpisodeDiagnostics, set[int]]:
    """The diagnostics, and the numbers of the episodes that were read to fill the learner's window."""
    remaining_pairs = iter(newest_first)
    loaded_pairs: list[tuple[int, Episode]] = []

    def iterate_episodes() -> Iterator[Episode]:
        yield from (episode for _, episode in loaded_pairs)
        for pair in remaining_pairs:
            loaded_pairs.append(pair)
            yield pair[1]

    window = select_segments(iterate_episodes(), profile)
    dataset = build_dataset([segment for _, segment in window]) if window else None
    inlier_mask = np.zeros(0, bool) if dataset is None else dataset.inlier_mask
    indices = np.array([index for index, _ in window])
    simulated_mask = np.array([segment.is_simulated for _, segment in window], bool)
    is_simulation_rejected = not inlier_mask[simulated_mask].any()

    ignored, fault_descriptions, unused = {}, {}, {}
    consequence = "is ignored"
    if learner != LearnerName.JAQL:
        consequence = "is an outlier, but hedger learns from it until it is dropped"
    for index, (number, episode) in enumerate(loaded_pairs):
        episode_inliers = inlier_mask[indices == index]
        if not len(episode_inliers):
            has_motion = next(split_into_segments(episode, profile), None) is not None
            unused[number] = UnusedReason.OUTSIDE_WINDOW if has_motion else UnusedReason.NO_MOTION
            if has_motion:
                continue
        if not len(episode_inliers) and _detect_stall(episode):
            ignored[number] = 1.0
            fault_descriptions[number] = (
                f"Episode {number} {consequence}: motion was commanded, but the odometry did not change."
            )
        elif len(episode_inliers) and episode.is_simulated and is_simulation_rejected:
            ignored[number], unused[number] = 1.0, UnusedReason.INCONSISTENT_SIMULATION
        elif not episode_inliers.all():
            ignored[number], subject = float(1 - episode_inliers.mean()), f"Part of episode {number}"
            if not episode_inliers.any():
                unused[number], subject = UnusedReason.OUTLIER, f"Episode {number}"
            fault_descriptions[number] = (
                f"{subject} {consequence}: the response to commands differs from that in the other episodes."
            )
        elif _detect_wheel_slip(episode, profile):
            fault_descriptions[number] = (
                f"Episode {number} has wheel slip: the odometry changed, but the nearest cylinder did not move in the "
                "scan. The robot may have been lifted or stuck."
            )
        elif episode.outcome == Outcome.ODOMETRY_JUMP:
            fault_descriptions[number] = (
                f"Episode {number} ended when its odometry jumped. Only the earlier steps were stored."
            )

    if learner != LearnerName.JAQL:
        hedger_window, consistency_filter = select_episodes(iterate_episodes()), ConsistencyFilter(profile)
        unused = {
            number: UnusedReason.NO_GOAL if episode.goal is None else UnusedReason.OUTSIDE_WINDOW
            for number, episode in loaded_pairs
        }
        for index, episode in reversed(hedger_window):
            number = loaded_pairs[index][0]
            if consistency_filter.accept_episode(episode):
                del unused[number]
            else:
                unused[number] = UnusedReason.INCONSISTENT_SIMULATION
                fault_descriptions.pop(number, None)
    recommendation = _compute_recommendation([segment for _, segment in window], profile)
    diagnostics = EpisodeDiagnostics(recommendation, ignored, fault_descriptions, unused)
    return diagnostics, {number for number, _ in loaded_pairs}


def _compute_recommendation(newest_first: list[TrajectorySegment], profile: Profile) -> str:
    """Readiness depends only on the dynamics model, so no value function is solved."""
    if not newest_first:
        return ActionCoverage.from_dataset(None, profile).get_recommendation(is_ready=False)
    fitted = run_to_completion(fit_segments(trim_segments(newest_first), profile))
    return fitted.coverage.get_recommendation(fitted.is_ready)


def _detect_stall(episode: Episode) -> bool:
    """Whether the odometry stayed constant although motion was commanded for longer than one window."""
    commanded_duration = np.diff(episode.steps["t"]) @ episode.commands[:-1].any(axis=1)
    return bool(commanded_duration > _WINDOW_DURATION and np.ptp(episode.poses, axis=0).max() < _MIN_MOVING_DISTANCE)


def _detect_wheel_slip(episode: Episode, profile: Profile) -> bool:
    """Whether the nearest cylinder was stationary in the base frame while it moved in the odometry frame."""
    steps, window_size = episode.steps, max(1, round(_WINDOW_DURATION / episode.control_period))
    in_base_frame = steps["post_distance"] * np.exp(1j * steps["post_heading"])
    in_odometry_frame = steps["x"] + 1j * steps["y"] + in_base_frame * np.exp(1j * steps["yaw"])
    is_slipping = (
        (np.abs(in_base_frame[window_size:] - in_base_frame[:-window_size]) < _MAX_STATIONARY_DISTANCE)
        & (np.abs(in_odometry_frame[window_size:] - in_odometry_frame[:-window_size]) > _MIN_MOVING_DISTANCE)
        & (np.abs(in_base_frame[window_size:]) > profile.radius)
    )
    return bool(is_slipping.sum() > window_size / 2)
