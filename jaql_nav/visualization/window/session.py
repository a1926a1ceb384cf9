"""Runs a simulated robot through consecutive episodes in real time, and holds what the teaching window displays."""

from collections import deque
from enum import Enum, auto
from functools import partial

import numpy as np

from jaql_nav.common.enums import EpisodeState, Mode, Outcome
from jaql_nav.common.geometry import ZERO_VELOCITY, Pose, to_world
from jaql_nav.control.joystick import Stick, is_overriding
from jaql_nav.control.pipeline import Pipeline, Step
from jaql_nav.errors import InputError, ModelError
from jaql_nav.evaluation.schedule import get_last_episode_number
from jaql_nav.learning.jaql import Jaql
from jaql_nav.perception.scan import ProcessedScan, Scan
from jaql_nav.sim.robot import SimulatedRobot
from jaql_nav.sim.scene import Scene
from jaql_nav.sim.tasks import TASKS
from jaql_nav.sim.world import draw_scene
from jaql_nav.storage.episode import Origin, use_origin
from jaql_nav.visualization.window.value_map import ValueMap

_RESULT_DISPLAY_TIME = 1.5  # seconds that a finished episode stays in view, over the updated value map
_UNTAUGHT_MESSAGE = "It has not been taught enough to drive. Steer it for a while first."


class SessionAction(Enum):
    TOGGLE_MODE = auto()
    TEACH = auto()
    PRACTISE = auto()
    TOGGLE_PAUSE = auto()
    DISCARD = auto()
    NEW_SCENE = auto()
    NEXT_TASK = auto()


class TeachingSession:
    """Call `advance` once per frame. The episode's state, learning and saving belong to `navigator.episode`.

    Attributes:
        mode: `teach` or `practise`, for the current episode or else the next.
        displayed_outcome: of the episode whose result is in view.
        pause_message: why the simulation is paused, or None.
        status_message: the response to the latest action, or empty.
        is_operator_steering: whether the latest command came from the joystick.
        trajectory, commands: the true poses and the sent commands of this episode.
        scan_points, cylinder_centers, planned_path: (n, 2) points in the scene's frame.
        is_trained, is_ready, stored_count, coverage: copies, because the worker thread changes the originals.
    """

    _contact_count: int

    def __init__(self, navigator: Pipeline, world: str, seed: int = 0) -> None:
        self._navigator, self.episode, self.profile = navigator, navigator.episode, navigator.profile
        self._updater = navigator.episode.updater
        assert self._updater.store is not None
        self._world, self._seed, self._scene_number = world, seed, get_last_episode_number(self._updater.store)
        self._actions: deque[SessionAction] = deque()
        self.mode = Mode.TEACH
        self.displayed_outcome: Outcome | None = None
        self.pause_message: str | None = None
        self.status_message = ""
        self._has_stick_centered = True
        self._time_until_step = self._remaining_display_time = 0.0  # seconds
        self._computed_value_maps: tuple[ValueMap, ValueMap] | None = None  # written by the worker thread
        self._next_value_map: ValueMap | None = None
        self._snapshot_model_state()
        self.value_map = self._compute_value_map(self._sample_next_scene())
        self._reset_robot()
        self._reset_display()

    @property
    def is_running(self) -> bool:
        return self.episode.state == EpisodeState.RUNNING

    @property
    def is_learning(self) -> bool:
        return self._updater.is_busy

    @property
    def write_error(self) -> ModelError | None:
        """Why the model could not be written, unless a write is in progress."""
        return None if self.is_learning else self._updater.error

    @property
    def is_showing_result(self) -> bool:
        """Whether the previous episode is still in view, after the model has been updated."""
        return self._next_value_map is not None

    @property
    def can_start(self) -> bool:
        return self.episode.state == EpisodeState.IDLE and not self.write_error and not self.is_showing_result

    def enqueue_action(self, action: SessionAction) -> None:
        """It is applied in the first frame in which the model is not being updated."""
        self._actions.append(action)

    def pause(self, message: str) -> None:
        self.pause_message, self._has_stick_centered = message, False

    def advance(self, dt: float, stick: Stick) -> None:
        """Apply the queued actions, and simulate `dt` seconds."""
        # A stick that is still deflected from before a pause or an episode's end must center before it counts.
        self._has_stick_centered |= not any(stick)
        is_start_requested = self._has_stick_centered and any(stick)
        self.episode.poll()
        if not self.is_learning and self._computed_value_maps is not None:
            (self.value_map, self._next_value_map), self._computed_value_maps = self._computed_value_maps, None
            self._snapshot_model_state()
        while self._actions and not self.is_learning:
            self._apply_action(self._actions.popleft())
        if is_start_requested:
            self.pause_message = None
        if self.pause_message:
            return
        if self.can_start and (is_start_requested or self.mode == Mode.PRACTISE):
            self._begin_episode()
        if self.is_running:
            self._simulate_episode(dt, stick)
        elif not self.can_start:
            self.robot.advance(ZERO_VELOCITY, dt)
            self._advance_result_display(dt)

    def _apply_action(self, action: SessionAction) -> None:
        self.status_message = ""
        if action == SessionAction.DISCARD:
            if self.episode.discard():
                self._queue_result_display(Outcome.DISCARDED)
            else:
                self.status_message = "Nothing to discard. Older episodes can be deleted with jaql runs --drop."
                self._queue_result_display(None)
        elif self.write_error:  # any action repeats the write
            self._updater.queue_retry()
            self._queue_result_display(self.displayed_outcome)
        elif action == SessionAction.TOGGLE_PAUSE and self.pause_message:
            self.pause_message = None
        elif action == SessionAction.TOGGLE_PAUSE:
            self.pause("Paused")
        elif action in (SessionAction.NEW_SCENE, SessionAction.NEXT_TASK):
            if action == SessionAction.NEXT_TASK:
                tasks = list(TASKS)
                self._world = tasks[(tasks.index(self._world) + 1) % len(tasks) if self._world in tasks else 0]
            self.episode.finish()
            self._queue_result_display(None)
        elif action == SessionAction.TOGGLE_MODE:
            self._set_mode(Mode.PRACTISE if self.mode == Mode.TEACH else Mode.TEACH)
        else:
            self._set_mode(Mode.TEACH if action == SessionAction.TEACH else Mode.PRACTISE)

    def _set_mode(self, mode: Mode) -> None:
        if mode == self.mode:
            return
        if self.is_running:
            try:
                self._navigator.set_mode(mode)
            except (InputError, ModelError) as error:
                self.status_message = _UNTAUGHT_MESSAGE if isinstance(error, InputError) else str(error)
                return
        self.mode, self.pause_message = mode, None

    def _begin_episode(self) -> None:
        if self.mode == Mode.PRACTISE and not self.is_trained:
            self.mode, self.status_message = Mode.TEACH, _UNTAUGHT_MESSAGE
            return
        try:
            with use_origin(Origin.SIMULATED):
                self._navigator.begin(self.mode, self.robot.goal)
        except ModelError as error:  # the model has become read-only
            self.status_message = str(error)
            self.pause("Paused")
            return
        self.status_message, self._time_until_step = "", 0.0

    def _simulate_episode(self, dt: float, stick: Stick) -> None:
        """Move the robot in every frame, but step the navigator exactly once each control period."""
        while dt > 0:
            if self._time_until_step <= 0:
                self._step_navigator(stick)
                if not self.is_running:
                    return
            interval = min(dt, self._time_until_step)
            self.robot.advance((self.step.speed, self.step.turn), interval)
            dt, self._time_until_step = dt - interval, self._time_until_step - interval

    def _step_navigator(self, stick: Stick) -> None:
        robot, scan = self.robot, self.robot.scan()
        # `robot.bumped` covers only the latest frame, and not the whole control period.
        has_new_contact, self._contact_count = len(robot.contacts) > self._contact_count, len(robot.contacts)
        self.step = self._navigator.step(robot.t, robot.odometry, scan, stick, has_new_contact)
        self._time_until_step, self.is_ready = self.profile.control_period, self._navigator.ready
        self.is_operator_steering = self.mode == Mode.TEACH or is_overriding(self.profile, stick)
        self._update_scan_points(scan)
        self.cylinder_centers = to_world(robot.pose, self._navigator.obstacles.cylinders[:, :2])
        self.planned_path = to_world(robot.pose, self._navigator.planned_path)
        self.trajectory.append(robot.pose)
        self.commands.append((self.step.speed, self.step.turn))
        if self.mode == Mode.TEACH and not self.value_map.contains(robot.pose[:2]):
            self.episode.stop(Outcome.OUT_OF_VIEW)
        if self.episode.outcome is not None:
            self.episode.finish()
            self._queue_result_display(self.episode.outcome)

    def _queue_result_display(self, outcome: Outcome | None) -> None:
        """Recompute the value maps after the queued model update."""
        next_scene = self._sample_next_scene()
        self._updater.queue_job(partial(self._compute_value_maps, self.value_map.scene, next_scene))
        self.displayed_outcome, self._next_value_map = outcome, None
        self.pause_message, self._has_stick_centered = None, False
        self._remaining_display_time = _RESULT_DISPLAY_TIME if outcome else 0.0

    def _compute_value_maps(self, scene: Scene, next_scene: Scene) -> None:
        """Runs on the updater's worker thread."""
        if self._updater.error is None:
            self._computed_value_maps = self._compute_value_map(scene), self._compute_value_map(next_scene)

    def _advance_result_display(self, dt: float) -> None:
        if self._next_value_map is None:
            return
        self._remaining_display_time -= dt
        if self._remaining_display_time <= 0:
            self.value_map = self._next_value_map
            self._reset_robot()
            self._reset_display()

    def _snapshot_model_state(self) -> None:
        learner = self._updater.learner
        self.is_trained, self.stored_count = learner.is_trained, self._updater.stored_count
        self.is_ready = learner.is_ready
        self.coverage = learner.coverage if isinstance(learner, Jaql) else None
        self.commands: list[tuple[float, float]] = []

    def _reset_robot(self) -> None:
        rng = np.random.default_rng([self._seed, self._scene_number])
        self.robot = SimulatedRobot(self.profile, self.value_map.scene, rng)
        self.trajectory: list[Pose] = []

    def _reset_display(self) -> None:
        self._next_value_map, self.displayed_outcome, self.is_operator_steering = None, None, False
        self.step, self._contact_count = Step(*ZERO_VELOCITY, None), len(self.robot.contacts)
        self._update_scan_points(self.robot.scan())
        self.cylinder_centers = self.planned_path = np.empty((0, 2))

    def _update_scan_points(self, scan: Scan) -> None:
        self.scan_points = to_world(self.robot.pose, ProcessedScan(scan, self.profile.laser).points)

    def _sample_next_scene(self) -> Scene:
        self._scene_number += 1
        return draw_scene(self._world, self.profile, [self._seed, self._scene_number])

    def _compute_value_map(self, scene: Scene) -> ValueMap:
        return ValueMap.from_learner(self._updater.learner, scene, self.profile)
