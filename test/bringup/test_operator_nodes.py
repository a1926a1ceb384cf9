"""The gamepad's driver and RViz, as teleop.launch.py and rviz.launch.py start them."""

import pytest

from jaql_nav.bringup.operator_nodes import build_rviz_remappings, select_gamepad_driver
from jaql_nav.control.gamepad import LAYOUT_DIRECTORY, load_layout
from jaql_nav.safety.interlock import GAMEPAD_TIMEOUT


@pytest.mark.parametrize(
    ("robot", "expected_executable", "expected_device"),
    [
        ("burger", "game_controller_node", {"device_id": 1}),
        ("waffle", "game_controller_node", {"device_id": 1}),
        ("turtlebot4", "joy_linux_node", {"dev": "/dev/input/js1"}),
        ("jackal", "joy_linux_node", {"dev": "/dev/input/js1"}),
        ("rosbot", "joy_node", {"device_id": 1}),
    ],
)
def test_driver_matches_default_layout_and_repeats_in_real_time(robot, expected_executable, expected_device):
    driver = select_gamepad_driver(load_layout("", robot), device_id=1)
    assert driver.executable == expected_executable
    assert driver.parameters.items() >= {**expected_device, "use_sim_time": False}.items()
    assert 4 / driver.parameters["autorepeat_rate"] < GAMEPAD_TIMEOUT


def test_copy_of_game_controller_layout_selects_its_driver_with_no_dead_zone(tmp_path):
    path = tmp_path / "custom.yaml"
    path.write_text((LAYOUT_DIRECTORY / "game_controller.yaml").read_text())
    driver = select_gamepad_driver(load_layout(str(path)))
    assert driver.executable == "game_controller_node"
    assert driver.parameters["deadzone"] == 0 and isinstance(driver.parameters["deadzone"], float)


def test_rviz_reads_transforms_and_vendor_topics_in_its_namespace():
    expected = {"/tf": "tf", "/tf_static": "tf_static", "scan": "scan_filtered", "odom": "odometry/filtered"}
    assert build_rviz_remappings("rosbot", {}) == expected
    assert build_rviz_remappings("rosbot", {"tf": "/tf", "scan": "front"}) == expected | {"/tf": "/tf", "scan": "front"}
