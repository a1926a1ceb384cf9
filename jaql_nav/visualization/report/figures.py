"""The figures of `jaql report`."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from jaql_nav.common.enums import Mode, Outcome
from jaql_nav.common.geometry import Array, Velocity, points_to_complex, to_local
from jaql_nav.learning.dynamics import DynamicsModel
from jaql_nav.learning.learner import Learner
from jaql_nav.learning.step_response import simulate_step_response
from jaql_nav.profile import Profile
from jaql_nav.sim.episode import EpisodeResult
from jaql_nav.sim.scene import Scene
from jaql_nav.sim.tasks import POST_RADIUS
from jaql_nav.storage.episode import Episode
from jaql_nav.storage.episode_store import EpisodeStore
from jaql_nav.visualization.plots import (
    OBSTACLE_COLOR,
    SUCCESS_COLOR,
    draw_paths,
    draw_scene,
    draw_value_colorbar,
    draw_values,
)

_MODE_LABELS = {Mode.TEACH: "taught", Mode.PRACTISE: "practised"}
_MODE_COLORS = {Mode.TEACH: "#d97b06", Mode.PRACTISE: SUCCESS_COLOR}
_AXIS_COLOR = "#999999"
_FIGURE_WIDTH = 11  # inches
_PATH_COLUMN_COUNT = 4
_MAX_MARKER_COUNT = 40  # a longer learning curve has no markers
_MAX_TIMED_EPISODES = 200  # of each mode, that are loaded to compute their time ratio
_MIN_AVERAGING_WINDOW, _EPISODES_PER_WINDOW_SAMPLE = 5, 20
_REFERENCE_RADIUS = 0.2  # metres: the value maps are enlarged for a larger robot
_TIME_BEFORE_STEP, _TIME_AFTER_DELAY = 0.3, 1.5  # seconds of the step response that are plotted
_RECORDED_DURATION = 30.0  # seconds of the newest episode that are plotted


def plot_learning_curves(store: EpisodeStore, summaries: list[dict[str, Any]]) -> Figure:
    """The success rate and time ratio of each mode. `summaries` are those of episodes that had a goal."""
    figure, (success_axes, time_axes) = _create_two_panels(3.2, sharex=True)
    for mode, label in _MODE_LABELS.items():
        mode_summaries, color = [summary for summary in summaries if summary["mode"] == mode], _MODE_COLORS[mode]
        if not mode_summaries:
            continue
        numbers = np.array([summary["number"] for summary in mode_summaries])
        is_success = np.array([summary["outcome"] == Outcome.GOAL for summary in mode_summaries])
        marker = "o" if len(numbers) <= _MAX_MARKER_COUNT else ""
        success_axes.plot(numbers, _compute_moving_average(is_success), color=color, label=label, marker=marker)
        if is_success.any():
            timed_numbers = numbers[is_success][:: math.ceil(is_success.sum() / _MAX_TIMED_EPISODES)]
            episodes = map(store.load_episode, timed_numbers.tolist())
            ratios = np.array([_compute_time_ratio(episode, store.profile) for episode in episodes])
            time_axes.plot(timed_numbers, ratios, ".", color=color, alpha=0.5)
            time_axes.plot(timed_numbers, _compute_moving_average(ratios), color=color)
    _style_axes(success_axes, "Episodes that reached the goal", "episode")
    _style_axes(time_axes, "Their duration, relative to a straight line at maximum speed", "episode")
    success_axes.set(ylim=(-0.05, 1.05), xlim=(summaries[0]["number"] - 1, summaries[-1]["number"] + 1))
    success_axes.yaxis.set_major_formatter(PercentFormatter(1))
    success_axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    success_axes.legend(frameon=False, loc="lower right")
    time_axes.axhline(1, color="grey", linewidth=0.8)
    return figure


def plot_paths(episodes_by_number: dict[int, Episode], profile: Profile) -> Figure:
    """One panel for each episode, with its start at the origin and its goal on the positive x axis."""
    row_count = math.ceil(len(episodes_by_number) / _PATH_COLUMN_COUNT)
    figure = Figure(figsize=(_FIGURE_WIDTH, 2.3 * row_count), constrained_layout=True)
    for index, (number, episode) in enumerate(episodes_by_number.items(), 1):
        axes = figure.add_subplot(row_count, _PATH_COLUMN_COUNT, index)
        _draw_episode(axes, episode, profile)
        prefix = f"{_MODE_LABELS[episode.mode]}: " if episode.goal is not None and episode.mode in _MODE_LABELS else ""
        _style_axes(axes, f"Episode {number}, {prefix}{episode.outcome}", "")
        axes.margins(0.12)
        axes.set_aspect("equal", adjustable="datalim")
    return figure


def plot_value_maps(learner: Learner, profile: Profile) -> Figure:
    scale = float(np.clip(profile.radius / _REFERENCE_RADIUS, 1, 2))
    extent = (-0.4 * scale, 2.8 * scale, -1.1 * scale, 1.1 * scale)
    figure, panels = _create_two_panels(3.9, sharey=True)
    posts_by_title = {"With no obstacles": np.empty((0, 3)), "With one post": np.array([(0.9 * scale, 0, POST_RADIUS)])}
    for axes, (title, posts) in zip(panels, posts_by_title.items(), strict=True):
        scene = Scene((0.0, 0.0, 0.0), (2 * scale, 0.0), posts)
        image = draw_values(axes, learner, scene, extent)
        draw_scene(axes, scene, profile)
        _style_axes(axes, title, "metres")
        axes.set(xlim=extent[:2], ylim=extent[2:])
    draw_value_colorbar(image)
    return figure


def plot_turn_response(dynamics: DynamicsModel, newest_episode: Episode) -> Figure:
    """The learned step response of the turn rate, beside the recorded commands and turn rates."""
    figure, (learned_axes, recorded_axes) = _create_two_panels(3.2)
    _draw_step_response(learned_axes, dynamics)
    _style_axes(learned_axes, "Learned: the largest turn commands in the data", "seconds")
    _draw_recorded_turn_rate(recorded_axes, newest_episode, dynamics.time_step)
    _style_axes(recorded_axes, "Recorded: the newest episode", "seconds")
    return figure


def _compute_time_ratio(episode: Episode, profile: Profile) -> float:
    """The duration of `episode`, divided by that of a straight line at the speed limit."""
    distance = math.dist(episode.poses[0, :2], episode.poses[-1, :2])
    return float(episode.steps["t"][-1] * profile.speed_limit / max(distance, profile.goal_radius))


def _compute_moving_average(values: Array) -> Array:
    """The trailing mean (n,) of `values` (n,), over a window that grows with n."""
    window = np.ones(max(_MIN_AVERAGING_WINDOW, len(values) // _EPISODES_PER_WINDOW_SAMPLE))
    return (np.convolve(values, window) / np.convolve(np.ones(len(values)), window))[: len(values)]


def _draw_episode(axes: Axes, episode: Episode, profile: Profile) -> None:
    (x, y, yaw), goal, steps = episode.poses[0], episode.goal, episode.steps
    frame = (x, y, yaw if goal is None else math.atan2(goal[1] - y, goal[0] - x))
    path = np.column_stack([to_local(frame, episode.poses[:, :2]), steps["yaw"] - frame[2]])
    scene = Scene((0.0, 0.0, 0.0), (0.0 if goal is None else math.dist(goal, (x, y)), 0.0))
    if goal is not None:
        draw_scene(axes, scene, profile)
    # An episode that had no goal is not drawn as a failure.
    draw_paths(axes, [EpisodeResult(scene, Outcome.GOAL if goal is None else episode.outcome, 0.0, path)])
    cylinder_offsets = steps["post_distance"] * np.exp(1j * (path[:, 2] + steps["post_heading"]))
    cylinders = (points_to_complex(path) + cylinder_offsets)[cylinder_offsets != 0]
    axes.plot(cylinders.real, cylinders.imag, ".", color=OBSTACLE_COLOR, markersize=3)


def _draw_step_response(axes: Axes, dynamics: DynamicsModel) -> None:
    speed, turn_commands = max(dynamics.max_command[0], 0.0), (dynamics.min_command[1], dynamics.max_command[1])
    commands = np.array([(speed, turn) for turn in turn_commands])
    turn_rates = simulate_step_response(dynamics, Velocity(speed, 0.0), commands)[..., 1]
    start_time, end_time = -_TIME_BEFORE_STEP, dynamics.delay + _TIME_AFTER_DELAY
    # Each rate is the mean over a time step, so it is plotted at the middle of that step.
    midpoints = dynamics.delay + dynamics.time_step * np.arange(0.5, len(turn_rates) - 1)
    times = np.append([start_time, dynamics.delay], midpoints)
    for turn, response in zip(turn_commands, turn_rates.T, strict=True):
        command_lines = axes.plot([start_time, 0, 0, end_time], [0, 0, turn, turn], color="grey", linewidth=1)
        response_lines = axes.plot(times, np.append(response[0], response), color=SUCCESS_COLOR)
    axes.set(xlim=(start_time, end_time), ylabel="rad/s")
    axes.legend(command_lines + response_lines, ["command", "turn rate"], frameon=False, loc="center right")


def _draw_recorded_turn_rate(axes: Axes, episode: Episode, time_step: float) -> None:
    steps = episode.steps[episode.steps["t"] >= episode.steps["t"][-1] - _RECORDED_DURATION]
    edges = np.arange(steps["t"][0], steps["t"][-1] + 1e-6, time_step)
    turn_rates = np.diff(np.interp(edges, steps["t"], np.unwrap(steps["yaw"]))) / time_step
    axes.step(steps["t"], steps["turn"], where="post", color="grey", linewidth=1)
    axes.plot(edges[1:] - time_step / 2, turn_rates, color=SUCCESS_COLOR)


def _create_two_panels(height: float, sharex: bool = False, sharey: bool = False) -> tuple[Figure, Any]:
    """A figure of `height` inches, and its two axes side by side."""
    figure = Figure(figsize=(_FIGURE_WIDTH, height), constrained_layout=True)
    return figure, figure.subplots(1, 2, sharex=sharex, sharey=sharey)


def _style_axes(axes: Axes, title: str, x_label: str) -> None:
    axes.set_title(title, fontsize=10.5, loc="left")
    axes.set_xlabel(x_label)
    axes.tick_params(labelsize=9, color=_AXIS_COLOR)
    for side, spine in axes.spines.items():
        spine.set(visible=side in ("left", "bottom"), color=_AXIS_COLOR)
