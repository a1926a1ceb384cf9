"""Opening a window, and the colors, text and shapes that both windows use. Positions and sizes are in pixels."""

import os
from collections.abc import Iterator, Sequence
from functools import lru_cache

import pygame
from matplotlib.font_manager import FontProperties, findfont
from pygame import Rect, Surface, gfxdraw

from jaql_nav.errors import InputError

BACKGROUND_COLOR, TEXT_COLOR, MUTED_COLOR, INACTIVE_COLOR = "#ffffff", "#1d2733", "#66727f", "#dde2e8"
OPERATOR_COLOR, POLICY_COLOR, OK_COLOR, ERROR_COLOR = "#c2570c", "#5b3cc4", "#1b7f46", "#c62828"


def open_window(size: tuple[int, int], title: str) -> Surface:
    try:
        pygame.display.init()
        # With no display, SDL falls back to an invisible window.
        if pygame.display.get_driver() in ("offscreen", "dummy") and not os.environ.get("SDL_VIDEODRIVER"):
            raise pygame.error("there is no display")
        pygame.display.set_caption(title)
        pygame.font.init()
        return pygame.display.set_mode(size)
    except pygame.error as error:
        raise InputError(f"cannot open a window: {error}") from None


def draw_text(
    surface: Surface,
    text: str,
    position: Sequence[float],
    font_size: int = 14,
    color: str = TEXT_COLOR,
    bold: bool = False,
    centered: bool = False,
) -> Rect:
    """Draw one line. `position` is the middle of its left edge, or its center if `centered`."""
    image = _render_text(text, font_size, color, bold)
    return surface.blit(image, image.get_rect(**{"center" if centered else "midleft": tuple(position)}))


def wrap_text(text: str, width: int, font_size: int = 14, bold: bool = False) -> Iterator[str]:
    """Split `text` at spaces into lines of at most `width` pixels."""
    line, *words = text.split(" ")
    for word in words:
        if _load_font(font_size, bold).size(f"{line} {word}")[0] > width:
            yield line
            line = word
        else:
            line = f"{line} {word}"
    yield line


def draw_key_cap(surface: Surface, label: str, position: tuple[int, int], is_pressed: bool = False) -> None:
    """`position` is the middle of the key's left edge."""
    rect = Rect(position[0], position[1] - 11, max(24, _load_font(12, True).size(label)[0] + 14), 22)
    pygame.draw.rect(surface, TEXT_COLOR if is_pressed else INACTIVE_COLOR, rect, border_radius=5)
    draw_text(surface, label, rect.center, 12, BACKGROUND_COLOR if is_pressed else TEXT_COLOR, bold=True, centered=True)


def draw_circle(surface: Surface, color: str, center: Sequence[float], radius: float, filled: bool = True) -> None:
    """Draw an anti-aliased circle. It is skipped if outside `surface`, because gfxdraw has 16-bit coordinates."""
    if surface.get_rect().inflate(2 * radius, 2 * radius).collidepoint(*center):
        arguments = (surface, round(center[0]), round(center[1]), round(radius), pygame.Color(color))
        gfxdraw.aacircle(*arguments)
        if filled:
            gfxdraw.filled_circle(*arguments)


@lru_cache(maxsize=512)
def _render_text(text: str, font_size: int, color: str, bold: bool) -> Surface:
    return _load_font(font_size, bold).render(text, True, color)


@lru_cache
def _load_font(size: int, bold: bool) -> pygame.font.Font:
    return pygame.font.Font(findfont(FontProperties(family="DejaVu Sans", weight="bold" if bold else "normal")), size)
