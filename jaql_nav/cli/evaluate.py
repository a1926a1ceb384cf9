"""`jaql evaluate`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from jaql_nav.cli.options import (
    MAX_EPISODE_COUNT,
    TASK_HELP,
    collect_option_values,
    json_option,
    model_argument,
    seed_option,
)
from jaql_nav.common.enums import Outcome
from jaql_nav.errors import ModelError

if TYPE_CHECKING:
    from jaql_nav.evaluation.metrics import Metrics
    from jaql_nav.sim.episode import EpisodeResult

_DEFAULT_TASK_EPISODE_COUNT = 50


@click.command()
@model_argument
@click.option("--task", metavar="T", help=TASK_HELP)
@click.option("--scenes", multiple=True, metavar="FILE...", help="Scene files to use instead of a task.")
@click.argument("extra_scenes", nargs=-1, metavar="")
@click.option(
    "--runs",
    "episode_count",
    type=click.IntRange(1, MAX_EPISODE_COUNT),
    metavar="N",
    help=f"The number of episodes.  [default: {_DEFAULT_TASK_EPISODE_COUNT} of a task, or 1 of each scene file]",
)
@click.option("--no-lookahead", is_flag=True, help="Act on the value functions alone.")
@seed_option
@json_option
def evaluate(
    model: Path,
    task: str | None,
    scenes: tuple[str, ...],
    extra_scenes: tuple[str, ...],
    episode_count: int | None,
    no_lookahead: bool,
    seed: int,
    as_json: bool,
) -> None:
    """Evaluate a model in the built-in simulator, without changing it."""
    from jaql_nav.cli.progress import with_progress
    from jaql_nav.evaluation.metrics import Metrics
    from jaql_nav.evaluation.schedule import build_evaluation_schedule
    from jaql_nav.navigator import Navigator
    from jaql_nav.sim.play import play
    from jaql_nav.sim.scene import Scene, load_scene
    from jaql_nav.sim.tasks import validate_task
    from jaql_nav.storage.episode_store import EpisodeStore

    scene_paths = collect_option_values("--scenes", scenes, extra_scenes)
    if scene_paths and task is not None:
        raise click.UsageError("give --task or --scenes, not both")
    with EpisodeStore(model) as store:
        profile, learner_name = store.profile, store.learner_name
    scenes_or_tasks: list[str | Scene]
    if scene_paths:
        scenes_or_tasks = [load_scene(path).validate_start_clearance(profile.body) for path in scene_paths]
        scenes_or_tasks *= episode_count or 1
    else:
        scenes_or_tasks = [validate_task("post" if task is None else task)]
        scenes_or_tasks *= episode_count or _DEFAULT_TASK_EPISODE_COUNT

    with Navigator(profile, model, learner_name, seed, lookahead=not no_lookahead) as navigator:
        if not navigator.episode.updater.learner.is_trained:
            raise ModelError(f"model {model} has not been taught enough to drive")
        episodes = list(zip(build_evaluation_schedule(len(scenes_or_tasks), seed), scenes_or_tasks, strict=True))
        results = [
            play(navigator, spec, scene_or_task)
            for spec, scene_or_task in (episodes if as_json else with_progress(episodes, "Evaluating"))
        ]
    (_print_json if as_json else _print_text)(Metrics.from_results(results), results)


def _print_json(metrics: "Metrics", results: list["EpisodeResult"]) -> None:
    rows = [
        {"scene": result.scene.name, "outcome": result.outcome, "seconds": round(result.duration, 3)}
        for result in results
    ]
    click.echo(json.dumps({**metrics.to_dict(), "results": rows}, indent=2))


def _print_text(metrics: "Metrics", results: list["EpisodeResult"]) -> None:
    from jaql_nav.cli.progress import format_result

    for number, result in enumerate(results, 1):
        if result.outcome != Outcome.GOAL:
            click.echo(f"Episode {number}, in {result.scene.name!r}: {format_result(result)}")
    click.echo(metrics)
    if any(len(result.scene.walkers) for result in results):
        click.echo(f"Contacts at which the robot was moving towards a pedestrian: {metrics.pedestrian_collision_count}")
    if metrics.barn_score is not None:
        click.echo(f"BARN score: {metrics.barn_score:.3f}")
