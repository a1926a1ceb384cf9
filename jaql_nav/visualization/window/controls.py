"""Keyboard and gamepad input from SDL events."""

import math

import pygame
from pygame._sdl2 import controller
from pygame.event import Event

from jaql_nav.common.enums import OperatorAction
from jaql_nav.control.gamepad import DEFAULT_LAYOUT, load_layout
from jaql_nav.control.joystick import Stick

_FORWARD_KEYS, _BACKWARD_KEYS = {pygame.K_UP, pygame.K_w}, {pygame.K_DOWN, pygame.K_s}
_LEFT_KEYS, _RIGHT_KEYS = {pygame.K_LEFT, pygame.K_a}, {pygame.K_RIGHT, pygame.K_d}
_SLEW_RATE = 4.0  # full deflections per second, so that a short key press gives a small deflection
_DEAD_ZONE = 0.15  # fraction of full deflection: the offset of a worn stick at rest
_SDL_AXIS_RANGE = 32768


class Keyboard:
    """Pass it every event, then call `update` once per frame. Losing the focus releases every key.

    Attributes:
        active_keys: the keys that were pressed at any time during the latest frame.
        stick: the joystick position that the arrow keys emulate.
    """

    def __init__(self) -> None:
        self._pressed_keys: set[int] = set()
        self._newly_pressed_keys: set[int] = set()
        self.active_keys: set[int] = set()
        self.stick: Stick = (0.0, 0.0)

    def handle_event(self, event: Event) -> None:
        if event.type == pygame.KEYDOWN:
            self._pressed_keys.add(event.key)
            self._newly_pressed_keys.add(event.key)
        elif event.type == pygame.KEYUP:
            self._pressed_keys.discard(event.key)
        elif event.type == pygame.WINDOWFOCUSLOST:
            self._pressed_keys, self._newly_pressed_keys, self.stick = set(), set(), (0.0, 0.0)

    def update(self, dt: float) -> None:
        """`dt` is the duration of the frame in seconds."""
        self.active_keys, self._newly_pressed_keys = self._pressed_keys | self._newly_pressed_keys, set()
        forward, turn = self.stick
        self.stick = (
            self._slew_axis(forward, _FORWARD_KEYS, _BACKWARD_KEYS, dt),
            self._slew_axis(turn, _LEFT_KEYS, _RIGHT_KEYS, dt),
        )

    def _slew_axis(self, deflection: float, positive_keys: set[int], negative_keys: set[int], dt: float) -> float:
        target = float(bool(self.active_keys & positive_keys) - bool(self.active_keys & negative_keys))
        return min(max(target, deflection - _SLEW_RATE * dt), deflection + _SLEW_RATE * dt)


class Gamepad:
    """The first gamepad that SDL has a mapping for. SDL numbers its controls as `game_controller_node` does."""

    def __init__(self) -> None:
        controller.init()
        self._layout = load_layout(DEFAULT_LAYOUT)
        self._actions_by_button = {button: action for action, button in self._layout.action_buttons.items()}
        self._device: controller.Controller | None = None

    @property
    def is_connected(self) -> bool:
        return self._device is not None

    @property
    def stick(self) -> Stick:
        return self._read_axis(self._layout.forward_axis), self._read_axis(self._layout.turn_axis)

    def get_action(self, button: int) -> OperatorAction | None:
        return self._actions_by_button.get(button)

    def update_connection(self) -> bool:
        """Call it when a device is added or removed. Returns whether the gamepad in use was disconnected."""
        was_disconnected = self._device is not None and not self._device.attached()
        if was_disconnected or self._device is None:
            mapped_indices = filter(controller.is_controller, range(controller.get_count()))
            self._device = next(map(controller.Controller, mapped_indices), None)
        return was_disconnected

    def _read_axis(self, index: int) -> float:
        # In SDL, down and right are positive.
        deflection = -self._device.get_axis(index) / _SDL_AXIS_RANGE if self._device else 0.0
        return math.copysign(max(abs(deflection) - _DEAD_ZONE, 0) / (1 - _DEAD_ZONE), deflection)
