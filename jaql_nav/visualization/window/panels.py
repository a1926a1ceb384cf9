"""The panels around the scene view: the prompt banner, the sidebar with coverage and keys, and the legend."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pygame
from pygame import Rect, Surface

from jaql_nav.common.enums import Mode, Outcome
from jaql_nav.visualization.plots import VALUE_NORM
from jaql_nav.visualization.window.drawing import (
    BACKGROUND_COLOR,
    ERROR_COLOR,
    INACTIVE_COLOR,
    MUTED_COLOR,
    OK_COLOR,
    OPERATOR_COLOR,
    POLICY_COLOR,
    TEXT_COLOR,
    draw_circle,
    draw_key_cap,
    draw_text,
    wrap_text,
)
from jaql_nav.visualization.window.scene_view import LASER_COLOR, render_values
from jaql_nav.visualization.window.session import TeachingSession

_OUTCOME_HEADLINES = {
    Outcome.GOAL: "Goal reached: reward +1",
    Outcome.BLOCKED: "Stopped just short of an obstacle: reward −1",
    Outcome.COLLISION: "Collision: reward −1",
    Outcome.ORBITING: "It was driving in circles",
    Outcome.NO_PROGRESS: "It was making no progress",
    Outcome.OUT_OF_VIEW: "It left the view, but it still learns from the episode",
    Outcome.DISCARDED: "Episode discarded",
}
_OUTCOME_COLORS = {Outcome.GOAL: OK_COLOR, Outcome.BLOCKED: ERROR_COLOR, Outcome.COLLISION: ERROR_COLOR}
_FORECAST_COLOR = "#8fd0a8"
_MARGIN, _KEY_ROW_HEIGHT, _GAMEPAD_COLUMN_X = 20, 27, 228  # pixels


class Prompt(NamedTuple):
    headline: str
    hint: str  # what to do next
    color: str


def get_prompt(session: TeachingSession) -> Prompt:
    if session.write_error:
        return Prompt("The model could not be written. Press Space to retry", str(session.write_error), ERROR_COLOR)
    if session.pause_message:
        return Prompt(session.pause_message, "Press Space, or steer, to resume.", TEXT_COLOR)
    if session.is_learning or session.is_showing_result:
        hint = "Learning…" if session.is_learning else "The colours show the updated values."
        if (outcome := session.displayed_outcome) is None:
            return Prompt("One moment", hint, TEXT_COLOR)
        return Prompt(_OUTCOME_HEADLINES.get(outcome, str(outcome)), hint, _OUTCOME_COLORS.get(outcome, TEXT_COLOR))

    warning = f"Collision monitor: {session.step.reason}." if session.step.reason else ""
    if session.mode == Mode.PRACTISE and session.is_operator_steering:
        return Prompt("Phase two: you have taken over", warning or "Release, and it drives again.", OPERATOR_COLOR)
    if session.mode == Mode.PRACTISE:
        hint = warning or "Steer at any time to take over."
        return Prompt("Phase two: it drives, and continues to learn", hint, POLICY_COLOR)
    if session.is_running and session.is_ready and session.coverage is not None:
        hint = "It is ready. Press Enter to let it take over, or continue to the green goal."
    elif session.is_running:
        instruction = "Hold ↑ to drive, and steer" if session.profile.max_speed else "Its speed is constant. Steer"
        can_reverse = session.profile.max_reverse_speed
        advice = "Also turn in place, and reverse with ↓" if can_reverse else "Varied steering teaches best"
        hint = f"{instruction} to the green goal with ← and →. {advice}."
    elif session.coverage is not None and session.is_ready:
        hint = "It is ready. Press Enter to let it drive, or ↑ to teach another episode."
    else:
        hint = "Press ↑ to start, then steer to the green goal with ← and →."
    return Prompt("Phase one: you drive, it learns", session.status_message or warning or hint, OPERATOR_COLOR)


def draw_banner(surface: Surface, session: TeachingSession) -> None:
    prompt = get_prompt(session)
    surface.fill(prompt.color)
    draw_text(surface, prompt.headline, (_MARGIN, 24), 22, BACKGROUND_COLOR, bold=True)
    draw_text(surface, prompt.hint, (_MARGIN, 53), 16, BACKGROUND_COLOR)


def draw_sidebar(surface: Surface, session: TeachingSession, has_gamepad: bool) -> None:
    surface.fill(BACKGROUND_COLOR)
    draw_text(surface, "What it has been taught", (_MARGIN, 24), 15, bold=True)
    count = session.stored_count
    draw_text(surface, f"{count} episode{'s' * (count != 1)} saved", (_MARGIN, 46), 13, MUTED_COLOR)
    _draw_coverage(surface, session, 74)
    _draw_key_bindings(surface, session, has_gamepad)


@lru_cache
def render_legend(size: tuple[int, int]) -> Surface:
    surface, y = Surface(size), size[1] // 2
    surface.fill(BACKGROUND_COLOR)
    x = draw_text(surface, "Value of a position:  low", (_MARGIN, y), 13).right
    values = VALUE_NORM.inverse(np.linspace(0, 1, 32))
    x = surface.blit(render_values(np.column_stack([values, values]), (110, 16)), (x + 8, y - 8)).right
    x = draw_text(surface, "high", (x + 8, y), 13).right
    x = surface.blit(render_values(np.full((2, 2), np.nan), (30, 16)), (x + 24, y - 8)).right
    x = draw_text(surface, "unknown", (x + 8, y), 13).right + 30
    draw_circle(surface, LASER_COLOR, (x, y), 2)
    x = draw_text(surface, "laser", (x + 10, y), 13).right + 30
    draw_circle(surface, TEXT_COLOR, (x, y), 4)
    draw_circle(surface, LASER_COLOR, (x, y), 9, filled=False)
    x = draw_text(surface, "detected post", (x + 16, y), 13).right + 20
    pygame.draw.line(surface, POLICY_COLOR, (x, y), (x + 22, y), 4)
    draw_text(surface, "plan", (x + 30, y), 13)
    return surface


def _draw_coverage(surface: Surface, session: TeachingSession, y: int) -> None:
    """Draw one bar for each category of command. Its light part is the forecast for the current episode."""
    if (coverage := session.coverage) is None:
        return
    forecast = coverage.with_commands(np.reshape(session.commands, (-1, 2)), session.profile)
    for category, fraction in coverage.fractions.items():
        draw_text(surface, category, (_MARGIN, y))
        layers = ((1.0, INACTIVE_COLOR), (forecast.fractions[category], _FORECAST_COLOR), (fraction, OK_COLOR))
        for filled_fraction, color in layers:
            pygame.draw.rect(surface, color, Rect(160, y - 6, round(150 * filled_fraction), 12), border_radius=6)
        y += 24
    recommendation = forecast.get_recommendation(session.is_ready).capitalize()
    color = OK_COLOR if session.is_ready else OPERATOR_COLOR
    for index, line in enumerate(wrap_text(f"{recommendation}.", surface.get_width() - 2 * _MARGIN, 14, bold=True)):
        draw_text(surface, line, (_MARGIN, y + 6 + 19 * index), 14, color, bold=True)


def _draw_key_bindings(surface: Surface, session: TeachingSession, has_gamepad: bool) -> None:
    bindings = [
        (
            "↑ ↓" if session.profile.max_reverse_speed else "↑",
            "drive" if session.profile.max_speed else "start",
            "stick",
        ),
        ("← →", "steer", "stick"),
        ("Enter", "let it drive", "Y") if session.mode == Mode.TEACH else ("Enter", "teach it again", "X"),
        ("Space", "pause", "D-pad ←"),
        ("Backspace", "discard", "D-pad ↓"),
        ("N", "new scene", "D-pad →"),
        ("K", "next task", ""),
        ("Esc", "save and quit", ""),
    ]
    top = surface.get_height() - _KEY_ROW_HEIGHT * len(bindings)
    draw_text(surface, "Keys", (_MARGIN, top - 30), 15, bold=True)
    heading, heading_color = ("Gamepad", OK_COLOR) if has_gamepad else ("No gamepad", MUTED_COLOR)
    draw_text(surface, heading, (_GAMEPAD_COLUMN_X, top - 30), 13, heading_color)
    for index, (key, description, button) in enumerate(bindings):
        y = top + _KEY_ROW_HEIGHT * index
        draw_key_cap(surface, key, (_MARGIN, y))
        draw_text(surface, description, (118, y))
        if has_gamepad:
            draw_text(surface, button, (_GAMEPAD_COLUMN_X, y), 13, MUTED_COLOR)
