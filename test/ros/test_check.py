"""`jaql check` against fake drivers."""

import json
import math
import re
import subprocess
import sys
import time

import pytest
import yaml
from geometry_msgs.msg import Quaternion, Twist, TwistStamped

from jaql_nav import ProfileError
from jaql_nav.profile import load_profile
from jaql_nav.ros.common import topics
from test.support.fake_drivers import FakeGamepad, FakeRobot
from test.support.ros_harness import RosHarness

TIMEOUT = 180.0  # seconds
DRAFT_NAME = "draft.yaml"


def wait_for_check_output(harness, options, expected_exit_code, expected_texts):
    """Repeat `jaql check` until it gives the expected result, and return its output.

    It samples for a fixed duration, so on a loaded machine it may correctly report a slow or undiscovered topic.
    """
    command = [sys.executable, "-m", "jaql_nav", "check", "--seconds=2", f"--output={DRAFT_NAME}", *options]
    deadline = time.monotonic() + TIMEOUT
    while True:
        (harness.directory / DRAFT_NAME).unlink(missing_ok=True)
        process = subprocess.run(
            command, env=harness.env, cwd=harness.directory, capture_output=True, text=True, timeout=TIMEOUT
        )
        output = process.stdout + process.stderr
        assert "Traceback" not in output
        missing_texts = [text for text in expected_texts if text not in output]
        if process.returncode == expected_exit_code and not missing_texts:
            return output
        assert time.monotonic() < deadline, f"exit code {process.returncode}, missing {missing_texts}:\n{output}"


def test_a_correct_robot_passes_receives_no_command_and_gets_a_draft_profile(tmp_path, profile):
    with RosHarness(tmp_path, "r2") as harness:
        robot = FakeRobot(harness, profile, TwistStamped, topics.RECENT)
        robot.set_scene([(1.0, 0.5)])
        FakeGamepad(harness).pressed_buttons = {9}
        expected_texts = ["/r2/scan: LaserScan, best effort", "as TwistStamped", "9 (dead-man)"]
        output = wait_for_check_output(harness, ["--namespace", "r2", "--robot", str(profile)], 0, expected_texts)
        assert not robot.received_commands
    nearest_position = re.search(r"(\S+) m ahead and (\S+) m left", output).groups()
    assert math.dist(map(float, nearest_position), (1.0, 0.5)) < 0.06
    assert load_profile(tmp_path / DRAFT_NAME) == load_profile(profile)


def test_each_problem_is_reported_with_its_fix_and_a_draft_without_a_mount_does_not_load(tmp_path, profile):
    def add_self_hits(scan):
        scan.ranges[10] = scan.ranges[11] = 0.14

    def set_zero_quaternion(odometry):
        odometry.pose.pose.orientation = Quaternion(w=0.0)

    expected_texts = [
        "scan:=/lidar/scan",
        "nothing subscribes to /cmd_vel",
        "96 days behind",
        "gamepad:=xbox",
        "laser.min_range: 0.15",
        "measure the mount",
        "quaternion of zeros",
    ]
    with RosHarness(tmp_path) as harness:
        robot = FakeRobot(harness, profile, command_type=None, remappings={"scan": "lidar/scan"})
        robot.stamp_offsets["odom"] = -96 * 86400
        robot.message_mutators.update(scan=add_self_hits, odom=set_zero_quaternion)
        FakeGamepad(harness, "xbox")
        wait_for_check_output(harness, [], 1, expected_texts)
    with pytest.raises(ProfileError, match="laser"):
        load_profile(tmp_path / DRAFT_NAME)


def test_nav2_parameters_give_the_footprint_that_is_checked_and_drafted(tmp_path, profile):
    footprint = ((0.3, 0.2), (-0.2, 0.2), (-0.2, -0.2), (0.3, -0.2))
    parameters = {
        "controller_server": {"ros__parameters": {"FollowPath": {"vx_max": 0.8, "vx_min": -0.35}}},
        "local_costmap": {"ros__parameters": {"footprint": json.dumps(footprint)}},
    }
    (tmp_path / "nav2.yaml").write_text(yaml.safe_dump(parameters))
    with RosHarness(tmp_path) as harness:
        FakeRobot(harness, profile).set_scene([(1.0, 0.5)])
        FakeGamepad(harness).pressed_buttons = {9}
        options = ["--robot", str(profile), "--nav2-params", "nav2.yaml"]
        wait_for_check_output(harness, options, 0, ["no returns inside the footprint"])
    draft = load_profile(tmp_path / DRAFT_NAME)
    assert (set(draft.footprint), draft.max_speed, draft.max_reverse_speed) == (set(footprint), 0.8, 0.35)
    assert draft.laser == load_profile(profile).laser


def test_a_built_in_robot_is_checked_on_its_vendor_topics_and_the_given_topics(tmp_path):
    options = ["--robot", "rosbot", "--joy", "gamepad", "--cmd-vel", "wheels"]
    expected_texts = [
        "/wheels is subscribed as Twist",
        "/scan_filtered: LaserScan",
        "/odometry/filtered: Odometry",
        "/gamepad has no publisher",
    ]
    with RosHarness(tmp_path) as harness:
        FakeRobot(harness, "rosbot", remappings={"scan": "scan_filtered", "odom": "odometry/filtered"})
        harness.create_subscription(topics.Topic("wheels", Twist, topics.RELIABLE), lambda _: None)
        output = wait_for_check_output(harness, options, 1, expected_texts)
    assert ":=" not in output


@pytest.mark.parametrize(
    ("options", "expected_text"),
    [([], "/scan has no publisher"), (["--scan", "a b"], "Error: Invalid"), (["--namespace", "a b"], "Error: Invalid")],
)
def test_a_missing_robot_or_an_invalid_name_is_reported(tmp_path, options, expected_text):
    with RosHarness(tmp_path) as harness:
        wait_for_check_output(harness, options, 1, [expected_text])
