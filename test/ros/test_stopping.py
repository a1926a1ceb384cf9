"""The fake base keeps its last command indefinitely, so each stop here is a zero that the base received."""

import math
import os
import signal
from array import array

import pytest

from jaql_nav.common.geometry import ZERO_VELOCITY, Velocity
from jaql_nav.sim.hardware import Dynamics, Lidar
from test.support.robot_harness import (
    DEADMAN_RELEASED,
    LONG_TIMEOUT_MARGIN,
    NEW_PRESS_REQUIRED,
    SHORT_TIMEOUT_MARGIN,
    SIMULATED_TIME_OPTIONS,
    RobotHarness,
)

GUARD_WITHOUT_RESEND = """
from unittest import mock
from jaql_nav.ros import guard
with mock.patch.object(guard, "_RESEND_PERIOD", float("inf")):
    guard.main()
"""

GUARD_THAT_RAISES_IN_REVERSE = """
from jaql_nav.ros import guard
original = guard.CollisionMonitor.filter_command
def filter_command(self, now, requested):
    return 1 / 0 if requested.speed < 0 else original(self, now, requested)
guard.CollisionMonitor.filter_command = filter_command
guard.main()
"""


def assert_new_press_required(harness):
    harness.wait_for_reason(NEW_PRESS_REQUIRED)
    harness.assert_stationary()
    harness.gamepad.stick = (0.0, 0.0)
    harness.start_driving()


def wait_for_motion_diagnostic(harness, expected):
    harness.wait_until(lambda: harness.get_diagnostic_message("guard: motion") == expected, f"'{expected}'")


def test_stick_has_no_effect_without_deadman(harness):
    harness.gamepad.stick = (1.0, 0.5)
    harness.assert_stationary()
    wait_for_motion_diagnostic(harness, DEADMAN_RELEASED)


def test_episode_waits_for_deadman_and_ends_at_its_release(harness):
    harness.robot.send_relative_goal(30)
    harness.request_episode("drive")
    harness.assert_stationary()
    assert harness.status.state == "waiting"
    harness.start_driving(stick=(0.0, 0.0))
    harness.wait_for_state("running")
    harness.gamepad.release_deadman()
    harness.wait_until_stopped()
    assert harness.wait_for_outcome() == "released"
    harness.enable_motion()
    harness.assert_stationary()


def test_guard_stops_publishing_cmd_vel_while_motion_is_disabled(harness):
    commands = harness.robot.received_commands

    def is_cmd_vel_idle():
        previous_count = len(commands)
        harness.wait_for_feedback_count(5)
        return len(commands) == previous_count

    harness.start_driving()
    harness.gamepad.release_deadman()
    harness.wait_until_stopped()
    harness.wait_until(is_cmd_vel_idle, "no messages on cmd_vel")
    assert [command for _, command in commands[-2:]] == [ZERO_VELOCITY, ZERO_VELOCITY]


def test_gamepad_timeout_stops_robot_until_new_press(harness):
    harness.start_driving()
    harness.gamepad.is_connected = False
    harness.wait_until_stopped()
    wait_for_motion_diagnostic(harness, "joy has timed out")
    harness.gamepad.is_connected = True
    assert_new_press_required(harness)


def test_gamepad_with_repeated_stamp_times_out(harness):
    harness.start_driving()
    harness.gamepad.frozen_stamp = 1.0
    harness.wait_until_stopped()
    harness.wait_for_reason("joy repeats one stamp")


@pytest.mark.parametrize("topic, outcome", [("scan", "no_scan"), ("odom", "no_odometry")])
@pytest.mark.parametrize(
    "fault, reason", [("disabled_topics", "has timed out"), ("frozen_stamp_topics", "repeats one stamp")]
)
def test_sensor_timeout_ends_turning_episode_with_zero_reward(harness, topic, outcome, fault, reason):
    harness.gamepad.stick = (0.0, 0.6)
    harness.start_episode("teach")
    getattr(harness.robot, fault).add(topic)
    harness.wait_until_stopped()
    wait_for_motion_diagnostic(harness, f"{topic} {reason}")
    assert harness.wait_for_outcome() == outcome
    episode = harness.load_latest_episode()
    assert (episode.outcome, episode.reward) == (outcome, 0)
    getattr(harness.robot, fault).remove(topic)
    assert_new_press_required(harness)


def test_nan_odometry_stops_robot(harness):
    harness.start_driving()
    harness.robot.message_mutators["odom"] = lambda message: setattr(message.pose.pose.position, "x", math.nan)
    harness.wait_until_stopped()
    harness.wait_for_reason("odom is unusable")
    assert all(process.poll() is None for process in harness.processes.values())


def test_scan_with_all_ranges_at_minimum_is_rejected_and_not_stored(harness):
    def cover_laser(scan):
        scan.ranges = array("f", [scan.range_min] * len(scan.ranges))

    harness.robot.send_relative_goal(30)
    stored_count = harness.status.stored_count
    harness.robot.message_mutators["scan"] = cover_laser
    harness.wait_for_reason("scan is unusable: every range is at the laser's minimum")
    harness.gamepad.press_deadman()
    harness.request_episode("teach")
    harness.assert_stationary()
    harness.call_service("stop")
    assert (harness.wait_for_outcome(), harness.status.stored_count) == ("stopped", stored_count)


def test_each_scan_triggers_command_while_learner_is_suspended(tmp_path, profile):
    with RobotHarness(tmp_path, profile, patience=LONG_TIMEOUT_MARGIN) as harness:
        robot = harness.robot
        harness.start_nodes("guard", program=["-c", GUARD_WITHOUT_RESEND])  # so only scans can trigger commands
        harness.prepare_nodes().start_driving()
        harness.processes["learner"].send_signal(signal.SIGSTOP)
        with robot.lock:
            robot.disabled_topics.add("scan")
            robot.message_mutators["scan"] = lambda _: robot.disabled_topics.add("scan")  # one scan at a time
        for _ in range(10):
            previous_count = len(robot.received_commands)
            robot.disabled_topics.discard("scan")
            harness.wait_until(lambda count=previous_count: len(robot.received_commands) > count, "a command")
            assert robot.is_moving


def test_suspended_learner_stops_robot_and_its_late_requests_are_ignored(harness):
    harness.start_episode("drive")
    start_index = len(harness.feedback)
    harness.processes["learner"].send_signal(signal.SIGSTOP)
    harness.wait_until_stopped()
    enabled_feedback = [feedback for feedback in harness.feedback[start_index:] if feedback.enable_token]
    assert len(enabled_feedback) == len(set(enabled_feedback))  # publishing a repeat could block the guard node
    harness.processes["learner"].send_signal(signal.SIGCONT)
    assert harness.wait_for_outcome() == "no_learner"
    assert_new_press_required(harness)


@pytest.mark.parametrize("node", ["learner", "obstacle_extractor", "goal_memory", "joystick_teacher"])
def test_killed_node_ends_episode_and_its_restart_causes_no_motion(harness, node):
    harness.start_episode("drive")
    harness.stop_process(node, signal.SIGKILL)
    harness.wait_until_stopped()
    harness.wait_for_reason(node)
    if node != "learner":
        assert harness.wait_for_outcome() == f"no_{node}"
    harness.gamepad.stick, start_index = (1.0, 0.0), len(harness.robot.received_commands)
    harness.start_nodes(node)
    harness.wait_for_reason(NEW_PRESS_REQUIRED)
    harness.assert_stationary()
    assert not harness.robot.has_moved_since(start_index)


def test_restarted_guard_stops_base_and_ignores_already_pressed_deadman(harness):
    harness.start_episode("drive")
    harness.gamepad.stick = (1.0, 0.0)
    (failsafe_id,) = harness.list_child_ids("guard")
    os.kill(failsafe_id, signal.SIGSTOP)  # so that neither process can react to the other's exit
    harness.stop_process("guard", signal.SIGKILL)
    os.kill(failsafe_id, signal.SIGKILL)
    assert harness.robot.is_moving
    harness.start_nodes("guard")
    harness.wait_until_stopped()
    assert harness.wait_for_outcome() == "no_guard"
    assert_new_press_required(harness)


@pytest.mark.parametrize("signal_name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGTSTP"])
def test_guard_sends_zeros_on_signal(harness, signal_name):
    harness.start_driving()
    assert harness.stop_process("guard", signal.Signals[signal_name]) == 0
    harness.wait_until_stopped()


def test_guard_sends_zeros_on_exception(harness):
    harness.stop_process("guard")
    harness.start_nodes("guard", program=["-c", GUARD_THAT_RAISES_IN_REVERSE])
    harness.start_driving()
    harness.gamepad.stick = (-1.0, 0.0)
    assert harness.wait_for_exit("guard") == 1
    harness.wait_until_stopped()
    assert "ZeroDivisionError" in harness.read_log("guard")


@pytest.mark.parametrize("signal_name", ["SIGINT", "SIGTERM"])
def test_learner_stops_robot_and_saves_episode_on_signal(harness, signal_name):
    signal_number = signal.Signals[signal_name]
    harness.start_episode("teach", goal=(20.0 + signal_number, 0.0))
    goal = harness.status.goal
    assert harness.stop_process("learner", signal_number) == 0
    harness.wait_until_stopped()
    episode = harness.load_latest_episode()
    assert (episode.outcome, episode.goal) == ("stopped", goal)


def test_watchdogs_continue_while_simulated_time_is_paused(tmp_path, profile):
    with RobotHarness(tmp_path, profile, patience=SHORT_TIMEOUT_MARGIN, **SIMULATED_TIME_OPTIONS) as harness:
        harness.prepare_nodes().start_driving()
        harness.robot.is_clock_published = False
        harness.wait_until_stopped()
        harness.wait_for_reason("the learner node has timed out")


def test_post_from_delayed_scan_during_rotation_is_mapped_at_its_true_position(tmp_path, profile):
    with RobotHarness(tmp_path, profile, patience=LONG_TIMEOUT_MARGIN, **SIMULATED_TIME_OPTIONS) as harness:
        robot, feedback_count = harness.prepare_nodes().robot, 0
        rotation_commands = iter([Velocity(0.0, math.pi / 1.5)] * 30)  # exactly half a turn

        def rotate_in_lockstep():
            """One step for each feedback message, so that load cannot add to the scan's delay."""
            nonlocal feedback_count
            if len(harness.feedback) == feedback_count:
                return True
            feedback_count, robot.override_command = len(harness.feedback), next(rotation_commands, None)
            if robot.override_command is None:
                robot.should_pause = lambda: False
            return False

        robot.scan_delay_steps = 4
        robot.set_scene([(1.0, 0.0)], lidar=Lidar(first=-1.0, view=2.0), dynamics=Dynamics(0, 0, 1, 1, 0, 0))
        harness.wait_for_cylinder((1.0, 0.0))
        robot.should_pause, simulation = rotate_in_lockstep, robot.simulation
        harness.wait_until(lambda: abs(simulation.pose[2]) > 3.14, "half a turn")
        harness.start_driving(stick=(-1.0, 0.0))
        harness.wait_until(
            lambda: simulation.contacts or (harness.feedback[-1].reason or "").startswith("stopped"),
            "a stop or contact",
        )
        assert not simulation.contacts and simulation.pose[0] > 0.3
