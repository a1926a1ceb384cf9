"""The HTML page of `jaql report`. This module computes its data, and `report.html.jinja` has its text and layout."""

import base64
import io
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from jaql_nav.bags.importer import parse_open_loop_axes
from jaql_nav.bags.segments import Axis
from jaql_nav.common.enums import LearnerName, Mode, Outcome
from jaql_nav.learning.dynamics import DynamicsModel
from jaql_nav.learning.hedger import Hedger
from jaql_nav.learning.jaql import Jaql
from jaql_nav.learning.learner import Learner
from jaql_nav.learning.step_response import AxisResponse, measure_response
from jaql_nav.learning.transitions import MAX_SEGMENTS, split_into_segments
from jaql_nav.storage.episode_store import EpisodeStore
from jaql_nav.visualization.report import figures

# Every report starts with this. It must not change, or the reports of earlier releases could not be replaced.
REPORT_SIGNATURE = "<!DOCTYPE html>\n<!-- jaql report -->\n"

_MAX_TABLE_ROWS = 500
_OLDEST_PATH_COUNT, _NEWEST_PATH_COUNT = 4, 8  # episodes whose paths are plotted
_FIGURE_DPI = 140

Summaries = list[dict[str, Any]]  # from `EpisodeStore.list_summaries`


class _TotalsRow(NamedTuple):
    label: str
    episode_count: int
    duration: float  # seconds
    distance: float  # metres
    success_count: int | None  # None for episodes that had no goal


class _ResponseRow(NamedTuple):
    label: str
    unit: str
    response: AxisResponse | None  # None if the axis was never commanded
    is_open_loop: bool  # whether the odometry only repeats the command


def render_report(store: EpisodeStore) -> str:
    """A self-contained HTML page. All text from the model file is escaped."""
    environment = Environment(
        loader=PackageLoader("jaql_nav.visualization", "report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["png_data_url"] = _encode_png_data_url
    environment.tests["nan"] = math.isnan
    summaries = store.list_summaries()
    return REPORT_SIGNATURE + environment.get_template("report.html.jinja").render(
        model_name=store.path.name,
        learner_name=store.learner_name,
        profile=store.profile,
        episode_count=len(summaries),
        **(_build_section_context(store, summaries) if summaries else {}),
    )


def _build_section_context(store: EpisodeStore, summaries: Summaries) -> dict[str, Any]:
    """The template variables of a model that has episodes. A figure is None if there is no data for it."""
    profile = store.profile
    jaql = Jaql(profile)  # the dynamics and the coverage do not depend on the model's learner
    jaql.fit_episodes(store.iterate_training_episodes())
    learner: Learner = jaql
    if store.learner_name == LearnerName.HEDGER:
        learner = Hedger(profile)
        learner.fit_episodes(store.iterate_training_episodes())

    goal_summaries = [summary for summary in summaries if _has_goal(summary)]
    path_numbers = [summary["number"] for summary in summaries]
    del path_numbers[_OLDEST_PATH_COUNT:-_NEWEST_PATH_COUNT]
    dynamics = jaql.dynamics
    return {
        "totals": list(_compute_totals(summaries)),
        "learning_curves": figures.plot_learning_curves(store, goal_summaries) if goal_summaries else None,
        "paths": figures.plot_paths({number: store.load_episode(number) for number in path_numbers}, profile),
        "path_count": len(path_numbers),
        "value_maps": figures.plot_value_maps(learner, profile) if learner.is_trained else None,
        "coverage": jaql.coverage,
        "recommendation": jaql.recommendation,
        "is_jaql_model": store.learner_name == LearnerName.JAQL,
        "responses": [] if dynamics is None else _measure_responses(dynamics, summaries),
        "turn_response": None if dynamics is None else _plot_turn_response(dynamics, store),
        "newest_summaries": summaries[::-1][:_MAX_TABLE_ROWS],
    }


def _has_goal(summary: dict[str, Any]) -> bool:
    return not summary["source"] and summary["outcome"] != Outcome.MANUAL


def _compute_totals(summaries: Summaries) -> Iterator[_TotalsRow]:
    recorded = [summary for summary in summaries if _has_goal(summary)]
    groups = (
        ("Taught", [summary for summary in recorded if summary["mode"] == Mode.TEACH], True),
        ("Practised", [summary for summary in recorded if summary["mode"] != Mode.TEACH], True),
        ("Driven between episodes", [summary for summary in summaries if summary["outcome"] == Outcome.MANUAL], False),
        ("Imported", [summary for summary in summaries if summary["source"]], False),
    )
    for label, group, has_goal in groups:
        if group:
            duration, distance = (sum(summary[column] for summary in group) for column in ("seconds", "metres"))
            success_count = sum(summary["outcome"] == Outcome.GOAL for summary in group) if has_goal else None
            yield _TotalsRow(label, len(group), duration, distance, success_count)


def _measure_responses(dynamics: DynamicsModel, summaries: Summaries) -> list[_ResponseRow]:
    response = measure_response(dynamics)
    open_loop_axes = [parse_open_loop_axes(summary["source"]) for summary in summaries[-MAX_SEGMENTS:]]
    return [
        _ResponseRow("Speed", "m/s", response.speed, all(Axis.SPEED in axes for axes in open_loop_axes)),
        _ResponseRow("Turn", "rad/s", response.turn, all(Axis.TURN in axes for axes in open_loop_axes)),
    ]


def _plot_turn_response(dynamics: DynamicsModel, store: EpisodeStore) -> Figure:
    usable_episodes = (
        episode
        for episode in store.iterate_training_episodes()
        if next(split_into_segments(episode, store.profile), None)
    )
    return figures.plot_turn_response(dynamics, next(usable_episodes))


def _encode_png_data_url(figure: Figure) -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=_FIGURE_DPI)
    return f"data:image/png;base64,{base64.b64encode(buffer.getvalue()).decode()}"
