"""The agents' common interface. Each has a `Pipeline`, so all share perception, safety and episode termination."""

from contextlib import AbstractContextManager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from bench.instrumentation import PipelineWrapper, TimedLearner
from jaql_nav.common.enums import LearnerName, Mode, Outcome
from jaql_nav.control.episode import EpisodeStateMachine
from jaql_nav.control.joystick import compute_episode_command
from jaql_nav.control.model_updater import ModelUpdater
from jaql_nav.control.pipeline import Pipeline
from jaql_nav.evaluation.schedule import build_training_schedule
from jaql_nav.learning.hedger import Hedger
from jaql_nav.learning.jaql import Jaql
from jaql_nav.learning.learner import Learner, PolicyOutput
from jaql_nav.learning.value_functions import fit_local_models
from jaql_nav.mapping.obstacles import ObstacleExtractor
from jaql_nav.perception.pose_buffer import PoseBuffer
from jaql_nav.safety.collision_monitor import CollisionMonitor
from jaql_nav.sim.play import play
from jaql_nav.storage.episode_store import EpisodeStore

TEACH_COUNT = 2  # episodes that `jaql` and behaviour cloning are taught


class BenchmarkAgent(AbstractContextManager):
    """A learner in a pipeline, in one `Case`.

    Attributes:
        decision_timer: times each call of the learner's `select_action`.
    """

    def __init__(self, case, seed, learner, store=None, detects_cylinders=True, is_guarded=True):
        self.case, self.profile, self.seed = case, case.profile, seed
        self._trained_count = 0
        poses, timed_learner = PoseBuffer(self.profile), TimedLearner(learner)
        self.decision_timer = timed_learner.timer
        self.pipeline = Pipeline(
            poses,
            ObstacleExtractor(poses, detects_cylinders),
            EpisodeStateMachine(self.profile, poses, ModelUpdater(timed_learner, store), seed),
            CollisionMonitor(self.profile, poses) if is_guarded else None,
        )

    def train_incrementally(self):
        """An endless iterator. Each iteration trains further, and yields the seconds of driving that it took."""
        raise NotImplementedError

    def train_for_evaluation(self):
        """The fixed training that precedes an evaluation. The default is none."""

    def run_training_episode(self, mode, wrapper=None):
        """The next episode's scene and teacher are the same for every agent. `wrapper` wraps `self.pipeline`."""
        (spec,) = build_training_schedule(1, 0, validation_count=0, seed=self.seed, trained_count=self._trained_count)
        self._trained_count += 1
        return play(
            wrapper or self.pipeline,
            spec._replace(mode=mode),
            self.case.task,
            None if mode == Mode.TEACH else self.case.damaged_dynamics,
            max_stick_deflection=self.case.max_stick_deflection,
        )

    def run_evaluation_episode(self, spec, wrapper=None):
        return play(wrapper or self.pipeline, spec, self.case.task, self.case.damaged_dynamics)

    def close(self):
        self.pipeline.close()

    def __exit__(self, *_):
        self.close()


class JaqlAgent(BenchmarkAgent):
    """One of this package's learners, with the components of `Navigator` and a temporary model file."""

    def __init__(self, case, seed, learner_name=LearnerName.JAQL, lookahead=True, skips_practice=False):
        fit_local_models.cache_clear()  # so that the CPU time is that of a new process
        learner_name, profile = LearnerName(learner_name), case.profile
        learner = Jaql(profile, lookahead) if learner_name == LearnerName.JAQL else Hedger(profile)
        self._model_directory = TemporaryDirectory()
        store = EpisodeStore.open_for_robot(Path(self._model_directory.name, "model.jaql"), profile, learner_name)
        learner.fit_episodes(store.iterate_newest_first())
        super().__init__(case, seed, learner, store)
        self._practise_count = 0 if skips_practice else case.practise_count

    def train_incrementally(self):
        for index in count():
            yield self.run_training_episode(Mode.TEACH if index < TEACH_COUNT else Mode.PRACTISE).duration

    def train_for_evaluation(self):
        for mode in [Mode.TEACH] * TEACH_COUNT + [Mode.PRACTISE] * self._practise_count:
            self.run_training_episode(mode)

    def run_truncated_teach_episode(self, max_duration):
        """Teach the next episode, and stop it after `max_duration` seconds."""
        return self.run_training_episode(Mode.TEACH, _TimeLimit(self.pipeline, max_duration))

    def close(self):
        super().close()
        self._model_directory.cleanup()


class BaselineAgent(BenchmarkAgent, Learner):
    """Another method, which is the learner of its own pipeline. A subclass implements `select_turn`."""

    # Each setting's candidate values for tuning, with the default first. The keys are those of tuned.json.
    SEARCH_SPACE = {}

    def __init__(self, case, seed, **settings):
        self.settings = self.get_default_settings() | settings
        # No baseline uses cylinders, so their detection must not count toward its CPU time.
        super().__init__(case, seed, self, detects_cylinders=False, is_guarded=self.settings.get("guarded", True))

    @classmethod
    def get_default_settings(cls):
        return {name: values[0] for name, values in cls.SEARCH_SPACE.items()}

    def select_turn(self, observation):
        """The turn rate as a fraction of its limit. Called every `hold` control periods, and while blocked."""
        raise NotImplementedError

    def start_episode(self, exploration_rng):
        self._step_indices = count()

    def select_action(self, observation):
        if next(self._step_indices) % self.settings.get("hold", 1) == 0 or observation.is_blocked:
            self._turn = float(self.select_turn(observation))
        return PolicyOutput(compute_episode_command(self.profile, (1.0, self._turn)))

    def record_demonstration(self):
        """Teach the next episode. Returns its n observations, the teacher's turns (n,), and its result."""
        recorder = _DemonstrationRecorder(self.pipeline)
        result = self.run_training_episode(Mode.TEACH, recorder)
        return recorder.observations, np.array(recorder.turns), result


class _TimeLimit(PipelineWrapper):
    def __init__(self, pipeline, max_duration):
        super().__init__(pipeline)
        self._max_duration = max_duration

    def step(self, t, *inputs):
        if t >= self._max_duration:
            self.pipeline.episode.stop(Outcome.STOPPED)
        return super().step(t, *inputs)


class _DemonstrationRecorder(PipelineWrapper):
    def __init__(self, pipeline):
        super().__init__(pipeline)
        self.observations, self.turns = [], []

    def step(self, t, pose, scan, stick=None, bumped=False):
        step = super().step(t, pose, scan, stick, bumped)
        self.observations.append(self.pipeline.episode.build_observation(self.pipeline.obstacles))
        self.turns.append(stick[1])
        return step
