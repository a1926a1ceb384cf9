"""Gamepad layouts, and button edge detection."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from jaql_nav.common.config_loader import load_config_file, parse_float, validate_mapping
from jaql_nav.common.enums import OperatorAction
from jaql_nav.common.files import PACKAGE_DIRECTORY
from jaql_nav.common.geometry import require_finite
from jaql_nav.control.joystick import Stick
from jaql_nav.errors import InputError

LAYOUT_DIRECTORY = PACKAGE_DIRECTORY / "gamepads"
DEFAULT_LAYOUT = "game_controller"  # for a robot with no teleop of its own

# The layouts that are safe on each robot whose vendor runs a joy driver and a teleop node. The first is its default.
# That driver may read the same gamepad as ours, so a shoulder button enables that teleop whatever index we give it.
_SAFE_LAYOUTS = {"turtlebot4": ("playstation",), "jackal": ("playstation", "xbox"), "rosbot": ("xbox", "playstation")}

_AXIS_KEYS, _BUTTON_KEYS = ("turn", "forward"), ("deadman", *OperatorAction)
_KEYS = ("axes", "buttons", *_AXIS_KEYS, *_BUTTON_KEYS)


@dataclass(frozen=True)
class GamepadLayout:
    """Indices into a Joy message, and the array lengths that such a gamepad may send.

    Attributes:
        safe_layouts: the built-in layouts that are safe on the robot, or None if all are.
    """

    name: str
    axis_counts: tuple[int, ...]
    button_counts: tuple[int, ...]
    turn_axis: int
    forward_axis: int
    deadman_button: int
    action_buttons: dict[OperatorAction, int]
    safe_layouts: tuple[str, ...] | None = None

    def read_state(self, axes: Sequence[float], buttons: Sequence[int]) -> tuple[Stick, bool]:
        """The stick, and whether the dead-man is pressed. Raises InputError for a gamepad of another known layout."""
        counts = len(axes), len(buttons)
        is_too_short = len(axes) <= max(self.turn_axis, self.forward_axis) or len(buttons) <= self.deadman_button
        if is_too_short or (not self.matches(*counts) and find_built_in_layout(*counts)):
            raise InputError(str(self.describe_mismatch(*counts)))
        stick = require_finite("stick", (axes[self.forward_axis], axes[self.turn_axis]), 2)
        return stick, buttons[self.deadman_button] == 1

    def matches(self, axis_count: int, button_count: int) -> bool:
        return axis_count in self.axis_counts and button_count in self.button_counts

    def describe_mismatch(self, axis_count: int, button_count: int) -> str | None:
        """A warning, or None if the counts match this layout."""
        if self.matches(axis_count, button_count):
            return None
        name = find_built_in_layout(axis_count, button_count)
        if self.safe_layouts is not None and name not in self.safe_layouts:
            fix = "use the robot's own gamepad and driver, give teleop.launch.py the same robot:=, or write a layout"
        else:
            fix = f"try gamepad:={name}" if name else "run game_controller_node, or write a layout for this gamepad"
        return f"the gamepad sends {axis_count} axes and {button_count} buttons, unlike the layout '{self.name}'; {fix}"


class ButtonEdgeDetector:
    """Finds the actions whose buttons have just been pressed. A button that starts pressed has no rising edge."""

    def __init__(self, layout: GamepadLayout) -> None:
        self._layout = layout
        self._released: set[OperatorAction] = set()

    def update(self, buttons: Sequence[int]) -> list[OperatorAction]:
        indices = self._layout.action_buttons
        values = {action: buttons[index] for action, index in indices.items() if index < len(buttons)}
        pressed = [action for action, value in values.items() if value == 1 and action in self._released]
        self._released = {action for action, value in values.items() if value == 0}
        return pressed


def list_built_in_layouts() -> list[str]:
    return sorted(path.stem for path in LAYOUT_DIRECTORY.glob("*.yaml"))


def load_layout(gamepad: str, robot: str = "") -> GamepadLayout:
    """The layout with this built-in name or path. If `gamepad` is empty, the default for the profile `robot`."""
    safe_layouts = _SAFE_LAYOUTS.get(Path(robot).stem)
    gamepad = gamepad or (safe_layouts[0] if safe_layouts else DEFAULT_LAYOUT)
    built_in_names = list_built_in_layouts()
    path = LAYOUT_DIRECTORY / f"{gamepad}.yaml" if gamepad in built_in_names else Path(os.path.expanduser(gamepad))
    if not os.path.isfile(path):
        raise InputError(f"gamepad layout '{gamepad}' is not a file, nor one of: {', '.join(built_in_names)}")
    try:
        layout = _parse_layout(gamepad, validate_mapping("the layout", load_config_file(path), _KEYS, _KEYS))
    except ValueError as error:
        raise InputError(f"gamepad layout {path}: {error}") from None
    return replace(layout, safe_layouts=safe_layouts)


@cache
def find_built_in_layout(axis_count: int, button_count: int) -> str | None:
    names = list_built_in_layouts()
    return next((name for name in names if load_layout(name).matches(axis_count, button_count)), None)


def _parse_layout(name: str, values: dict[str, Any]) -> GamepadLayout:
    axis_counts, button_counts = _parse_counts("axes", values["axes"]), _parse_counts("buttons", values["buttons"])
    axes = _parse_indices(values, _AXIS_KEYS, min(axis_counts))
    buttons = _parse_indices(values, _BUTTON_KEYS, min(button_counts))
    actions = {action: buttons[action] for action in OperatorAction}
    return GamepadLayout(name, axis_counts, button_counts, axes["turn"], axes["forward"], buttons["deadman"], actions)


def _parse_indices(values: dict[str, Any], keys: Sequence[str], count: int) -> dict[str, int]:
    keys_by_index: dict[int, str] = {}
    for key in keys:
        index = parse_float(key, values[key])
        if not (index.is_integer() and 0 <= index < count):
            raise ValueError(f"{key} must be a whole number from 0 to {count - 1}, not {index:g}")
        if keys_by_index.setdefault(int(index), key) != key:
            raise ValueError(f"{keys_by_index[int(index)]} and {key} are both {index:g}")
    return {key: index for index, key in keys_by_index.items()}


def _parse_counts(key: str, value: Any) -> tuple[int, ...]:
    counts = [parse_float(key, count) for count in (value if isinstance(value, list) else [value])]
    if not counts or not all(count.is_integer() and count >= 1 for count in counts):
        raise ValueError(f"{key} must be how many the gamepad sends, or a list of such counts")
    return tuple(map(int, counts))
