"""The window of `jaql teach`: it passes input events to the session, and draws the session."""

import sys

import pygame
from pygame import Rect, Surface
from pygame.event import Event

from jaql_nav.common.enums import Mode, OperatorAction
from jaql_nav.visualization.window.controls import Gamepad, Keyboard
from jaql_nav.visualization.window.panels import draw_banner, draw_sidebar, render_legend
from jaql_nav.visualization.window.scene_view import VIEW_SIZE, SceneView
from jaql_nav.visualization.window.session import SessionAction, TeachingSession

_BANNER_RECT = Rect(0, 0, VIEW_SIZE[0] + 330, 74)
_VIEW_RECT = Rect(_BANNER_RECT.bottomleft, VIEW_SIZE)
_LEGEND_RECT = Rect(_VIEW_RECT.bottomleft, (_VIEW_RECT.width, 38))
_SIDEBAR_RECT = Rect(
    _VIEW_RECT.topright, (_BANNER_RECT.width - _VIEW_RECT.width, _VIEW_RECT.height + _LEGEND_RECT.height)
)
WINDOW_SIZE = _SIDEBAR_RECT.bottomright

_FRAME_RATE = 60  # Hz
_MAX_FRAME_DURATION = 0.1  # seconds of simulated time, so that the robot does not jump after a stall
_GIL_SWITCH_INTERVAL = 0.0005  # seconds that learning keeps the GIL, each time that drawing releases it
_KEY_ACTIONS = {
    pygame.K_RETURN: SessionAction.TOGGLE_MODE,
    pygame.K_KP_ENTER: SessionAction.TOGGLE_MODE,
    pygame.K_SPACE: SessionAction.TOGGLE_PAUSE,
    pygame.K_BACKSPACE: SessionAction.DISCARD,
    pygame.K_n: SessionAction.NEW_SCENE,
    pygame.K_k: SessionAction.NEXT_TASK,
}
_GAMEPAD_ACTIONS: dict[OperatorAction | None, SessionAction] = {
    OperatorAction.TEACH: SessionAction.TEACH,
    OperatorAction.PRACTISE: SessionAction.PRACTISE,
    OperatorAction.STOP: SessionAction.TOGGLE_PAUSE,
    OperatorAction.DISCARD: SessionAction.DISCARD,
    OperatorAction.DRIVE: SessionAction.NEW_SCENE,  # the window has no `drive` mode, so that button is unused
}


class TeachingWindow:
    def __init__(self, screen: Surface, session: TeachingSession) -> None:
        self.screen, self.session, self.is_open = screen, session, True
        self._keyboard, self._gamepad = Keyboard(), Gamepad()
        self._scene_view = SceneView(session.value_map, session.profile.goal_radius)

    def run_event_loop(self) -> None:
        """Run frames in real time, until the window is closed."""
        sys.setswitchinterval(_GIL_SWITCH_INTERVAL)
        clock = pygame.time.Clock()
        while self.is_open:
            self.run_frame(min(clock.tick(_FRAME_RATE) / 1000, _MAX_FRAME_DURATION))

    def run_frame(self, dt: float) -> None:
        """Handle the pending events, simulate `dt` seconds, and draw."""
        for event in pygame.event.get():
            self._handle_event(event)
        self._keyboard.update(dt)
        self.session.advance(dt, self._keyboard.stick if any(self._keyboard.stick) else self._gamepad.stick)
        self._draw()

    def close(self) -> None:
        self.is_open = False

    def _handle_event(self, event: Event) -> None:
        session = self.session
        self._keyboard.handle_event(event)
        if event.type == pygame.QUIT or (event.type == pygame.KEYDOWN and event.key == pygame.K_ESCAPE):
            self.close()
        elif event.type == pygame.KEYDOWN and event.key in _KEY_ACTIONS:
            session.enqueue_action(_KEY_ACTIONS[event.key])
        elif event.type == pygame.CONTROLLERBUTTONDOWN:
            if action := _GAMEPAD_ACTIONS.get(self._gamepad.get_action(event.button)):
                session.enqueue_action(action)
        elif event.type in (pygame.JOYDEVICEADDED, pygame.JOYDEVICEREMOVED):
            was_disconnected = self._gamepad.update_connection()
            if was_disconnected:
                session.pause("Stopped, because the gamepad was unplugged")
        elif event.type == pygame.WINDOWFOCUSLOST and session.mode == Mode.TEACH and session.is_running:
            session.pause("Paused, because another window has the keyboard focus")

    def _draw(self) -> None:
        session, screen = self.session, self.screen
        if self._scene_view.value_map is not session.value_map:
            self._scene_view = SceneView(session.value_map, session.profile.goal_radius)
        self._scene_view.draw(screen.subsurface(_VIEW_RECT), session)
        draw_banner(screen.subsurface(_BANNER_RECT), session)
        draw_sidebar(screen.subsurface(_SIDEBAR_RECT), session, self._gamepad.is_connected)
        screen.blit(render_legend(_LEGEND_RECT.size), _LEGEND_RECT)
        pygame.display.flip()
