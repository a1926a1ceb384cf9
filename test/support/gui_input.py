"""Scripted input for the teaching window: SDL key events, an SDL virtual gamepad, and a steering controller."""

import ctypes
import math
import os
import time
from contextlib import contextmanager
from pathlib import Path

os.environ.update(SDL_VIDEODRIVER="dummy", SDL_JOYSTICK_ALLOW_BACKGROUND_EVENTS="1")
# SDL ignores physical gamepads, so that a connected one cannot affect a test.
os.environ["SDL_GAMECONTROLLER_IGNORE_DEVICES_EXCEPT"] = "0x0000/0x0000"

import pygame  # noqa: E402

from jaql_nav import Navigator  # noqa: E402
from jaql_nav.visualization.window.drawing import open_window  # noqa: E402
from jaql_nav.visualization.window.session import TeachingSession  # noqa: E402
from jaql_nav.visualization.window.teaching import WINDOW_SIZE, TeachingWindow  # noqa: E402

TIMEOUT = 300  # seconds

_OBSTACLE_CLEARANCE = 0.2  # metres
_HEADING_TOLERANCE = 0.15  # radians
_DEMONSTRATION_DURATION = 3.6  # seconds


@contextmanager
def open_teaching_window(model_path, robot="burger", task="post", learner="jaql", seed=0):
    screen = open_window(WINDOW_SIZE, "jaql teach")
    pygame.event.clear()
    with Navigator(robot, model_path, learner, seed) as navigator:
        yield TeachingWindow(screen, TeachingSession(navigator, task, seed))


def post_key_event(key, is_pressed):
    pygame.event.post(pygame.event.Event(pygame.KEYDOWN if is_pressed else pygame.KEYUP, key=key))


def press_and_release_key(key):
    post_key_event(key, True)
    post_key_event(key, False)


def compute_turn_direction(robot):
    """-1, 0 or 1, with left positive: toward the goal, or around an obstacle that blocks the line to it."""
    goal, obstacles = robot.surroundings()
    heading = math.atan2(goal[1], goal[0])
    for x, y, radius in obstacles:
        distance, bearing = math.hypot(x, y), math.atan2(y, x)
        blocked_half_angle = math.asin(min(1, (radius + robot.profile.radius + _OBSTACLE_CLEARANCE) / distance))
        if distance < math.hypot(*goal[:2]) and abs(heading - bearing) < blocked_half_angle:
            heading = bearing + math.copysign(blocked_half_angle, heading - bearing)
    return 0 if abs(heading) < _HEADING_TOLERANCE else int(math.copysign(1, heading))


def steer_with_keys(session):
    """Call it each frame. It turns both ways for six seconds, as a new user would, and then steers to the goal.

    With `max_reverse_speed` it first turns in place and reverses, which readiness requires.
    """
    t = session.robot.t - (_DEMONSTRATION_DURATION if session.profile.max_reverse_speed else 0.0)
    forward, direction = 1, compute_turn_direction(session.robot)
    if t < 0:
        forward, direction = (0, 1) if t < -_DEMONSTRATION_DURATION / 2 else (-1, -1)
    elif t < 6:
        direction = 1 if 1.5 < t < 4.5 else -1
    post_key_event(pygame.K_UP, session.is_running and forward > 0)
    post_key_event(pygame.K_DOWN, session.is_running and forward < 0)
    post_key_event(pygame.K_LEFT, session.is_running and direction > 0)
    post_key_event(pygame.K_RIGHT, session.is_running and direction < 0)


def run_frames_until(window, condition, on_frame=lambda session: None, dt=0.1):
    """Run frames of `dt` simulated seconds, faster than real time, until `condition(session)` holds."""
    session, deadline = window.session, time.monotonic() + TIMEOUT
    while True:
        window.run_frame(dt)
        on_frame(session)
        if condition(session):
            return
        assert time.monotonic() < deadline, f"timed out in the episode state {session.episode.state}"
        if session.is_learning:
            time.sleep(0.03)


class VirtualGamepad:
    """A game controller in the SDL library that pygame has loaded."""

    def __init__(self):
        mapped_paths = (line.split(maxsplit=5)[-1] for line in Path("/proc/self/maps").read_text().splitlines())
        self._sdl = sdl = ctypes.CDLL(next(path for path in mapped_paths if "libSDL2-2" in path))
        self._index = sdl.SDL_JoystickAttachVirtual(1, 6, 15, 0)  # the game controller type; axes, buttons and hats
        sdl.SDL_JoystickOpen.restype = ctypes.c_void_p
        self._joystick = ctypes.c_void_p(sdl.SDL_JoystickOpen(self._index))
        assert self._joystick

    def set_stick(self, left=0.0, forward=0.0):
        for axis, deflection in enumerate((left, forward)):
            self._sdl.SDL_JoystickSetVirtualAxis(self._joystick, axis, ctypes.c_int16(int(-32767 * deflection)))

    def set_button(self, index, is_pressed):
        self._sdl.SDL_JoystickSetVirtualButton(self._joystick, index, int(is_pressed))

    def disconnect(self):
        if self._joystick:
            self._sdl.SDL_JoystickDetachVirtual(self._index)
            self._sdl.SDL_JoystickClose(self._joystick)
            self._joystick = None
