"""Nodes that are started one by one, with no `gamepad` parameter, use their robot's default layout."""

import pytest

from test.support.robot_harness import DEADMAN_RELEASED, LONG_TIMEOUT_MARGIN, RobotHarness

LEFT_SHOULDER = 4


@pytest.mark.parametrize(("robot", "expected"), [("turtlebot4", "playstation"), ("rosbot", "xbox")])
def test_nodes_use_default_layout_of_robot(tmp_path, robot, expected):
    with RobotHarness(tmp_path, robot, patience=LONG_TIMEOUT_MARGIN) as harness:
        harness.prepare_nodes().wait_for_diagnostic("joystick_teacher: gamepad", f"the layout is '{expected}'")
        harness.gamepad.pressed_buttons = frozenset({LEFT_SHOULDER})
        harness.wait_for_feedback_count(3)
        assert harness.feedback[-1].reason == DEADMAN_RELEASED
        harness.start_driving()
