"""`jaql runs`."""

import json
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from jaql_nav.cli.options import collect_option_values, json_option, model_argument
from jaql_nav.common.enums import LearnerName

if TYPE_CHECKING:
    from jaql_nav.evaluation.episode_diagnostics import UnusedReason

_EPISODE_NUMBER = click.IntRange(1, 2**63 - 1)  # the largest SQLite integer


@click.command()
@model_argument
@click.option(
    "--drop", type=_EPISODE_NUMBER, multiple=True, metavar="NUMBER...", help="First delete these episodes permanently."
)
@click.argument("extra_numbers", type=_EPISODE_NUMBER, nargs=-1, metavar="")
@json_option
def runs(model: Path, drop: tuple[int, ...], extra_numbers: tuple[int, ...], as_json: bool) -> None:
    """List a model's episodes and what to teach next, or delete some."""
    from jaql_nav.evaluation.episode_diagnostics import diagnose_model
    from jaql_nav.storage.episode_store import EpisodeStore

    numbers_to_delete = collect_option_values("--drop", drop, extra_numbers)
    with EpisodeStore(model) as store:
        if numbers_to_delete:
            store.delete_episodes(numbers_to_delete)
        summaries = store.list_summaries()
        recommendation, ignored_fractions, fault_descriptions, unused_reasons = diagnose_model(store)

    is_jaql = store.learner_name == LearnerName.JAQL  # hedger rejects no outliers, and does not use action coverage
    if as_json:
        for summary in summaries:
            summary["ignored"] = ignored_fractions.get(summary["number"], 0.0) if is_jaql else 0.0
            summary["remark"] = fault_descriptions.get(summary["number"])
            summary["unused"] = unused_reasons.get(summary["number"])
        click.echo(json.dumps(summaries, indent=2))
    elif not summaries:
        click.echo("There are no episodes.")
    else:
        _print_table(summaries)
        for number in sorted(fault_descriptions):
            click.echo(fault_descriptions[number])
        _print_unused_episodes(unused_reasons)
        if is_jaql:
            click.echo(f"Teaching: {recommendation}.")


def _print_unused_episodes(reasons: dict[int, "UnusedReason"]) -> None:
    from jaql_nav.evaluation.episode_diagnostics import UnusedReason

    explanations = {
        UnusedReason.SIMULATED_AFTER_REAL: "simulated, and recorded after a real episode",
        UnusedReason.INCONSISTENT_SIMULATION: "simulated, with another response than the real or unknown episodes",
        UnusedReason.OUTLIER: "an outlier",
        UnusedReason.NO_MOTION: "too little motion",
        UnusedReason.NO_GOAL: "no goal, which hedger needs",
        UnusedReason.OUTSIDE_WINDOW: "the learner has enough newer or real episodes",
    }
    for reason, explanation in explanations.items():
        if numbers := sorted(number for number in reasons if reasons[number] == reason):
            click.echo(f"Unused ({explanation}): {_format_ranges(numbers)}")


def _format_ranges(sorted_numbers: list[int]) -> str:
    """Such as "1-3, 7"."""
    groups = groupby(enumerate(sorted_numbers), key=lambda pair: pair[1] - pair[0])
    ranges = [[number for _, number in group] for _, group in groups]
    return ", ".join(f"{numbers[0]}-{numbers[-1]}" if len(numbers) > 1 else str(numbers[0]) for numbers in ranges)


def _print_table(rows: list[dict[str, Any]]) -> None:
    """Print the columns that are not empty, with numbers aligned to the right."""
    from rich.console import Console
    from rich.table import Table

    keys = [key for key in rows[0] if any(row[key] != "" for row in rows)]
    table = Table(box=None, pad_edge=False, collapse_padding=True)
    for key in keys:
        table.add_column(key, justify="left" if isinstance(rows[0][key], str) else "right", overflow="fold")
    for row in rows:
        table.add_row(*(_format_cell(row[key]) for key in keys))
    Console(markup=False, emoji=False, highlight=False).print(table)


def _format_cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.1f}"
    return str(value) if str(value).isprintable() else repr(value)
