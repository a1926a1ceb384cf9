"""A small window that emulates a gamepad with the keyboard."""

from collections.abc import Iterable
from typing import NamedTuple

import pygame

from jaql_nav.common.enums import OperatorAction
from jaql_nav.control.gamepad import GamepadLayout
from jaql_nav.visualization.window.controls import Keyboard
from jaql_nav.visualization.window.drawing import (
    BACKGROUND_COLOR,
    MUTED_COLOR,
    OK_COLOR,
    TEXT_COLOR,
    draw_key_cap,
    draw_text,
    open_window,
    wrap_text,
)


class _KeyBinding(NamedTuple):
    key: int
    label: str
    description: str


_WIDTH, _HEIGHT, _MARGIN = 520, 500, 20  # pixels
_DEADMAN_KEYS = {pygame.K_LSHIFT, pygame.K_RSHIFT}
_KEY_BINDINGS = {
    OperatorAction.MARK_GOAL: _KeyBinding(pygame.K_g, "G", "mark this position as the goal"),
    OperatorAction.TEACH: _KeyBinding(pygame.K_t, "T", "teach an episode: you steer"),
    OperatorAction.PRACTISE: _KeyBinding(pygame.K_p, "P", "practise an episode: it drives and learns"),
    OperatorAction.DRIVE: _KeyBinding(pygame.K_r, "R", "drive an episode, without learning"),
    OperatorAction.STOP: _KeyBinding(pygame.K_SPACE, "Space", "stop the episode"),
    OperatorAction.DISCARD: _KeyBinding(
        pygame.K_BACKSPACE, "Backspace", "discard this episode, or the one just stored"
    ),
}


class KeyboardTeleopWindow:
    """Call `read_joy` and `draw` once per frame, while it `is_open`."""

    def __init__(self, layout: GamepadLayout) -> None:
        self._screen = open_window((_WIDTH, _HEIGHT), "jaql keyboard")
        self._layout, self._keyboard, self.is_open = layout, Keyboard(), True

    def read_joy(self, dt: float) -> tuple[list[float], list[int]]:
        """The axes and buttons of a Joy message, after a frame of `dt` seconds."""
        for event in pygame.event.get():
            self._keyboard.handle_event(event)
            self.is_open &= event.type != pygame.QUIT
        self._keyboard.update(dt)
        layout, active_keys = self._layout, self._keyboard.active_keys
        axes, buttons = self.get_neutral_joy()
        axes[layout.forward_axis], axes[layout.turn_axis] = self._keyboard.stick
        buttons[layout.deadman_button] = int(bool(active_keys & _DEADMAN_KEYS))
        for action, binding in _KEY_BINDINGS.items():
            buttons[layout.action_buttons[action]] = int(binding.key in active_keys)
        return axes, buttons

    def get_neutral_joy(self) -> tuple[list[float], list[int]]:
        """Centered axes and released buttons."""
        return [0.0] * self._layout.axis_counts[-1], [0] * self._layout.button_counts[-1]

    def draw(self, lines: Iterable[str]) -> None:
        """Draw the key bindings, and the status `lines` below them."""
        screen, active_keys = self._screen, self._keyboard.active_keys
        is_deadman_pressed = bool(active_keys & _DEADMAN_KEYS)
        screen.fill(BACKGROUND_COLOR)
        screen.fill(OK_COLOR if is_deadman_pressed else TEXT_COLOR, (0, 0, _WIDTH, 56))
        idle_headline = (
            "Hold Shift to let the robot move" if pygame.key.get_focused() else "Click here, then hold Shift"
        )
        headline = "Release Shift to stop" if is_deadman_pressed else idle_headline
        draw_text(screen, headline, (_MARGIN, 28), 20, BACKGROUND_COLOR, bold=True)

        rows = [("Shift", "dead-man button", is_deadman_pressed), ("↑ ↓ ← →", "joystick", any(self._keyboard.stick))]
        rows += [(label, description, key in active_keys) for key, label, description in _KEY_BINDINGS.values()]
        for index, (label, description, is_pressed) in enumerate(rows):
            draw_key_cap(screen, label, (_MARGIN, 84 + 27 * index), is_pressed)
            draw_text(screen, description, (124, 84 + 27 * index))
        wrapped_lines = (part for line in lines for part in wrap_text(line, _WIDTH - 2 * _MARGIN, 13))
        for index, line in enumerate(wrapped_lines):
            draw_text(screen, line, (_MARGIN, 316 + 20 * index), 13, MUTED_COLOR)
        pygame.display.flip()
