"""The training schedule for any simulator: teach, then practise, and evaluate the greedy policy at intervals."""

from jaql_nav.common.enums import Mode
from jaql_nav.sim.episode import EpisodeSpec
from jaql_nav.storage.episode_store import EpisodeStore

EVALUATION_INTERVAL = 5  # training episodes

_TRAINING, _VALIDATION, _TEST = range(3)  # disjoint streams of scenes


def build_training_schedule(
    teach_count: int, practise_count: int, validation_count: int = 10, seed: int = 0, trained_count: int = 0
) -> list[EpisodeSpec]:
    """The episodes in order, for a model that already has `trained_count` episodes.

    Every training episode has a new scene, also in resumed training. After every fifth episode of a phase, and at its
    end, the policy is evaluated on the same `validation_count` scenes, which are never trained on.
    """
    schedule = []
    for mode, count in ((Mode.TEACH, teach_count), (Mode.PRACTISE, practise_count)):
        for number in range(1, count + 1):
            trained_count += 1
            schedule.append(EpisodeSpec(mode, (seed, _TRAINING, trained_count), trained_count))
            if number % EVALUATION_INTERVAL == 0 or number == count:
                schedule += _build_batch(validation_count, seed, _VALIDATION, trained_count)
    return schedule


def build_evaluation_schedule(episode_count: int, seed: int = 0) -> list[EpisodeSpec]:
    """Episodes on scenes that neither training nor validation uses."""
    return _build_batch(episode_count, seed, _TEST, trained_count=0)


def get_last_episode_number(store: EpisodeStore) -> int:
    """The number of the newest episode. Unlike a count, it does not decrease when an older episode is deleted."""
    return max((summary["number"] for summary in store.list_summaries()), default=0)


def _build_batch(count: int, seed: int, stream: int, trained_count: int) -> list[EpisodeSpec]:
    return [EpisodeSpec(Mode.DRIVE, (seed, stream, index), trained_count, index == count - 1) for index in range(count)]
