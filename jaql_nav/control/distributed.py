"""The learner node's part of the pipeline, where perception and the collision monitor run in other processes."""

from jaql_nav.common.enums import TIMEOUT_OUTCOMES, EpisodeState, FilterReason, InputSource, Mode, Outcome
from jaql_nav.common.geometry import ZERO_VELOCITY, Velocity
from jaql_nav.common.messages import CommandFeedback, CommandRequest, EpisodeStatus
from jaql_nav.control.episode import EpisodeStateMachine
from jaql_nav.control.input_monitor import InputMonitor
from jaql_nav.control.joystick import compute_manual_command
from jaql_nav.control.manual_driving import ManualDrivingRecorder
from jaql_nav.control.pipeline import is_manual, select_command
from jaql_nav.errors import InputError
from jaql_nav.learning.learner import NO_PATH

START_TIMEOUT = 30.0  # seconds that an episode waits for the dead-man, so that a stale request cannot start later


class DistributedController:
    """Connects the episode state machine to asynchronous inputs and to the guard node's enable token.

    Call `step` each control period, `on_feedback` for each reply, and `poll` at the heartbeat rate. Every `now` is in
    seconds on a steady clock.

    Attributes:
        planned_path: (n, 2) points in the base frame that the policy expects to pass.
    """

    def __init__(self, episode: EpisodeStateMachine, inputs: InputMonitor) -> None:
        self._episode, self._inputs = episode, inputs
        self._feedback, self._sequence_number = CommandFeedback(), 0
        self._manual_driving = ManualDrivingRecorder(inputs.poses, episode.updater)
        self._request_time = 0.0
        self._timed_out_input: InputSource | None = None
        self._reset_step(enable_token=None)

    @property
    def status(self) -> EpisodeStatus:
        episode, updater = self._episode, self._episode.updater
        error = str(updater.error) if updater.error else None
        return EpisodeStatus(
            episode.state,
            episode.number,
            episode.mode,
            episode.outcome,
            updater.stored_count,
            self._inputs.goal,
            error,
            updater.learner.is_ready,
        )

    def request_episode(self, now: float, mode: Mode) -> None:
        """The episode starts once the guard node enables motion, or a running one changes its mode.

        Raises InputError if it cannot.
        """
        if self._episode.state == EpisodeState.RUNNING and mode != self._episode.mode:
            return self._episode.set_mode(mode)
        if self._inputs.goal is None:
            raise InputError("there is no goal: drive to it and mark it, or send one on goal_pose")
        self._episode.request(mode)
        self._manual_driving.finish()
        if mode != Mode.TEACH and self._episode.can_start and not self._episode.updater.learner.is_trained:
            self._episode.stop(Outcome.UNTAUGHT)
            raise InputError("untaught: teach an episode first")
        self._request_time = now

    def stop_episode(self, outcome: Outcome = Outcome.STOPPED) -> None:
        """Finish the episode, if there is one. The robot then stays still until the stick has been centred."""
        self._inputs.require_recentre()
        self._episode.finish(outcome)
        self._episode.poll()

    def discard_episode(self) -> None:
        """Abandon the current episode, or else delete the one just finished. Raises InputError if there is neither."""
        if self._episode.state in (EpisodeState.WAITING, EpisodeState.RUNNING):
            self._inputs.require_recentre()
        if not self._episode.discard():
            raise InputError("no episode has just been stored; to remove an older one, use jaql runs --drop")

    def on_feedback(self, now: float, feedback: CommandFeedback) -> None:
        self._inputs.record_heartbeat(now, InputSource.GUARD)
        self._feedback = feedback
        if self._episode.state != EpisodeState.RUNNING:
            return self._manual_driving.record_command(feedback.command, feedback.reason is not None)
        if feedback.enable_token != self._enable_token:
            self.stop_episode(feedback.stop_outcome or Outcome.NO_GUARD)  # a restarted guard node has no outcome
        elif feedback.sequence_number >= self._step_sequence_number:
            self._step_feedback, self._has_step_feedback = feedback, True
            self._episode.record_command(feedback.command, feedback.reason)
            if not self._episode.is_active:
                self.stop_episode()
        else:  # late, but the best estimate for the current step if its own feedback is late too
            self._step_feedback = feedback

    def poll(self, now: float) -> None:
        """Check the timeouts, and advance background learning."""
        self._timed_out_input = self._inputs.find_timed_out_input(now) or self._timed_out_input
        if self._timed_out_input and self._episode.state == EpisodeState.RUNNING:
            self.stop_episode(TIMEOUT_OUTCOMES[self._timed_out_input])
        if self._episode.state == EpisodeState.WAITING and now - self._request_time > START_TIMEOUT:
            self.stop_episode(Outcome.NOT_STARTED)
        self._episode.poll()

    def step(self, now: float, t: float) -> CommandRequest:
        """The request for this control period. `t` is the node's time."""
        self.poll(now)
        self._sequence_number += 1
        timed_out_input, self._timed_out_input = self._timed_out_input, None
        enable_token = None if timed_out_input else self._feedback.enable_token
        if enable_token and self._episode.can_start:
            self._episode.start()
            self._reset_step(enable_token)
            self._inputs.consume_bumper_event()
        if self._episode.state == EpisodeState.RUNNING:
            command = self._step_episode()
        else:
            stick, self.planned_path = self._inputs.get_teleop_input(), NO_PATH
            command = compute_manual_command(self._episode.profile, stick) if stick and enable_token else ZERO_VELOCITY
            self._record_manual_step(command, is_enabled=bool(enable_token))
        is_waiting = self._episode.state == EpisodeState.WAITING
        manual = is_manual(self._episode, self._inputs.stick)
        return CommandRequest(command, self._sequence_number, t, enable_token, is_waiting, timed_out_input, manual)

    def close(self) -> None:
        """Save the current episode or manual driving, and close the model."""
        self._manual_driving.finish()
        self._episode.close()

    def _record_manual_step(self, command: Velocity, is_enabled: bool) -> None:
        # The base may override commands after a contact, and other nodes may command it while motion is disabled.
        if self._inputs.consume_bumper_event() or not is_enabled:
            self._manual_driving.finish()
        elif self._episode.state != EpisodeState.WAITING:
            self._manual_driving.record_step(is_driving=any(command))
            self._manual_driving.record_command(self._feedback.command, True)  # until this step's feedback arrives

    def _reset_step(self, enable_token: str | None) -> None:
        self._enable_token = enable_token
        self._command, self.planned_path = ZERO_VELOCITY, NO_PATH
        self._step_time: float | None = None  # the odometry stamp of the latest recorded step
        self._step_sequence_number = self._sequence_number
        self._step_feedback, self._has_step_feedback = CommandFeedback(), True

    def _step_episode(self) -> Velocity:
        episode, inputs = self._episode, self._inputs
        assert inputs.poses.latest is not None  # or odometry would have timed out
        t, pose = inputs.poses.latest
        if t == self._step_time:
            return self._command
        if not self._has_step_feedback:  # the base has most likely kept the last known command
            episode.record_command(self._step_feedback.command, self._step_feedback.reason or FilterReason.NO_FEEDBACK)
        obstacles = inputs.get_obstacles(pose)
        episode.record_step(inputs.goal, obstacles, inputs.consume_bumper_event())
        self._command, self.planned_path = select_command(episode, obstacles, inputs.stick, self._feedback.braking)
        self._step_time, self._step_sequence_number, self._has_step_feedback = t, self._sequence_number, False
        if not episode.is_active:
            self.stop_episode()
        return self._command
