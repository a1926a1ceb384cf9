"""The learner node's controller and the episode state machine, without ROS."""

import threading
import time
from contextlib import closing

import numpy as np
import pytest

from jaql_nav import InputError, ModelError
from jaql_nav.common.enums import EpisodeState, InputSource, Mode, Outcome
from jaql_nav.common.geometry import ZERO_VELOCITY
from jaql_nav.common.messages import CommandFeedback
from jaql_nav.common.velocity_limit import BrakingModel
from jaql_nav.control.distributed import START_TIMEOUT, DistributedController
from jaql_nav.control.episode import EpisodeStateMachine
from jaql_nav.control.input_monitor import InputMonitor
from jaql_nav.control.model_updater import ModelUpdater
from jaql_nav.learning.learner import PolicyOutput
from jaql_nav.mapping.obstacles import NO_OBSTACLES, Obstacles
from jaql_nav.perception.pose_buffer import PoseBuffer
from jaql_nav.profile import load_profile
from jaql_nav.storage.episode_store import EpisodeStore
from test.support.profiles import load_constant_speed_profile

BURGER = load_constant_speed_profile("burger")


def raise_model_error(*_):
    raise ModelError("the disk is full")


class ControllerHarness:
    """A controller whose inputs all arrive on time, on a robot that drives straight at the requested speed."""

    def __init__(self, model_path, learner_name="hedger"):
        poses, self.updater = PoseBuffer(BURGER), ModelUpdater.open_model(model_path, BURGER, learner_name)
        self.inputs, self.episode = InputMonitor(poses), EpisodeStateMachine(BURGER, poses, self.updater)
        self.controller = DistributedController(self.episode, self.inputs)
        self.now = self.x = self.clock_offset = 0.0
        self.enable_token, self.stick, self.sends_feedback = "first", (0.0, 0.0), True
        self.braking = None

    def advance(self, step_count=1):
        for _ in range(step_count):
            self.now += 0.2
            t = self.now + self.clock_offset
            self.inputs.on_odometry(self.now, t, (self.x, 0.0, 0.0))
            self.inputs.on_obstacles(self.now, t, NO_OBSTACLES)
            self.inputs.on_goal(self.now, (50.0, 0.0))
            self.inputs.on_stick(self.now, self.stick)
            request = self.controller.step(self.now, t)
            if self.sends_feedback:
                feedback = CommandFeedback(
                    request.command, None, request.sequence_number, self.enable_token, Outcome.RELEASED, self.braking
                )
                self.controller.on_feedback(self.now, feedback)
            self.x += 0.2 * request.command.speed
        return request

    def start_episode(self, mode=Mode.TEACH):
        self.advance(2)
        self.controller.request_episode(self.now, mode)
        return self.advance(5)

    def wait_until_idle(self):
        deadline = time.monotonic() + 120
        while self.episode.state != EpisodeState.IDLE:
            assert time.monotonic() < deadline
            time.sleep(0.01)
            self.episode.poll()

    def run_episode(self, mode=Mode.TEACH):
        self.start_episode(mode)
        self.advance(60)
        self.controller.stop_episode()
        self.wait_until_idle()

    def drive_manually(self, step_count=15):
        """Drive between episodes, and then pause until the recording has ended."""
        self.advance(2)
        self.stick = (1.0, 0.0)
        self.advance(step_count)
        self.stick = (0.0, 0.0)
        self.advance(20)
        self.wait_until_idle()

    def load_newest_episode(self):
        self.wait_until_idle()
        return next(self.updater.store.iterate_newest_first())


@pytest.fixture
def harness(tmp_path):
    harness = ControllerHarness(tmp_path / "robot.jaql")
    yield harness
    harness.episode.close()


def test_untrained_robot_rejects_phase_two(harness):
    with pytest.raises(InputError, match="untaught"):
        harness.start_episode(Mode.PRACTISE)
    assert harness.advance().command.speed == 0 and harness.controller.status.outcome == "untaught"


def test_expired_request_does_not_start_at_a_later_press(harness):
    harness.enable_token = None
    assert harness.start_episode().is_episode_waiting
    harness.advance(round(START_TIMEOUT / 0.2))
    harness.enable_token = "second"
    assert harness.advance(3).command.speed == 0 and harness.controller.status.outcome == "not_started"


def test_release_ends_the_episode_even_if_only_the_next_press_is_received(harness):
    assert harness.start_episode().command.speed > 0
    harness.enable_token = "second"
    assert harness.advance(2).command.speed == 0 and harness.load_newest_episode().outcome == "released"


def test_step_without_feedback_is_marked_as_guarded(harness):
    harness.start_episode()
    harness.sends_feedback = False
    harness.advance()
    harness.sends_feedback = True
    harness.advance(2)
    harness.controller.stop_episode()
    assert harness.load_newest_episode().steps["guarded"].tolist() == [False] * 5 + [True] + [False] * 2


def test_episode_is_stored_when_all_feedback_is_late(harness):
    harness.advance(2)
    harness.sends_feedback = False
    harness.controller.request_episode(harness.now, Mode.TEACH)
    previous = harness.advance()
    for _ in range(5):
        request = harness.advance()
        feedback = CommandFeedback(previous.command, None, previous.sequence_number, harness.enable_token)
        harness.controller.on_feedback(harness.now, feedback)
        previous = request
    harness.controller.stop_episode()
    assert harness.load_newest_episode().steps["speed"].tolist() == [0] + [BURGER.speed] * 4 + [0]


@pytest.mark.parametrize("jump", [-5.0, 3600.0])
def test_no_step_is_stored_across_a_clock_jump(harness, jump):
    harness.start_episode()
    harness.clock_offset = jump
    assert harness.advance().command.speed == 0
    episode = harness.load_newest_episode()
    assert episode.outcome == "clock_jump" and np.allclose(np.diff(episode.steps["t"]), 0.2)


def test_stick_drives_during_learning_and_the_next_episode_waits(harness, monkeypatch):
    learning_done = threading.Event()
    monkeypatch.setattr(harness.updater.learner, "add_episode", lambda episode: learning_done.wait(120))
    harness.start_episode()
    harness.controller.stop_episode()
    harness.stick = (-1.0, 0.0)
    assert harness.advance().command.speed < 0 and harness.controller.status.state == "learning"
    assert harness.start_episode().is_episode_waiting
    learning_done.set()


def test_discard_deletes_the_latest_episode_once_and_never_an_older_one(harness):
    def assert_discard_is_rejected(controller=harness.controller):
        with pytest.raises(InputError, match="no episode has just been stored"):
            controller.discard_episode()

    harness.run_episode()
    harness.run_episode()
    harness.controller.discard_episode()
    assert_discard_is_rejected()
    harness.wait_until_idle()
    assert_discard_is_rejected()
    assert harness.controller.status.stored_count == 1
    harness.run_episode()
    harness.run_episode(Mode.DRIVE)
    assert_discard_is_rejected()
    harness.stick = None  # so that this episode never moves
    harness.run_episode()
    assert_discard_is_rejected()
    assert len(harness.updater.store) == 2
    restarted = ControllerHarness(harness.updater.store.path)
    assert_discard_is_rejected(restarted.controller)
    restarted.episode.close()


def test_discard_keeps_an_episode_that_another_process_stored_later(harness):
    harness.start_episode()
    harness.controller.stop_episode()
    with EpisodeStore(harness.updater.store.path) as other_store:
        other_numbers = other_store.add_episodes(harness.load_newest_episode())
    harness.controller.discard_episode()
    harness.wait_until_idle()
    assert [summary["number"] for summary in harness.updater.store.list_summaries()] == other_numbers


@pytest.mark.parametrize(("is_discarded", "expected_count"), [(False, 2), (True, 1)])
def test_unsaved_episode_blocks_the_next_until_it_is_saved_or_discarded(
    harness, monkeypatch, is_discarded, expected_count
):
    monkeypatch.setattr(harness.updater.store, "add_episodes", raise_model_error)
    harness.run_episode()
    assert harness.start_episode().command.speed == 0
    harness.wait_until_idle()
    assert (harness.controller.status.outcome, harness.controller.status.error) == ("unsaved", "the disk is full")
    monkeypatch.undo()
    if is_discarded:
        harness.controller.discard_episode()
    harness.controller.request_episode(harness.now, Mode.TEACH)
    harness.updater.wait()
    harness.advance(5)
    harness.controller.stop_episode()
    harness.wait_until_idle()
    assert (harness.controller.status.stored_count, harness.controller.status.error) == (expected_count, None)


def test_stick_must_be_recentred_after_an_episode(harness):
    harness.stick = (1.0, 0.0)
    harness.start_episode()
    harness.controller.stop_episode()
    assert harness.advance(3).command.speed == 0
    harness.stick = (0.0, 0.0)
    harness.advance()
    harness.stick = (1.0, 0.0)
    assert harness.advance().command.speed > 0


def test_request_is_manual_unless_the_policy_drives(harness):
    assert harness.advance().is_manual and harness.start_episode().is_manual
    harness.advance(60)
    harness.controller.stop_episode()
    harness.wait_until_idle()
    assert not harness.start_episode(Mode.DRIVE).is_manual
    harness.stick = (0.0, 1.0)
    assert harness.advance().is_manual


def test_obstacles_are_transformed_to_the_latest_pose():
    inputs = InputMonitor(PoseBuffer(BURGER))
    inputs.on_odometry(0.0, 7.0, (1.0, 1.0, 0.0))
    inputs.on_odometry(3.0, 10.0, (2.0, 1.0, np.pi / 2))
    inputs.on_obstacles(3.0, 7.0, Obstacles(np.array([[3.0, 0.0, 0.04]]), np.array([[1.0, 1.0]])))
    obstacles = inputs.get_obstacles(inputs.poses.latest.pose)
    assert np.allclose(obstacles.cylinders, [[0, -2, 0.04]]) and np.allclose(obstacles.points, [[1, 0]])


def test_reversing_robot_requires_unseen_points_and_transforms_them_to_the_latest_pose():
    inputs = InputMonitor(PoseBuffer(load_profile("burger")))
    inputs.on_odometry(0.0, 7.0, (1.0, 1.0, 0.0))
    inputs.on_odometry(3.0, 10.0, (2.0, 1.0, np.pi / 2))
    inputs.on_goal(3.0, None)
    inputs.record_heartbeat(3.0, InputSource.GUARD)
    inputs.on_obstacles(3.0, 7.0, NO_OBSTACLES)
    assert inputs.find_timed_out_input(3.0) == InputSource.OBSTACLE_EXTRACTOR
    inputs.on_unseen_points(7.0, np.array([[1.0, 1.0]]))
    inputs.on_obstacles(3.0, 7.0, NO_OBSTACLES)
    assert inputs.find_timed_out_input(3.0) is None
    assert np.allclose(inputs.get_obstacles(inputs.poses.latest.pose).unseen_points, [[1, 0]])


def test_policy_observes_the_braking_model_of_the_feedback(harness, monkeypatch):
    observations = []

    def select_action(observation):
        observations.append(observation)
        return PolicyOutput(ZERO_VELOCITY)

    harness.run_episode()
    monkeypatch.setattr(harness.updater.learner, "select_action", select_action)
    harness.braking = BrakingModel(1.7, (0.5, 1.0), 0.4)
    harness.start_episode(Mode.DRIVE)
    assert {observation.braking for observation in observations} == {harness.braking}


def test_hand_over_continues_the_episode_without_a_stop_and_stores_it_once(harness):
    harness.run_episode()
    assert harness.start_episode().is_manual
    for mode in (Mode.DRIVE, Mode.TEACH, Mode.PRACTISE):
        harness.controller.request_episode(harness.now, mode)
        request, status = harness.advance(), harness.controller.status
        assert request.command.speed > 0 and request.is_manual == (mode == Mode.TEACH)
        assert (status.state, status.episode_number, status.mode) == ("running", 2, mode)
    with pytest.raises(InputError, match="under way"):
        harness.controller.request_episode(harness.now, Mode.PRACTISE)
    harness.controller.stop_episode()
    episode = harness.load_newest_episode()
    assert (episode.mode, len(episode.steps), harness.controller.status.stored_count) == ("teach", 8, 2)


def test_untrained_robot_rejects_the_hand_over_and_continues_teaching(harness):
    harness.start_episode()
    with pytest.raises(InputError, match="untaught"):
        harness.controller.request_episode(harness.now, Mode.DRIVE)
    status = harness.controller.status
    assert harness.advance().is_manual and (status.state, status.mode, status.is_ready) == ("running", "teach", False)


@pytest.mark.parametrize("outcome", [Outcome.STOPPED, Outcome.DISCARDED, Outcome.RELEASED])
def test_no_motion_follows_an_episode_that_ends_after_a_hand_over(harness, outcome):
    harness.run_episode()
    harness.stick = (1.0, 0.0)
    harness.start_episode()
    harness.controller.request_episode(harness.now, Mode.DRIVE)
    assert harness.advance().command.speed > 0
    if outcome == Outcome.RELEASED:
        harness.enable_token = "second"
        harness.advance()
    elif outcome == Outcome.DISCARDED:
        harness.controller.discard_episode()
    else:
        harness.controller.stop_episode()
    assert {harness.advance().command for _ in range(20)} == {ZERO_VELOCITY}
    assert harness.controller.status.outcome == outcome


@pytest.mark.parametrize("learner_name", ["hedger", "jaql"])
def test_manual_driving_is_stored_without_a_goal_and_causes_no_motion(tmp_path, learner_name):
    harness = ControllerHarness(tmp_path / "robot.jaql", learner_name)
    with closing(harness.controller):
        harness.drive_manually(step_count=5)
        assert harness.controller.status.stored_count == 0  # 1 s is below the minimum duration
        harness.drive_manually()
        episode, status = harness.load_newest_episode(), harness.controller.status
        assert (episode.outcome, episode.goal) == ("manual", None)
        assert (episode.steps["speed"] == BURGER.speed).sum() == 15
        assert (status.stored_count, status.episode_number, status.outcome) == (1, 0, None)
        assert {harness.advance().command for _ in range(5)} == {ZERO_VELOCITY}


def test_manual_driving_is_stored_before_the_next_episode_starts(harness):
    harness.stick = (1.0, 0.0)
    harness.advance(15)
    harness.controller.request_episode(harness.now, Mode.TEACH)
    assert harness.controller.status.state == "waiting"
    harness.updater.wait()
    harness.advance()
    assert (harness.controller.status.state, harness.controller.status.stored_count) == ("running", 1)


def test_motion_by_another_node_while_disabled_is_not_stored_as_manual_driving(harness):
    harness.stick = (1.0, 0.0)
    harness.advance(15)
    harness.enable_token = None
    harness.advance(2)
    release_x = harness.x
    for _ in range(20):
        harness.x += 0.03
        harness.advance()
    assert harness.load_newest_episode().poses[:, 0].max() <= release_x


def test_discard_deletes_the_latest_episode_and_never_manual_driving(harness):
    harness.drive_manually()
    with pytest.raises(InputError, match="no episode has just been stored"):
        harness.controller.discard_episode()
    harness.run_episode()
    harness.drive_manually()
    harness.controller.discard_episode()
    harness.wait_until_idle()
    assert [summary["outcome"] for summary in harness.updater.store.list_summaries()] == ["manual"] * 2


def test_failed_write_of_manual_driving_is_not_an_error_and_is_retried(harness, monkeypatch):
    harness.run_episode()
    monkeypatch.setattr(harness.updater.store, "add_episodes", raise_model_error)
    harness.drive_manually()
    assert (harness.controller.status.stored_count, harness.controller.status.error) == (1, None)
    assert not harness.start_episode(Mode.DRIVE).is_manual
    harness.controller.stop_episode()
    monkeypatch.undo()
    harness.drive_manually()
    assert harness.controller.status.stored_count == 3


def test_request_retries_a_failed_save_while_manual_driving_is_being_stored(harness, monkeypatch):
    monkeypatch.setattr(harness.updater.store, "add_episodes", raise_model_error)
    harness.run_episode()
    monkeypatch.undo()
    harness.stick = (1.0, 0.0)
    harness.advance(15)
    harness.inputs.poses.report_jump()  # queues the recording
    assert harness.updater.is_busy
    harness.controller.request_episode(harness.now, Mode.TEACH)
    harness.updater.wait()
    assert (harness.controller.status.stored_count, harness.controller.status.error) == (2, None)
