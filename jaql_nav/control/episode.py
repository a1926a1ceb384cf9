"""The episode state machine, which the Python API, the Gymnasium environment, the window and the nodes share.

idle --request--> waiting --start--> running --finish--> learning --> idle
"""

import numpy as np

from jaql_nav.common.enums import EpisodeState, Mode, Outcome
from jaql_nav.common.geometry import ZERO_VELOCITY, Goal, Velocity, pose_to_local
from jaql_nav.common.velocity_limit import BrakingModel
from jaql_nav.control.model_updater import ModelUpdater
from jaql_nav.control.termination import TerminationChecker
from jaql_nav.errors import InputError
from jaql_nav.learning.learner import Observation
from jaql_nav.mapping.obstacles import Obstacles
from jaql_nav.perception.pose_buffer import PoseBuffer
from jaql_nav.profile import Profile
from jaql_nav.storage.episode import CURRENT_ORIGIN, Episode
from jaql_nav.storage.recorder import EpisodeRecorder


class EpisodeStateMachine:
    """While running, call `record_step` and `record_command` once each control period, until `outcome` is set.

    `finish` and `discard` only queue their work. Call `poll` regularly to do it in the background, or `updater.wait`.

    Attributes:
        number: counts the requested episodes.
        mode: of the latest episode.
        outcome: of the latest episode, or None while it continues.
    """

    _goal: Goal | None
    _has_pose_jumped: bool

    def __init__(self, profile: Profile, poses: PoseBuffer, updater: ModelUpdater, seed: int = 0) -> None:
        self.profile, self.updater = profile, updater
        self._poses, self._seed = poses, seed
        self._state = EpisodeState.IDLE
        self._is_latest_discardable = False
        self.number = 0
        self.mode: Mode | None = None
        self.outcome: Outcome | None = None
        self._origin = CURRENT_ORIGIN.get()
        self._stored_mode: Mode = Mode.TEACH
        self._is_stored: bool = False  # whether any part of the episode was not `drive`
        self._reset_recording(Mode.TEACH)
        poses.add_jump_callback(self._on_pose_jump)

    @property
    def state(self) -> EpisodeState:
        return EpisodeState.LEARNING if self._state == EpisodeState.IDLE and self.updater.is_busy else self._state

    @property
    def is_active(self) -> bool:
        """Whether an episode is running and has no outcome yet."""
        return self._state == EpisodeState.RUNNING and self.outcome is None

    @property
    def can_start(self) -> bool:
        return self._state == EpisodeState.WAITING and not self.updater.is_busy and not self.updater.error

    def request(self, mode: Mode) -> None:
        """Request an episode. It can start once the previous episode has been saved and learned from.

        Raises a ModelError if the episode would be stored and the model is read-only.
        """
        if self._state != EpisodeState.IDLE:
            raise InputError(f"a {self.mode} episode is under way: end it before starting another")
        if mode != Mode.DRIVE:
            self.updater.require_writable()
        self.updater.queue_retry()
        self._origin = CURRENT_ORIGIN.get()
        self._state, self._is_latest_discardable = EpisodeState.WAITING, False
        self.number, self.mode, self.outcome = self.number + 1, mode, None

    def start(self) -> None:
        assert self.can_start and self.mode is not None
        self._state = EpisodeState.RUNNING
        self._reset_recording(self.mode)
        if self.mode != Mode.TEACH and not self.updater.learner.is_trained:
            self.stop(Outcome.UNTAUGHT)
        self._start_policy()

    def set_mode(self, mode: Mode) -> None:
        """Change the mode of the running episode, without stopping. Raises InputError if it cannot."""
        if self._state != EpisodeState.RUNNING:
            raise InputError("no episode is under way, so there is no mode to change")
        if mode != Mode.TEACH and not self.updater.learner.is_trained:
            raise InputError("untaught: drive for a few seconds more before handing over")
        if mode != self.mode and self.outcome is None:
            if mode != Mode.DRIVE:
                self.updater.require_writable()
            self._stored_mode = mode if self._stored_mode == Mode.DRIVE else self._stored_mode
            self.mode = self._termination.mode = mode
            self._start_policy()

    def record_step(self, goal: Goal | None, obstacles: Obstacles, is_bumper_pressed: bool) -> None:
        """Record the pose buffer's latest pose, and check for termination. `goal` is in the odometry frame."""
        if not self.is_active or self._poses.latest is None:
            return
        (t, pose), velocity = self._poses.latest, self._poses.velocity
        dt = self._recorder.get_time_since_last_step(t)
        if is_bumper_pressed:
            self.stop(Outcome.COLLISION)
        if outcome := self._termination.check_continuity(dt, pose, self._has_pose_jumped, self._command):
            self.stop(outcome)
        elif goal is None:
            self.stop(Outcome.NO_GOAL)
        elif self._goal is not None and goal != self._goal:
            self.stop(Outcome.GOAL_CHANGED)
        else:
            self._goal = goal
            self._recorder.add_step(t, pose, obstacles.cylinders)
            if outcome := self._termination.check_goal(dt, pose, velocity, self._command, goal):
                self.stop(outcome)
            elif self.mode != Mode.DRIVE:
                self.updater.learner.learn_online(self._build_episode)

    @property
    def is_inside_goal(self) -> bool:
        return self._termination.goal_checker.is_inside

    def build_observation(self, obstacles: Obstacles, braking: BrakingModel | None = None) -> Observation:
        """The learner's input for the latest recorded step. `obstacles` is in the current base frame."""
        assert self._poses.latest is not None and self._goal is not None
        return Observation(
            goal=pose_to_local(self._poses.latest.pose, self._goal),
            obstacles=obstacles,
            velocity=self._poses.velocity,
            recent_commands=self._recorder.get_recent_commands(),
            is_blocked=self._termination.is_blocked,
            pose=self._poses.latest.pose,
            braking=braking or BrakingModel(self.profile.stop_time),
        )

    def record_command(self, command: Velocity, reason: str | None) -> None:
        """Record the command that was sent for the latest step, and why it differs from the requested command."""
        if not self.is_active or not len(self._recorder):
            return
        self._command, self._is_stored = command, self._is_stored or self.mode != Mode.DRIVE
        self._recorder.set_command(command, is_filtered=reason is not None)
        if outcome := self._termination.check_blocked(self._recorder.duration, command, reason):
            self.stop(outcome)

    def stop(self, outcome: Outcome) -> None:
        """Set the outcome of a waiting or running episode, unless it has one. That cancels a waiting episode."""
        if self._state != EpisodeState.IDLE and self.outcome is None:
            self.outcome = outcome
        if self._state == EpisodeState.WAITING:
            self._state = EpisodeState.IDLE

    def finish(self, outcome: Outcome = Outcome.STOPPED) -> Episode | None:
        """Stop the episode, and queue it for learning. Returns it, unless none was running or it never moved."""
        self.stop(outcome)
        if self._state != EpisodeState.RUNNING:
            return None
        self._state, episode = EpisodeState.IDLE, self._build_episode()
        self.updater.learner.end_episode()
        if not episode.commands.any():
            return None
        if self._is_stored:
            self.updater.queue_save(episode)
            self._is_latest_discardable = True
        return episode

    def discard(self) -> bool:
        """Abandon the current episode, or else delete the one just finished. Returns False if there is neither."""
        if self._state != EpisodeState.IDLE:
            if self._state == EpisodeState.RUNNING:
                self.updater.learner.end_episode()
            self._state, self.outcome = EpisodeState.IDLE, Outcome.DISCARDED
            return True
        if not (self._is_latest_discardable or self.updater.error):
            return False
        self.updater.queue_delete_latest()
        self._is_latest_discardable = False
        return True

    def poll(self) -> None:
        """Advance background learning. A waiting episode is cancelled if the previous one could not be saved."""
        self.updater.poll()
        if self._state == EpisodeState.WAITING and not self.updater.is_busy and self.updater.error:
            self.stop(Outcome.UNSAVED)

    def close(self) -> None:
        """Save the current episode, or one whose save failed, and close the model."""
        self.finish()
        self.updater.close()

    def _start_policy(self) -> None:
        # Seeded by the episode count, so that resumed training repeats uninterrupted training.
        rng = np.random.default_rng([self._seed, self.updater.stored_count])
        self.updater.learner.start_episode(rng if self.mode == Mode.PRACTISE else None)

    def _build_episode(self) -> Episode:
        """An episode whose mode changed is stored with its first mode that learns."""
        goal, steps = self._goal or (), self._recorder.get_steps()
        if self.outcome == Outcome.OVERRIDDEN:  # outlier rejection misses gradual uncommanded motion
            steps = steps[: self._termination.count_steps_before_override()]
        position, yaw = (goal[0], goal[1]) if goal else None, goal[2] if len(goal) == 3 else None
        outcome = self.outcome or Outcome.STOPPED
        return Episode(self._stored_mode, outcome, position, steps, origin=self._origin, goal_yaw=yaw)

    def _reset_recording(self, mode: Mode) -> None:
        self._recorder, self._termination = EpisodeRecorder(), TerminationChecker(self.profile, mode)
        self._goal = None
        self._stored_mode = mode
        self._has_pose_jumped, self._command = False, ZERO_VELOCITY
        self._is_stored = False

    def _on_pose_jump(self) -> None:
        self._has_pose_jumped = len(self._recorder) > 0


def validate_seed(seed: int) -> int:
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"the seed must be a non-negative integer, not {seed!r}")
    return seed
