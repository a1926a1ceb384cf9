"""Wrappers that observe a pipeline or a learner through its public interface."""

from time import process_time

from jaql_nav.learning.learner import Learner


class CpuTimer:
    """Records the CPU time of each call, in `durations_ms`."""

    def __init__(self):
        self.durations_ms = []

    def measure_call(self, function, *arguments):
        start_time = process_time()
        result = function(*arguments)
        self.durations_ms.append(1000 * (process_time() - start_time))
        return result


class PipelineWrapper:
    """Delegates the part of `Pipeline` that `play` uses."""

    def __init__(self, pipeline):
        self.pipeline, self.profile = pipeline, pipeline.profile

    def begin(self, mode, goal):
        self.pipeline.begin(mode, goal)

    def step(self, t, pose, scan, stick=None, bumped=False):
        return self.pipeline.step(t, pose, scan, stick, bumped)

    def end(self):
        return self.pipeline.end()


class TimedPipeline(PipelineWrapper):
    """Times `step`, from scan to command, and `end`, which stores the episode and learns from it."""

    def __init__(self, pipeline):
        super().__init__(pipeline)
        self.step_timer, self.end_timer = CpuTimer(), CpuTimer()

    def step(self, *inputs):
        return self.step_timer.measure_call(self.pipeline.step, *inputs)

    def end(self):
        return self.end_timer.measure_call(self.pipeline.end)


class TimedLearner(Learner):
    """Times `select_action`."""

    def __init__(self, learner):
        self._learner, self.timer = learner, CpuTimer()

    @property
    def is_trained(self):
        return self._learner.is_trained

    @property
    def is_ready(self):
        return self._learner.is_ready

    def learn_online(self, get_episode):
        self._learner.learn_online(get_episode)

    def end_episode(self):
        self._learner.end_episode()

    def fit_episodes(self, newest_first):
        self._learner.fit_episodes(newest_first)

    def add_episode(self, episode):
        self._learner.add_episode(episode)

    def start_episode(self, exploration_rng):
        self._learner.start_episode(exploration_rng)

    def select_action(self, observation):
        return self.timer.measure_call(self._learner.select_action, observation)

    def predict_values(self, goal, cylinders, poses):
        return self._learner.predict_values(goal, cylinders, poses)
