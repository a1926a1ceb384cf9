"""Store episodes and learn from them, on the calling thread or in the background."""

import os
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from jaql_nav.common.enums import LearnerName, parse_enum
from jaql_nav.errors import ModelError
from jaql_nav.learning.hedger import Hedger
from jaql_nav.learning.jaql import Jaql
from jaql_nav.learning.learner import Learner
from jaql_nav.profile import Profile
from jaql_nav.storage.episode import Episode
from jaql_nav.storage.episode_store import EpisodeStore

_MAX_UNSAVED_MANUAL_COUNT = 10  # bounds the memory while the model is read-only


class ModelUpdater:
    """A queue of jobs that update a learner and its model file. Without a `store`, episodes are not kept.

    `poll` runs the jobs on a worker thread, and `wait` on the calling thread. While it `is_busy`, nothing else may
    use `learner` or `store`.

    Attributes:
        stored_count: the number of episodes in the store.
        error: why the latest write failed, or None. An unsaved episode is kept for `queue_retry` and `close`.
    """

    def __init__(self, learner: Learner, store: EpisodeStore | None = None) -> None:
        self.learner, self.store = learner, store
        self.stored_count = 0 if store is None else len(store)
        self.error: ModelError | None = None
        self._unsaved_episode: Episode | None = None
        self._unsaved_manual_driving: deque[Episode] = deque(maxlen=_MAX_UNSAVED_MANUAL_COUNT)
        self._latest_numbers: list[int] = []
        self._incomplete_write: Callable[[EpisodeStore], None] | None = None
        self._jobs: deque[Callable[[], None]] = deque()
        self._worker = ThreadPoolExecutor(max_workers=1)
        self._running_job: Future[None] | None = None

    @classmethod
    def open_model(
        cls,
        path: str | os.PathLike[str],
        profile: Profile,
        learner_name: str,
        lookahead: bool = True,
        robot: str | os.PathLike[str] | Profile | None = None,
    ) -> "ModelUpdater":
        """Open or create the model file at `path`, and fit a learner to its episodes.

        `robot` is the argument from which `profile` was loaded, which names the robot.
        """
        name = parse_enum(LearnerName, "learner", learner_name)
        learner = Jaql(profile, lookahead) if name == LearnerName.JAQL else Hedger(profile)
        store = EpisodeStore.open_for_robot(path, profile, name, robot)
        learner.fit_episodes(store.iterate_training_episodes())
        return cls(learner, store)

    @property
    def is_busy(self) -> bool:
        return self._running_job is not None or bool(self._jobs)

    def require_writable(self) -> None:
        """Raise a ModelError if the model is read-only. It may be called while the updater is busy."""
        if self.store is not None:
            self.store.require_writable()

    def queue_job(self, job: Callable[[], None]) -> None:
        """Run `job` after those already queued, with exclusive access to the learner."""
        self._jobs.append(job)

    def queue_save(self, episode: Episode) -> None:
        """Store `episode` and learn from it. No other episode may be unsaved."""
        self._unsaved_episode, self._latest_numbers = episode, []
        self._queue_write(self._save)

    def queue_manual_driving(self, episode: Episode) -> None:
        """Store and learn from driving between episodes. A failed write blocks nothing, and is retried later."""
        self.queue_job(partial(self._save_manual_driving, episode))

    def queue_retry(self) -> None:
        """Repeat the latest write, if it failed or was interrupted."""
        if self._incomplete_write is not None and (self.error or not self.is_busy):
            self.queue_job(self._retry_write)

    def queue_delete_latest(self) -> None:
        """Remove the episode of the latest `queue_save`, and none that another process has stored since."""
        self._queue_write(self._delete_latest)

    def poll(self) -> None:
        """Collect a finished job, and start the next on the worker thread. It never blocks."""
        if self._running_job is not None and self._running_job.done():
            self._join_running_job()
        if self._running_job is None and self._jobs:
            self._running_job = self._worker.submit(self._jobs.popleft())

    def wait(self) -> None:
        """Complete every job. Raises the ModelError of a write that failed."""
        self._join_running_job()
        while self._jobs:
            self._jobs.popleft()()
        if self.error:
            raise self.error

    def close(self) -> None:
        """Complete every job, retry a failed write, and close the store."""
        try:
            self._worker.shutdown()
            with suppress(ModelError):
                self.wait()
            self.queue_retry()
            self.queue_job(self._save_manual_driving)
            self.wait()
        finally:
            if self.store is not None:
                self.store.close()

    def _join_running_job(self) -> None:
        job, self._running_job = self._running_job, None
        if job is not None:
            job.result()

    def _queue_write(self, write: Callable[[EpisodeStore], None]) -> None:
        if self.store is not None:
            self.queue_job(partial(self._run_write, write, self.store))

    def _retry_write(self) -> None:
        if self._incomplete_write is not None and self.store is not None:  # an earlier job may have completed it
            self._run_write(self._incomplete_write, self.store)

    def _run_write(self, write: Callable[[EpisodeStore], None], store: EpisodeStore) -> None:
        self._incomplete_write = write
        try:
            write(store)
            self.error = self._incomplete_write = None
        except ModelError as error:
            self.error = error

    def _save(self, store: EpisodeStore) -> None:
        if (episode := self._unsaved_episode) is not None:
            self._latest_numbers, self._unsaved_episode = store.add_episodes(episode), None
            self._learn(store, episode)

    def _save_manual_driving(self, *episodes: Episode) -> None:
        self._unsaved_manual_driving.extend(episodes)
        with suppress(ModelError):
            while self.store is not None and self._unsaved_manual_driving:
                self.store.add_episodes(self._unsaved_manual_driving[0])
                self._learn(self.store, self._unsaved_manual_driving.popleft())

    def _learn(self, store: EpisodeStore, episode: Episode) -> None:
        if not episode.is_simulated or store.find_first_real_number() is None:
            self.learner.add_episode(episode)
        self.stored_count = len(store)

    def _delete_latest(self, store: EpisodeStore) -> None:
        self._unsaved_episode = None
        if self._latest_numbers:
            store.delete_episodes(self._latest_numbers)
            self._latest_numbers, self.stored_count = [], len(store)
            self.learner.fit_episodes(store.iterate_training_episodes())
