"""Episodes over ROS: which steps are stored, and how the model changes. They run in lockstep simulated time."""

import resource
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from jaql_nav.common.geometry import Velocity
from jaql_nav.sim.hardware import Dynamics
from test.support.robot_harness import LONG_TIMEOUT_MARGIN, SIMULATED_TIME_OPTIONS, RobotHarness

# File permissions do not apply to root, so the process clears its own capabilities, as described in capset(2).
UNPRIVILEGED_LEARNER_SCRIPT = """
import ctypes, runpy
CAPABILITY_VERSION_3 = 0x20080522
assert ctypes.CDLL(None).capset((ctypes.c_uint32 * 2)(CAPABILITY_VERSION_3, 0), (ctypes.c_uint32 * 6)()) == 0
runpy.run_module("jaql_nav.ros.learner", run_name="__main__")
"""


@pytest.fixture(scope="module")
def shared_harness(tmp_path_factory, profile, trained_model):
    directory = tmp_path_factory.mktemp("harness")
    with RobotHarness(directory, profile, patience=LONG_TIMEOUT_MARGIN, **SIMULATED_TIME_OPTIONS) as harness:
        shutil.copy(trained_model, harness.model_path)
        yield harness.prepare_nodes().enable_lockstep()


def wait_for_save_error(harness, expected):
    harness.wait_for_diagnostic("learner: model", "not saved")
    harness.wait_until(lambda: expected in (harness.status.error or ""), f"the error '{expected}'")


def wait_for_goal_loss(harness, cause):
    harness.wait_for_diagnostic("goal_memory: goal", cause)
    harness.wait_until(lambda: harness.status.goal is None, "the goal to be cleared")


def test_stick_overrides_policy_in_practise_and_those_steps_are_stored(harness):
    def count_override_commands():
        return sum(feedback.command.turn == pytest.approx(-0.74) for feedback in harness.feedback[-10:])

    harness.start_episode("practise")
    harness.gamepad.stick = (0.0, -0.37)
    harness.wait_until(lambda: count_override_commands() == 10, "the override")
    harness.gamepad.stick = (0.0, 0.0)
    harness.wait_until(lambda: harness.robot.command.turn > 0, "the policy to steer back")
    harness.gamepad.click_button("stop")
    assert harness.wait_for_outcome() == "stopped"
    steps = harness.load_latest_episode().steps
    assert np.isclose(steps["turn"][~steps["guarded"]], -0.74).sum() >= 3


def test_episode_stores_filtered_commands_and_not_requested_commands(harness):
    harness.robot.set_scene(posts=[(0.9, 0.0)])
    harness.start_episode("teach")
    assert harness.wait_for_outcome() == "blocked"
    episode = harness.load_latest_episode()
    slowed_steps = episode.steps[(episode.steps["speed"] > 0) & (episode.steps["speed"] < 0.39)]
    assert len(slowed_steps) and slowed_steps["guarded"].all()
    assert episode.reward == -1


def test_constant_stick_cannot_drive_into_post(harness):
    harness.robot.set_scene(posts=[(1.0, 0.0)])
    harness.gamepad.stick = (1.0, 0.0)
    harness.start_episode("teach")
    assert harness.wait_for_outcome() == "blocked"
    harness.assert_stationary()
    assert not harness.robot.simulation.contacts


def test_operator_can_rotate_and_reverse_away_from_post(harness):
    harness.robot.set_scene(posts=[(0.6, 0.0)])
    harness.start_driving()
    harness.wait_for_reason("stopped for an obstacle")
    for stick in ((0.0, 1.0), (-1.0, 0.0)):
        harness.gamepad.stick = stick
        harness.wait_until(lambda stick=stick: harness.robot.command == pytest.approx((0.4 * stick[0], 2.0 * stick[1])))


def test_uncommanded_reverse_motion_ends_episode_and_is_not_stored(harness):
    harness.start_episode("teach")
    harness.wait_for_feedback_count(12)  # longer than `stop_time`, whose steps are not stored either
    harness.robot.override_command = Velocity(-0.15, 0.0)
    assert harness.wait_for_outcome() == "overridden"
    episode = harness.load_latest_episode()
    x, y, yaw = episode.poses.T
    displacements = np.diff(x) * np.cos(yaw[:-1]) + np.diff(y) * np.sin(yaw[:-1])
    assert episode.reward == 0 and displacements.min() > -0.001 and displacements[-1] > 0.03


def test_bumper_ends_episode_as_collision(harness):
    harness.start_episode("teach")
    harness.robot.message_mutators["bumper"] = lambda message: setattr(message, "data", True)
    harness.robot.disabled_topics.clear()
    assert harness.wait_for_outcome() == "collision"
    harness.wait_until_stopped()
    harness.robot.message_mutators.clear()
    harness.wait_for_feedback_count(3)  # the bumper must be released before the next test disables its topic


def test_odometry_jump_ends_episode_and_clears_goal(harness):
    harness.start_episode("teach", goal=(5.0, 0.0))
    with harness.robot.lock:
        harness.robot.simulation.odometry = (*harness.status.goal, 0.0)
    assert harness.wait_for_outcome() in ("odometry_jump", "no_goal")  # depends on which node detects it first
    harness.wait_until_stopped()
    assert harness.load_latest_episode().reward == 0
    wait_for_goal_loss(harness, "odometry jumped")
    response = harness.call_service("drive")
    assert not response.success and "there is no goal" in response.message


def test_carried_message_clears_goal(harness):
    harness.robot.send_relative_goal(2.0)
    harness.robot.set_scene()
    wait_for_goal_loss(harness, "carried")


def test_drift_warning_is_cleared_by_marking_goal_again(harness):
    harness.robot.send_relative_goal(10.0)
    harness.start_driving(stick=(0.0, 1.0))
    harness.wait_for_diagnostic("goal_memory: goal", "mark the goal again")
    harness.gamepad.stick = (0.0, 0.0)
    harness.gamepad.click_button("mark_goal")
    harness.wait_until(lambda: harness.get_diagnostic_message("goal_memory: goal").startswith("the goal is at"))


def test_discard_abandons_current_episode_or_else_deletes_latest(harness):
    stored_count = harness.status.stored_count
    harness.start_episode("teach")
    harness.gamepad.click_button("discard_run")
    assert (harness.wait_for_outcome(), harness.status.stored_count) == ("discarded", stored_count)
    harness.wait_for_diagnostic("joystick_teacher: button", "the episode is discarded")
    harness.wait_until_stopped()
    harness.start_episode("teach")
    harness.call_service("stop")
    harness.wait_until(lambda: harness.status.stored_count == stored_count + 1)
    harness.gamepad.click_button("discard_run")
    harness.wait_until(lambda: harness.status.stored_count == stored_count and harness.status.state == "idle")
    harness.wait_for_diagnostic("joystick_teacher: button", "deleting the latest episode")


def test_stick_drives_while_save_is_blocked_and_failed_save_is_retried(harness):
    def try_drive_during_save():
        """On a loaded machine the save may time out before the robot moves. Requesting an episode restarts it."""
        if harness.status.error:
            harness.request_episode("drive")
        harness.call_service("stop")
        harness.wait_until_stopped()
        harness.gamepad.stick = (-1.0, 0.0)
        harness.wait_until(lambda: harness.robot.is_moving and harness.status.outcome, "manual driving")
        state, harness.gamepad.stick = harness.status.state, (0.0, 0.0)
        harness.wait_until_stopped()
        return state == "learning"

    stored_count = harness.status.stored_count
    harness.start_episode("teach")
    with closing(sqlite3.connect(harness.model_path, isolation_level=None)) as other_connection:
        other_connection.execute("BEGIN IMMEDIATE")
        harness.wait_until(try_drive_during_save, "manual driving during the save")
        wait_for_save_error(harness, "locked")
        harness.wait_for_state("idle")
        harness.assert_stationary()
    harness.start_episode("drive")
    assert (harness.status.error, harness.status.stored_count) == (None, stored_count + 1)


def test_full_disk_prevents_new_episode_until_previous_is_saved(harness):
    stored_count, learner_pid = harness.status.stored_count, harness.processes["learner"].pid
    harness.start_episode("teach")
    limits = resource.prlimit(learner_pid, resource.RLIMIT_FSIZE)
    resource.prlimit(learner_pid, resource.RLIMIT_FSIZE, (8192, limits[1]))
    try:
        harness.call_service("stop")
        wait_for_save_error(harness, "the disk is")
        harness.wait_until_stopped()
        start_index = len(harness.robot.received_commands)
        harness.call_service("practise")
        harness.wait_until(lambda: harness.status.outcome == "unsaved")
        harness.assert_stationary()
        assert not harness.robot.has_moved_since(start_index) and harness.status.stored_count == stored_count
    finally:
        resource.prlimit(learner_pid, resource.RLIMIT_FSIZE, limits)
    harness.start_episode("drive")
    assert (harness.status.error, harness.status.stored_count) == (None, stored_count + 1)


def test_teach_and_practise_are_refused_if_the_model_is_read_only(tmp_path, profile, trained_model):
    with RobotHarness(tmp_path, profile, patience=LONG_TIMEOUT_MARGIN) as harness:
        shutil.copy(trained_model, harness.model_path)
        harness.model_path.chmod(0o444)
        harness.start_nodes("learner", program=["-c", UNPRIVILEGED_LEARNER_SCRIPT])
        harness.prepare_nodes().robot.send_relative_goal(30.0)
        harness.enable_motion()
        for mode in ("teach", "practise"):
            response = harness.call_service(mode)
            assert not response.success and "read-only" in response.message
        harness.assert_stationary()
        harness.start_driving()
        harness.wait_for_feedback_count(40)  # long enough to be recorded as manual driving
        harness.gamepad.stick = (0.0, 0.0)
        harness.start_episode("drive")
        assert harness.status.error is None
        assert harness.model_path.read_bytes() == trained_model.read_bytes()


def test_response_slower_than_stop_time_is_reported_and_logged(harness):
    harness.robot.set_scene(dynamics=Dynamics(delay=0.9))
    harness.start_driving()
    harness.wait_for_diagnostic("guard: stop time", "the robot is slow")
    harness.wait_until(lambda: "the robot is slow" in harness.read_log("guard"))
    harness.wait_until(lambda: harness.feedback[-1].braking.stop_time > 0.6, "the measured stop time in the feedback")
