"""The top-down view: the value map, the scene, the scan and the robot."""

import math

import numpy as np
import pygame
from pygame import Surface, gfxdraw

from jaql_nav.common.enums import Mode
from jaql_nav.common.footprint import Footprint
from jaql_nav.common.geometry import Array, Point, Pose, complex_to_points, to_world
from jaql_nav.visualization.plots import GOAL_COLOR, OBSTACLE_COLOR, UNKNOWN_STYLE, VALUE_COLORMAP, VALUE_NORM
from jaql_nav.visualization.window.drawing import (
    BACKGROUND_COLOR,
    MUTED_COLOR,
    OPERATOR_COLOR,
    POLICY_COLOR,
    TEXT_COLOR,
    draw_circle,
    draw_text,
)
from jaql_nav.visualization.window.session import TeachingSession
from jaql_nav.visualization.window.value_map import GRID_SHAPE, ValueMap

_PIXELS_PER_CELL = 8
VIEW_SIZE = (_PIXELS_PER_CELL * GRID_SHAPE[0], _PIXELS_PER_CELL * GRID_SHAPE[1])
LASER_COLOR = "#e0197d"

_MIN_CHANNEL_VALUE = 70  # of 255: lightens the colormap, so that lines stay visible on it
_MAX_DRAWN_POINTS, _MAX_DRAWN_BEAMS = 300, 40
_ARC_DURATION = 2.5  # seconds for which the operator's command is extrapolated
_ARC_POINT_COUNT = 20
_OUTLINE_SPACING = 0.02  # metres
_HEADING_ARROW = np.array([(0.8, 0), (-0.5, 0.5), (-0.2, 0), (-0.5, -0.5)])  # in half widths, in the base frame


def render_values(values: Array, size: tuple[int, int]) -> Surface:
    """An image of `size` pixels from `values`, which is indexed by x and y. NaN is hatched."""
    image = Surface(size)
    image.fill(UNKNOWN_STYLE["facecolor"])
    for x in range(0, sum(size), 10):
        pygame.draw.line(image, "#d4d4d4", (x, 0), (x - size[1], size[1]))
    rows = values.T[::-1]
    colors = _MIN_CHANNEL_VALUE + (255 - _MIN_CHANNEL_VALUE) * VALUE_COLORMAP(VALUE_NORM(np.nan_to_num(rows)))
    colors[..., 3] = 255
    colors[np.isnan(rows)] = (240, 240, 240, 0)
    cells = pygame.image.frombuffer(colors.astype(np.uint8).tobytes(), values.shape, "RGBA")
    image.blit(pygame.transform.smoothscale(cells, size), (0, 0))
    return image


class SceneView:
    """The static part of `value_map` is rendered once, and the robot and its scan in every `draw`."""

    def __init__(self, value_map: ValueMap, goal_radius: float) -> None:
        self.value_map, self._pixels_per_metre = value_map, _PIXELS_PER_CELL / value_map.cell_size
        self._background = self._render_background(goal_radius)

    def draw(self, surface: Surface, session: TeachingSession) -> None:
        surface.blit(self._background, (0, 0))
        robot, step = session.robot, session.step
        color = OPERATOR_COLOR if session.mode == Mode.TEACH or session.is_operator_steering else POLICY_COLOR
        for x, y, radius in robot.pedestrians.discs:
            draw_circle(surface, MUTED_COLOR, self._to_pixels((x, y)), self._pixels_per_metre * radius)
        self._draw_scan(surface, session)
        self._draw_polyline(surface, TEXT_COLOR, np.array([*session.trajectory, robot.pose])[:, :2], 2)
        if session.is_running and session.is_operator_steering:
            self._draw_polyline(surface, color, _predict_arc(robot.pose, step.speed, step.turn), 4)
        elif session.is_running:
            self._draw_polyline(surface, color, session.planned_path, 4)
        self._draw_robot(surface, color, robot.pose, session.profile.body)

    def _render_background(self, goal_radius: float) -> Surface:
        scene, scale = self.value_map.scene, self._pixels_per_metre
        surface = render_values(self.value_map.values, VIEW_SIZE)
        goal = self._to_pixels(scene.goal)
        draw_circle(surface, BACKGROUND_COLOR, goal, scale * goal_radius + 2)
        draw_circle(surface, GOAL_COLOR, goal, scale * goal_radius)
        if scene.goal_yaw is not None:
            self._draw_polygon(surface, BACKGROUND_COLOR, (*scene.goal, scene.goal_yaw), goal_radius * _HEADING_ARROW)
        draw_text(surface, "goal", (goal[0], goal[1] - scale * goal_radius - 14), 14, bold=True, centered=True)
        for x, y, radius in scene.posts:
            draw_circle(surface, OBSTACLE_COLOR, self._to_pixels((x, y)), max(3, scale * radius))
        for wall in scene.walls:
            self._draw_polyline(surface, OBSTACLE_COLOR, wall.reshape(2, 2), 6)
        scale_bar = pygame.draw.line(surface, TEXT_COLOR, (16, VIEW_SIZE[1] - 16), (16 + scale, VIEW_SIZE[1] - 16), 2)
        draw_text(surface, "1 m", (scale_bar.right + 8, scale_bar.centery), 12)
        return surface

    def _draw_robot(self, surface: Surface, color: str, pose: Pose, body: Footprint) -> None:
        if self.value_map.contains(pose[:2]):
            outline = body.sample_outline(_OUTLINE_SPACING)
            pygame.draw.lines(surface, BACKGROUND_COLOR, True, self._to_pixels(to_world(pose, outline)), 4)
            self._draw_polygon(surface, color, pose, outline)
            self._draw_polygon(
                surface, BACKGROUND_COLOR, pose, outline.mean(axis=0) + 0.8 * body.half_width * _HEADING_ARROW
            )

    def _draw_polygon(self, surface: Surface, color: str, pose: Pose, vertices: Array) -> None:
        """`vertices` (n, 2) are in the frame of `pose`."""
        pixels = self._to_pixels(to_world(pose, vertices))
        gfxdraw.filled_polygon(surface, pixels, pygame.Color(color))
        gfxdraw.aapolygon(surface, pixels, pygame.Color(color))

    def _draw_scan(self, surface: Surface, session: TeachingSession) -> None:
        laser, beam_color = session.profile.laser, pygame.Color(f"{LASER_COLOR}50")
        laser_x, laser_y = self._to_pixels(to_world(session.robot.pose, (laser.x, laser.y)))
        points = self._to_pixels(session.scan_points[:: 1 + len(session.scan_points) // _MAX_DRAWN_POINTS])
        for x, y in points[:: 1 + len(points) // _MAX_DRAWN_BEAMS]:
            gfxdraw.line(surface, round(laser_x), round(laser_y), round(x), round(y), beam_color)
        for point in points:
            pygame.draw.circle(surface, LASER_COLOR, point, 2)
        for center in self._to_pixels(session.cylinder_centers):
            draw_circle(surface, LASER_COLOR, center, 6 + 0.05 * self._pixels_per_metre, filled=False)

    def _draw_polyline(self, surface: Surface, color: str, points: Array, width: int) -> None:
        if len(points) > 1:
            pygame.draw.lines(surface, color, False, self._to_pixels(points), width)

    def _to_pixels(self, points: Array | Point) -> list:
        """Convert points (..., 2) in the scene's frame to pixel coordinates, in which y points down."""
        scale = (self._pixels_per_metre, -self._pixels_per_metre)
        return ((points - self.value_map.origin) * scale + (0, VIEW_SIZE[1])).tolist()


def _predict_arc(pose: Pose, speed: float, turn: float) -> Array:
    """The points (n, 2) that a constant command leads through from `pose`, for half a turn at most."""
    duration = min(_ARC_DURATION, math.pi / max(abs(turn), 1e-6))
    headings = np.exp(1j * turn * np.linspace(0, duration, _ARC_POINT_COUNT))
    return to_world(pose, complex_to_points(np.cumsum(speed * duration / _ARC_POINT_COUNT * headings)))
