"""Scenes, paths and value maps on Matplotlib axes. The teaching window uses the same colors."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import TwoSlopeNorm
from matplotlib.image import AxesImage
from matplotlib.patches import Circle, Rectangle

from jaql_nav.common.enums import Outcome
from jaql_nav.common.geometry import Array, Point
from jaql_nav.learning.learner import Learner
from jaql_nav.profile import Profile
from jaql_nav.sim.episode import EpisodeResult
from jaql_nav.sim.scene import Scene

Extent = tuple[float, float, float, float]  # left, right, bottom and top, in metres

GOAL_COLOR, OBSTACLE_COLOR, SUCCESS_COLOR, FAILURE_COLOR = "#74c98f", "#222222", "#1f6fc4", "#d62728"
UNKNOWN_STYLE: dict[str, Any] = {"facecolor": "#f2f2f2", "edgecolor": "#b5b5b5", "hatch": "////", "linewidth": 0}
# Most values are near 1, so the upper half of the colormap covers only 0.5 to 1.
VALUE_COLORMAP, VALUE_NORM = colormaps["RdYlBu"], TwoSlopeNorm(vmin=-1, vcenter=0.5, vmax=1)

_CELL_SIZE = 0.025  # metres


def draw_scene(axes: Axes, scene: Scene, profile: Profile) -> None:
    """Draw the goal and the obstacles. A dotted circle is a post inflated by the robot's half width."""
    axes.add_patch(Circle(scene.goal, profile.goal_radius, facecolor=GOAL_COLOR, edgecolor="white", zorder=1))
    if scene.goal_yaw is not None:
        dx, dy = profile.goal_radius * np.cos(scene.goal_yaw), profile.goal_radius * np.sin(scene.goal_yaw)
        axes.arrow(*scene.goal, dx, dy, head_width=0.08, color=OBSTACLE_COLOR, zorder=2)
    for x, y, radius in scene.posts:
        inflated_radius = radius + profile.body.half_width
        axes.add_patch(Circle((x, y), radius, color=OBSTACLE_COLOR, zorder=4))
        axes.add_patch(Circle((x, y), inflated_radius, fill=False, color=OBSTACLE_COLOR, linestyle=":", zorder=4))
    for x1, y1, x2, y2 in scene.walls:
        axes.plot([x1, x2], [y1, y2], color=OBSTACLE_COLOR, linewidth=2, zorder=4)
    axes.set_aspect("equal")


def draw_paths(axes: Axes, results: Iterable[EpisodeResult]) -> None:
    """Draw each true path, with an arrow at its start. The path of a failed episode ends in a cross."""
    for result in results:
        x, y, yaw = result.path.T
        is_success = result.outcome == Outcome.GOAL
        color = SUCCESS_COLOR if is_success else FAILURE_COLOR
        axes.plot(x, y, color=color, linewidth=1.4, marker="x", markevery=[] if is_success else [-1])
        axes.arrow(x[0], y[0], 0.01 * np.cos(yaw[0]), 0.01 * np.sin(yaw[0]), head_width=0.08, color=color)


def draw_values(axes: Axes, learner: Learner, scene: Scene, extent: Extent) -> AxesImage:
    """Draw the value of each position, for a robot that faces the goal. Unknown values are hatched."""
    left, right, bottom, top = extent
    x, y = np.meshgrid(
        np.arange(left + _CELL_SIZE / 2, right, _CELL_SIZE), np.arange(bottom + _CELL_SIZE / 2, top, _CELL_SIZE)
    )
    poses = make_goal_facing_poses(scene.goal, x, y).reshape(-1, 3)
    values = learner.predict_values(np.array(scene.goal), scene.posts, poses).reshape(x.shape)
    axes.add_patch(Rectangle((left, bottom), right - left, top - bottom, zorder=-1, **UNKNOWN_STYLE))
    return axes.imshow(values, VALUE_COLORMAP, VALUE_NORM, origin="lower", extent=extent, interpolation="nearest")


def draw_value_colorbar(image: AxesImage) -> None:
    """Draw a colorbar to the right of an `image` from `draw_values`."""
    colorbar_axes = image.axes.inset_axes((1.03, 0, 0.03, 1))
    colorbar_axes.figure.colorbar(image, cax=colorbar_axes, ticks=[-1, 0, 0.5, 0.75, 1], label="value")


def make_goal_facing_poses(goal: Point, x: Array, y: Array) -> Array:
    """Poses (..., 3) at the positions `x` and `y` (...), each with its yaw toward `goal`."""
    return np.stack([x, y, np.arctan2(goal[1] - y, goal[0] - x)], axis=-1)


def escape_mathtext(text: str) -> str:
    """Matplotlib parses text between dollar signs as a formula."""
    return text.replace("$", r"\$")
