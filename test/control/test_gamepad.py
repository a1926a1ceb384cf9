"""Gamepad layouts and button edge detection."""

import math
import re
from dataclasses import replace

import pytest
import yaml

from jaql_nav import InputError
from jaql_nav.common.enums import OperatorAction
from jaql_nav.common.files import find_package_resource
from jaql_nav.control.gamepad import LAYOUT_DIRECTORY, ButtonEdgeDetector, list_built_in_layouts, load_layout
from jaql_nav.profile import list_built_in_profiles

XBOX_YAML = (LAYOUT_DIRECTORY / "xbox.yaml").read_text()

SHOULDERS = {"left shoulder", "right shoulder"}
# The buttons on which each vendor's software moves the robot: their indices in a Joy message, and the controls.
VENDOR_BUTTONS = {
    "burger": (set(), set()),
    "waffle": (set(), set()),
    "car": (set(), set()),  # generic, so there is no vendor
    # turtlebot4_bringup/config: teleop on 4 and 5, wall following on 6 and 7, docking on 10 and from the menu on 0
    "turtlebot4": ({0, 4, 5, 6, 7, 10}, {*SHOULDERS, "south", "left trigger", "right trigger", "home"}),
    "jackal": ({4, 5}, SHOULDERS),  # clearpath_control/config/j100/teleop_ps4.yaml and teleop_logitech.yaml
    "rosbot": ({4, 5}, SHOULDERS),  # rosbot_joy/config/config.yaml
}
# The index that each layout's driver gives to those controls.
CONTROL_NAMES = {
    "game_controller": {0: "south", 5: "home", 9: "left shoulder", 10: "right shoulder"},
    "playstation": {
        0: "south",
        4: "left shoulder",
        5: "right shoulder",
        6: "left trigger",
        7: "right trigger",
        10: "home",
    },
    "xbox": {0: "south", 4: "left shoulder", 5: "right shoulder", 8: "home"},
}


@pytest.mark.parametrize("name", list_built_in_layouts())
@pytest.mark.parametrize("trigger_value", [0.0, 1.0, -1.0])
def test_trigger_axes_do_not_affect_the_stick_or_dead_man(name, trigger_value):
    layout = load_layout(name)
    axes, buttons = [0.0, 0.0, *[trigger_value] * (layout.axis_counts[0] - 2)], [0] * layout.button_counts[0]
    assert layout.read_state(axes, buttons) == ((0.0, 0.0), False)


def get_used_buttons(layout):
    return {layout.deadman_button, *layout.action_buttons.values()}


def enables_vendor_motion(layout, robot):
    """Whether a button does so by its index on a shared topic, or as the vendor's own driver reads the same gamepad."""
    indices, controls = VENDOR_BUTTONS[robot]
    used_buttons = get_used_buttons(layout)
    return bool(used_buttons & indices or {CONTROL_NAMES[layout.name].get(index) for index in used_buttons} & controls)


@pytest.mark.parametrize("robot", list_built_in_profiles())
def test_default_layout_enables_no_vendor_motion(robot):
    assert not enables_vendor_motion(load_layout("", robot), robot)
    assert load_layout("", f"/copies/{robot}.yaml") == load_layout("", robot)


@pytest.mark.parametrize("robot", list_built_in_profiles())
@pytest.mark.parametrize("name", list_built_in_layouts())
def test_mismatch_suggests_only_layouts_that_enable_no_vendor_motion(robot, name):
    default, other = load_layout("", robot), load_layout(name)
    if warning := default.describe_mismatch(other.axis_counts[-1], other.button_counts[-1]):
        assert (f"try gamepad:={name}" in warning) != enables_vendor_motion(other, robot)


def test_explicit_layout_overrides_default():
    assert load_layout("playstation", "rosbot").name == "playstation"


def test_sample_parameters_keep_default_layout():
    parameters = yaml.safe_load(find_package_resource("config/jaql.yaml").read_text())["/**"]["ros__parameters"]
    assert parameters["gamepad"] == ""


def test_only_a_rising_edge_triggers_an_action():
    layout = load_layout("game_controller")
    detector, released = ButtonEdgeDetector(layout), [0] * 21
    pressed = [int(index == layout.action_buttons[OperatorAction.DRIVE]) for index in range(21)]
    states = (pressed, pressed, released, pressed, pressed, [], pressed)
    assert [detector.update(buttons) for buttons in states] == [[], [], [], [OperatorAction.DRIVE], [], [], []]


def test_a_nan_axis_is_rejected():
    with pytest.raises(InputError, match="stick"):
        load_layout("xbox").read_state([math.nan] * 8, [1] * 11)


def test_a_layout_loads_identically_with_quoted_numbers_a_byte_order_mark_and_crlf(tmp_path):
    path = tmp_path / "gamepad.yaml"
    path.write_text(re.sub(r": (\d+)", r': "\1"', XBOX_YAML), encoding="utf-8-sig", newline="\r\n")
    assert replace(load_layout(str(path)), name="xbox") == load_layout("xbox")


@pytest.mark.parametrize(
    ("old", "new", "expected_message"),
    [
        ("teach: 1 ", "teach: 0 ", "deadman and teach are both 0"),
        ("deadman: 0", "deadman: -1", "deadman must be a whole number from 0 to 10"),
        ("deadman: 0", "dead_man: 0", "unknown key 'dead_man'"),
        ("deadman: 0", "deadman: 0.5", "deadman must be a whole number"),
        ("axes: 8", "axes: []", "axes must be how many"),
    ],
)
def test_an_invalid_layout_raises_an_error_that_names_the_key(tmp_path, old, new, expected_message):
    path = tmp_path / "gamepad.yaml"
    path.write_text(XBOX_YAML.replace(old, new))
    with pytest.raises(InputError, match=expected_message):
        load_layout(str(path))
