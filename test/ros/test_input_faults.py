"""Faulty lasers, gamepads and goals, and the bumper, over real DDS.

The shared nodes run in lockstep simulated time with a long timeout margin, so no result depends on the machine's load.
"""

import math
import shutil
from array import array

import pytest

from jaql_nav.common.enums import FilterReason
from jaql_nav.profile import load_profile
from jaql_nav.safety.interlock import FROZEN_GAMEPAD_TIMEOUT
from jaql_nav.sim.hardware import Lidar
from test.support.fake_drivers import FakeLaser
from test.support.robot_harness import LONG_TIMEOUT_MARGIN, SHORT_TIMEOUT_MARGIN, UNOBSERVED_SECTOR, RobotHarness

POST_AHEAD = (1.5, 0.0)
FAULT_DISTANCE = 0.3  # metres of travel after which a laser fails
FROZEN_GAMEPAD = "joy has not changed"
FRONT_LIDAR, REAR_LIDAR = Lidar(180, first=-math.pi / 2, view=math.pi), Lidar(180, first=math.pi / 2, view=math.pi)


@pytest.fixture(scope="module")
def shared_harness(tmp_path_factory, profile, trained_model):
    directory, robot_options = tmp_path_factory.mktemp("harness"), {"real_time_factor": 4}
    with RobotHarness(
        directory, profile, "", robot_options, patience=LONG_TIMEOUT_MARGIN, use_sim_time=True
    ) as harness:
        shutil.copy(trained_model, harness.model_path)
        yield harness.prepare_nodes().enable_lockstep()


def assert_scan_fault_ends_episode(harness, inject_fault, expected_reason, lidar=None):
    """Drive at a post. From FAULT_DISTANCE on, `inject_fault` is called with each scan before it is published."""
    robot, start_index = harness.robot, len(harness.feedback)
    robot.set_scene([POST_AHEAD], lidar=lidar)
    harness.wait_for_cylinder(POST_AHEAD)
    robot.message_mutators["scan"] = lambda scan: robot.simulation.pose[0] > FAULT_DISTANCE and inject_fault(scan)
    robot.send_relative_goal(30.0)
    harness.enable_motion()
    harness.request_episode("teach")
    assert harness.wait_for_outcome() == "no_scan"
    harness.wait_until_stopped()
    harness.assert_stationary()
    assert not robot.simulation.contacts and robot.simulation.pose[0] > FAULT_DISTANCE
    assert any(f"scan is unusable: {expected_reason}" in (item.reason or "") for item in harness.feedback[start_index:])


def measure_motion_duration(harness):
    """Wait until the robot is at rest. Returns the simulated seconds for which it was commanded straight ahead."""
    simulation = harness.robot.simulation
    harness.wait_until(lambda: simulation.velocity.speed < 1e-3, "the robot to be at rest")
    return simulation.pose[0] / (simulation.dynamics.speed_gain * simulation.profile.speed)


@pytest.mark.parametrize("blank_range", [0.0, math.nan])
@pytest.mark.parametrize("uses_infinity", [True, False])
def test_blank_laser_ends_episode_without_contact(harness, blank_range, uses_infinity):
    def blank_scan(scan):
        scan.ranges = array("f", [blank_range] * len(scan.ranges))

    lidar = Lidar(missing=math.inf if uses_infinity else blank_range)
    assert_scan_fault_ends_episode(harness, blank_scan, FilterReason.BLANK_LASER, lidar)


def test_frozen_laser_with_new_stamps_ends_episode_without_contact(harness):
    frozen_ranges = array("f")

    def freeze_scan(scan):
        if not frozen_ranges:
            frozen_ranges.extend(scan.ranges)
        scan.ranges = frozen_ranges

    assert_scan_fault_ends_episode(harness, freeze_scan, FilterReason.FROZEN_LASER)


def test_stale_scan_ends_episode_without_contact(harness):
    robot, default_delay_steps = harness.robot, harness.robot.scan_delay_steps

    def delay_scans(_):
        robot.scan_delay_steps = 16  # 0.8 s, against a stop_time of 0.6 s

    try:
        assert_scan_fault_ends_episode(harness, delay_scans, FilterReason.STALE_SCAN)
    finally:
        with robot.lock:
            robot.message_mutators.clear()
            robot.scan_delay_steps = default_delay_steps


def test_empty_floor_is_drivable(harness):
    harness.start_episode("drive", goal=(2.0, 0.0))
    assert harness.wait_for_outcome() == "goal"


@pytest.mark.parametrize("missing_range", [math.inf, 0.0, math.nan])
def test_floor_is_drivable_after_last_post_leaves_laser_range(harness, missing_range):
    harness.robot.set_scene([(-0.6, 0.0)], lidar=Lidar(reach=1.5, missing=missing_range))
    harness.wait_for_cylinder((-0.6, 0.0))
    harness.start_episode("drive", goal=(2.5, 0.0))
    assert harness.wait_for_outcome() == "goal"


@pytest.mark.parametrize("front_lidar", [FRONT_LIDAR, Lidar()], ids=["half_circle", "full_circle"])
def test_silent_front_laser_stops_only_forward_motion(tmp_path, profile, trained_model, front_lidar):
    front, rear = (FakeLaser("laser", load_profile(profile).laser, lidar) for lidar in (front_lidar, REAR_LIDAR))
    with RobotHarness(tmp_path, profile, "", {"lasers": [rear]}, patience=LONG_TIMEOUT_MARGIN) as harness:
        shutil.copy(trained_model, harness.model_path)
        harness.start_nodes("guard", patience=SHORT_TIMEOUT_MARGIN)
        harness.prepare_nodes().robot.lasers = [rear, front]
        harness.robot.set_scene([(1.0, 0.7), (-1.0, 0.7)])
        harness.wait_for_cylinder((1.0, 0.7))
        harness.wait_for_diagnostic("guard: laser 2", "the laser is at")
        harness.start_episode("drive")
        harness.robot.lasers = [rear]
        assert harness.wait_for_outcome() == "no_scan"
        harness.assert_only_reverse_is_allowed(UNOBSERVED_SECTOR)


def test_unchanged_gamepad_ends_teach_episode_within_timeout(harness):
    harness.start_episode("teach")
    assert harness.wait_for_outcome() == "no_gamepad"
    assert FROZEN_GAMEPAD_TIMEOUT - 1 < measure_motion_duration(harness) <= FROZEN_GAMEPAD_TIMEOUT
    harness.assert_stationary()


def test_unchanged_gamepad_stops_manual_driving_within_timeout_until_next_press(harness):
    harness.start_driving()
    harness.wait_for_reason(FROZEN_GAMEPAD)
    assert FROZEN_GAMEPAD_TIMEOUT - 1 < measure_motion_duration(harness) <= FROZEN_GAMEPAD_TIMEOUT
    harness.assert_stationary()
    harness.start_driving()


def test_unchanged_gamepad_does_not_end_autonomous_episode(harness):
    harness.start_episode("drive", goal=(5.5, 0.0))
    assert harness.wait_for_outcome() == "goal"
    assert measure_motion_duration(harness) > FROZEN_GAMEPAD_TIMEOUT + 2


def test_drive_is_refused_after_refused_goal_until_new_goal(harness):
    harness.robot.send_relative_goal(5.0)
    harness.enable_motion()
    harness.robot.send_goal(1.0, 1.0, "unknown")
    harness.wait_for_diagnostic("goal_memory: goal", "a new goal was refused")
    harness.wait_until(lambda: harness.status.goal is None, "the goal to be cleared")
    response = harness.call_service("drive")
    assert not response.success and "there is no goal" in response.message
    harness.assert_stationary()
    harness.start_episode("drive")


def test_pressed_bumper_stops_only_forward_motion_between_episodes(harness):
    robot = harness.robot
    harness.start_driving()
    robot.message_mutators["bumper"] = lambda message: setattr(message, "data", True)
    robot.disabled_topics.clear()
    harness.wait_for_reason(FilterReason.BUMPER)
    harness.assert_only_reverse_is_allowed(FilterReason.BUMPER)
    robot.message_mutators.clear()
    harness.gamepad.stick = (1.0, 0.0)
    harness.wait_until(lambda: robot.command.speed > 0, "forward motion after the bumper is released")
