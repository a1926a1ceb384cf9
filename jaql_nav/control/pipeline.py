"""The control pipeline, from a scan to a command.

    scan, odometry -> perception -> mapping -> planning (or the joystick) -> safety -> command
                                                  ^                            |
                                               learning <- storage <- episodes +

`Navigator`, the Gymnasium environment, the window and the benchmarks all run it. The ROS nodes distribute the same
components over processes: see `control/distributed.py` and `ros/guard.py`.
"""

from typing import NamedTuple, TypeVar

from jaql_nav.common.enums import EpisodeState, FilterReason, Mode, Outcome, parse_enum
from jaql_nav.common.geometry import ZERO_VELOCITY, Goal, Pose, require_finite, require_goal
from jaql_nav.common.velocity_limit import BrakingModel
from jaql_nav.control.episode import EpisodeStateMachine
from jaql_nav.control.joystick import Stick, compute_episode_command, is_in_dead_zone, is_overriding
from jaql_nav.control.recovery import select_recovery_command
from jaql_nav.errors import InputError
from jaql_nav.learning.learner import NO_PATH, PolicyOutput
from jaql_nav.mapping.obstacles import NO_OBSTACLES, ObstacleExtractor, Obstacles
from jaql_nav.perception.pose_buffer import PoseBuffer
from jaql_nav.perception.scan import ProcessedScan, Scan
from jaql_nav.perception.scan_source import ScanSource
from jaql_nav.safety.collision_monitor import CollisionMonitor, FilteredCommand
from jaql_nav.storage.episode import Episode

_SCAN_TIMEOUT = 3.0  # seconds without a usable scan that end an episode; some drivers start with empty scans

PipelineT = TypeVar("PipelineT", bound="Pipeline")


class Step(NamedTuple):
    speed: float  # m/s
    turn: float  # rad/s, counter-clockwise positive
    outcome: Outcome | None  # why the episode has ended, or None while it continues
    reason: FilterReason | None = None  # why the collision monitor changed the requested command


class Pipeline:
    """An episode is `begin`, then `step` once each control period, then `end`.

    The components must share `poses`. With `collision_monitor=None`, commands are not filtered.

    Attributes:
        obstacles: in the base frame of the latest step.
        planned_path: (n, 2) points that the policy expects to pass, in that frame.
    """

    def __init__(
        self,
        poses: PoseBuffer,
        obstacle_extractor: ObstacleExtractor,
        episode: EpisodeStateMachine,
        collision_monitor: CollisionMonitor | None,
    ) -> None:
        self.profile, self.episode = episode.profile, episode
        self.obstacles, self.planned_path = NO_OBSTACLES, NO_PATH
        self._poses, self._obstacle_extractor, self._collision_monitor = poses, obstacle_extractor, collision_monitor
        self._scan_source = ScanSource(self.profile, poses)
        self._scan_fault: FilterReason | None = None

    @property
    def ready(self) -> bool:
        """Whether teaching so far, including the current episode, is enough to hand over."""
        return self.episode.updater.learner.is_ready

    def begin(self, mode: Mode | str, goal: Goal) -> None:
        """Start a "teach", "practise" or "drive" episode to (x, y) or (x, y, yaw) in the odometry frame."""
        goal = require_goal(goal)
        self.episode.request(parse_enum(Mode, "mode", mode))
        try:
            self.episode.updater.wait()
        finally:
            self.episode.poll()
        self.episode.start()
        self._goal, self._is_first_step = goal, True

    def set_mode(self, mode: Mode | str) -> None:
        """Change between "teach", "practise" and "drive" during an episode, without stopping."""
        self.episode.set_mode(parse_enum(Mode, "mode", mode))

    def step(self, t: float, pose: Pose, scan: Scan, stick: Stick | None = None, bumped: bool = False) -> Step:
        """The command for this control period, from the caller's clock, the odometry pose and the latest scan."""
        stick = None if stick is None else require_finite("stick", stick, 2)
        self.process_inputs(t, pose, scan, bumped)
        return self.compute_command(stick)

    def process_inputs(self, t: float, pose: Pose, scan: Scan, bumped: bool = False) -> None:
        """The first half of `step`: perception, mapping, and the episode's termination checks."""
        if self.episode.state != EpisodeState.RUNNING:
            raise InputError("no episode is under way: call begin() before step()")
        (t,), pose = require_finite("time", [t], 1), require_finite("pose", pose, 3)
        processed_scan = ProcessedScan(scan, self.profile.laser)
        if self._is_first_step:
            self._restart(t, pose)

        self._poses.add(t, pose)
        self._scan_fault, scan_pose = self._scan_source.process(processed_scan)
        if self._scan_fault is None:
            self._last_scan_time = t
        elif t - self._last_scan_time > _SCAN_TIMEOUT:
            self.episode.stop(Outcome.NO_SCAN)
        if scan_pose is not None:
            self._obstacle_extractor.update_scan(processed_scan, scan_pose)
            if self._collision_monitor is not None:
                self._collision_monitor.update_scan(processed_scan, scan_pose)
        self.obstacles = self._obstacle_extractor.get_obstacles(pose)
        self.episode.record_step(self._goal, self.obstacles, bumped)

    def compute_command(self, stick: Stick | None = None) -> Step:
        """The second half of `step`: planning or the joystick, then the collision monitor."""
        assert self._poses.latest is not None
        braking = self._collision_monitor.braking if self._collision_monitor else None
        requested, self.planned_path = select_command(self.episode, self.obstacles, stick, braking)
        filtered = FilteredCommand(ZERO_VELOCITY if self._scan_fault else requested)
        if self._collision_monitor is not None:
            filtered = self._collision_monitor.filter_command(self._poses.latest.t, filtered.command)
        reason = self._scan_fault or filtered.reason
        self.episode.record_command(filtered.command, reason)
        return Step(*filtered.command, self.episode.outcome, reason)

    def end(self) -> Episode | None:
        """Store the episode and learn from it, stopping it first if necessary. After a ModelError, call it again."""
        self.episode.updater.queue_retry()
        episode = self.episode.finish()
        self.episode.updater.wait()
        return episode

    def close(self) -> None:
        """End the current episode, and close the model."""
        self.episode.close()

    def __enter__(self: PipelineT) -> PipelineT:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        is_invalid_input = error_type is not None and issubclass(error_type, InputError)
        if is_invalid_input and self.episode.state == EpisodeState.RUNNING:
            self.episode.discard()  # invalid input leaves the model unchanged
        self.close()

    def _restart(self, t: float, pose: Pose) -> None:
        """The caller's clock and odometry may restart anywhere. Obstacles carry over only if the pose is continuous."""
        if self._collision_monitor is not None:
            self._collision_monitor.restart()
        self._poses.restart(t, pose)
        self._scan_source.restart()
        self._last_scan_time, self._is_first_step = t, False


def is_manual(episode: EpisodeStateMachine, stick: Stick | None) -> bool:
    """Whether the operator drives: between episodes, in `teach`, and during an override."""
    if not episode.is_active or episode.mode == Mode.TEACH:
        return True
    return stick is not None and is_overriding(episode.profile, stick)


def select_command(
    episode: EpisodeStateMachine, obstacles: Obstacles, stick: Stick | None, braking: BrakingModel | None
) -> PolicyOutput:
    """The command that an episode requests, from the operator or the learner."""
    if not episode.is_active:
        return PolicyOutput(ZERO_VELOCITY)
    if is_manual(episode, stick):
        if stick is None or (episode.profile.max_speed and (is_in_dead_zone(stick) or episode.is_inside_goal)):
            return PolicyOutput(ZERO_VELOCITY)  # braking inside the goal ends the episode there
        return PolicyOutput(compute_episode_command(episode.profile, stick))
    observation = episode.build_observation(obstacles, braking)
    if recovery_command := select_recovery_command(episode.profile, observation):
        return PolicyOutput(recovery_command)
    return episode.updater.learner.select_action(observation)
