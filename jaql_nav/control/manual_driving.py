"""Record the operator's driving between episodes, so that it teaches too."""

from jaql_nav.common.enums import Mode, Outcome
from jaql_nav.common.geometry import Velocity
from jaql_nav.control.model_updater import ModelUpdater
from jaql_nav.mapping.obstacles import NO_OBSTACLES
from jaql_nav.perception.pose_buffer import PoseBuffer
from jaql_nav.storage.episode import CURRENT_ORIGIN, Episode
from jaql_nav.storage.recorder import EpisodeRecorder

_MIN_DRIVING_TIME = 2.0  # seconds of nonzero commands; a shorter recording is dropped
_MAX_PAUSE, _MAX_DURATION = 3.0, 60.0  # seconds after which a recording ends


class ManualDrivingRecorder:
    """Stores each period of driving as an episode with the outcome `manual` and no goal."""

    def __init__(self, poses: PoseBuffer, updater: ModelUpdater) -> None:
        self._poses, self._updater, self._origin = poses, updater, CURRENT_ORIGIN.get()
        self._recorder, self._last_command_time = EpisodeRecorder(), 0.0
        poses.add_jump_callback(self.finish)

    def record_step(self, is_driving: bool) -> None:
        """Record the latest pose. A recording starts when the operator `is_driving`."""
        if self._poses.latest is None or not (is_driving or len(self._recorder)):
            return
        t, pose = self._poses.latest
        dt = self._recorder.get_time_since_last_step(t)
        if len(self._recorder) and dt == 0:
            return
        if is_driving:
            self._last_command_time = t
        if (
            not 0 <= dt < _MAX_PAUSE
            or t - self._last_command_time > _MAX_PAUSE
            or self._recorder.duration > _MAX_DURATION
        ):
            self.finish()
        else:
            self._recorder.add_step(t, pose, NO_OBSTACLES.cylinders)

    def record_command(self, command: Velocity, is_filtered: bool) -> None:
        """Record the command that was sent for the latest step."""
        if len(self._recorder):
            self._recorder.set_command(command, is_filtered)

    def finish(self) -> None:
        """End the recording, if there is one, and queue it for learning."""
        if not len(self._recorder):
            return
        episode = Episode(Mode.TEACH, Outcome.MANUAL, None, self._recorder.get_steps(), origin=self._origin)
        self._recorder = EpisodeRecorder()
        if episode.commands.any(axis=1).sum() * self._poses.profile.control_period >= _MIN_DRIVING_TIME:
            self._updater.queue_manual_driving(episode)
