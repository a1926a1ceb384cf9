"""The evaluation course of `jaql demo`, and the figure of its results."""

from dataclasses import replace

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from jaql_nav.evaluation.metrics import Metrics
from jaql_nav.learning.learner import Learner
from jaql_nav.profile import Profile
from jaql_nav.sim.episode import EpisodeResult
from jaql_nav.sim.scene import Scene
from jaql_nav.sim.tasks import POST_RADIUS
from jaql_nav.visualization.plots import (
    FAILURE_COLOR,
    GOAL_COLOR,
    OBSTACLE_COLOR,
    SUCCESS_COLOR,
    UNKNOWN_STYLE,
    draw_paths,
    draw_scene,
    draw_value_colorbar,
    draw_values,
)

_POSTS = np.array([(x, y, POST_RADIUS) for x, y in [(1.2, 0.7), (1.3, -0.6), (2.0, 0.05)]])
_COURSE = Scene((0.0, 0.0, 0.0), (2.9, 0.0), _POSTS)
_START_POSES = [
    (0.0, 1.1, 0.0),
    (0.0, 0.4, 2.6),
    (0.0, -0.1, 0.0),
    (0.1, -0.9, -1.6),
    (1.9, -1.1, -3.0),
    (3.1, 0.9, 0.6),
]
_EXTENT = (-0.6, 3.8, -1.5, 1.5)  # left, right, bottom and top, in metres

COURSE_SCENES = [replace(_COURSE, start=pose) for pose in _START_POSES]


def plot_demo_results(
    learner: Learner,
    profile: Profile,
    demonstrations: list[EpisodeResult],
    after_teaching: list[EpisodeResult],
    after_practice: list[EpisodeResult],
) -> Figure:
    """Four panels: the demonstrations, the evaluation on `COURSE_SCENES` after each phase, and the final values."""
    figure = Figure(figsize=(12, 8.8), constrained_layout=True)
    panels = figure.subplots(2, 2, sharex=True, sharey=True).ravel()
    demonstration_axes, teaching_axes, practice_axes, value_axes = panels
    duration = sum(result.duration for result in demonstrations)
    titles = [
        f"All demonstrations\n{len(demonstrations)} scripted episodes with gentle turns, {duration:.0f} s in total",
        f"After phase one, autonomous among new posts\n{Metrics.from_results(after_teaching)}",
        f"After phase two\n{Metrics.from_results(after_practice)}",
        "The learned value of each position,\nfor a robot that faces the goal",
    ]
    for axes, title in zip(panels, titles, strict=True):
        axes.set_title(title, fontsize=11, loc="left")

    for result in demonstrations:
        draw_scene(demonstration_axes, result.scene, profile)
    draw_paths(demonstration_axes, demonstrations)
    for axes, results in ((teaching_axes, after_teaching), (practice_axes, after_practice)):
        draw_scene(axes, _COURSE, profile)
        draw_paths(axes, results)
    draw_value_colorbar(draw_values(value_axes, learner, _COURSE, _EXTENT))
    draw_scene(value_axes, _COURSE, profile)
    value_axes.set(xlim=_EXTENT[:2], ylim=_EXTENT[2:], xlabel="metres")
    practice_axes.set_xlabel("metres")

    legend_handles = [
        Line2D([], [], color=SUCCESS_COLOR, label="reached the goal"),
        Line2D([], [], color=FAILURE_COLOR, marker="x", label="failed"),
        Patch(color=GOAL_COLOR, label="goal"),
        Line2D(
            [], [], color=OBSTACLE_COLOR, marker="o", linestyle=":", label="post, inflated by half the robot's width"
        ),
        Patch(label="value unknown", **UNKNOWN_STYLE),
    ]
    demonstration_axes.legend(handles=legend_handles, loc="lower left", ncol=2, fontsize=9, frameon=False)
    return figure
