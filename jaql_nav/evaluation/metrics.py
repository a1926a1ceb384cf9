"""Metrics of simulated episodes, from ground truth that the learner never observes."""

import math
from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import Any, NamedTuple

from jaql_nav.common.enums import Outcome
from jaql_nav.sim.episode import EpisodeResult

_BARN_SPEED = 2.0  # m/s
_BARN_TIMEOUT = 100.0  # seconds


class Metrics(NamedTuple):
    episode_count: int
    success_rate: float  # the fraction that reached the goal with no contact
    contact_rate: float
    mean_duration: float | None  # seconds, over the successful episodes
    outcome_counts: dict[Outcome, int]  # most common first
    pedestrian_collision_count: int  # contacts at which the robot was moving toward a pedestrian
    barn_score: float | None  # None unless every scene has a reference length

    @classmethod
    def from_results(cls, results: Sequence[EpisodeResult]) -> "Metrics":
        outcomes = Counter(result.outcome for result in results)
        durations = [result.duration for result in results if result.outcome == Outcome.GOAL]
        contacts = [contact for result in results for contact in result.contacts]
        barn_score = fmean(map(_compute_barn_score, results))
        return cls(
            episode_count=len(results),
            success_rate=outcomes[Outcome.GOAL] / len(results),
            contact_rate=outcomes[Outcome.COLLISION] / len(results),
            mean_duration=fmean(durations) if durations else None,
            outcome_counts=dict(outcomes.most_common()),
            pedestrian_collision_count=sum(contact.is_pedestrian and contact.is_approaching for contact in contacts),
            barn_score=None if math.isnan(barn_score) else barn_score,
        )

    def to_dict(self) -> dict[str, Any]:
        """With the documented JSON keys."""
        return {
            "runs": self.episode_count,
            "goal": self.success_rate,
            "contact": self.contact_rate,
            "seconds": self.mean_duration,
            "outcomes": self.outcome_counts,
            "drove_into_walkers": self.pedestrian_collision_count,
            "barn_score": self.barn_score,
        }

    def __str__(self) -> str:
        text = f"{self.outcome_counts.get(Outcome.GOAL, 0)} of {self.episode_count} reached the goal"
        if self.mean_duration is not None:
            text += f", in {self.mean_duration:.1f} s on average"
        failures = [f"{count} {outcome}" for outcome, count in self.outcome_counts.items() if outcome != Outcome.GOAL]
        return f"{text}; {', '.join(failures)}" if failures else text


def _compute_barn_score(result: EpisodeResult) -> float:
    """The formula of the 2024 BARN challenge, whose maximum is 0.5."""
    if result.scene.reference_length is None:
        return math.nan
    optimal_duration = result.scene.reference_length / _BARN_SPEED
    is_success = result.outcome == Outcome.GOAL and result.duration < _BARN_TIMEOUT
    return is_success * optimal_duration / min(max(result.duration, 2 * optimal_duration), 8 * optimal_duration)
