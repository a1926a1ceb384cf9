"""`jaql train`."""

from pathlib import Path

import click

from jaql_nav.cli.options import (
    MAX_EPISODE_COUNT,
    TASK_HELP,
    learner_option,
    model_argument,
    resolve_model_settings,
    robot_option,
    seed_option,
)
from jaql_nav.errors import InputError

_EPISODE_COUNT = click.IntRange(0, MAX_EPISODE_COUNT)
_DEFAULT_TEACH_COUNT = 2  # episodes, for a model that has none


@click.command()
@model_argument
@robot_option
@click.option("--task", default="post", metavar="T", help=TASK_HELP)
@click.option(
    "--teach",
    "teach_count",
    type=_EPISODE_COUNT,
    metavar="N",
    help=f"Episodes driven by the scripted teacher.  [default: {_DEFAULT_TEACH_COUNT}, or 0 to resume]",
)
@click.option(
    "--practise",
    "practise_count",
    type=_EPISODE_COUNT,
    default=5,
    show_default=True,
    metavar="N",
    help="Episodes driven by the learner, with exploration.",
)
@learner_option
@seed_option
def train(
    model: Path,
    robot: str | None,
    task: str,
    teach_count: int | None,
    practise_count: int,
    learner: str | None,
    seed: int,
) -> None:
    """Create or continue a model, in the built-in simulator."""
    from jaql_nav.cli.progress import run_training
    from jaql_nav.evaluation.episode_diagnostics import describe_simulation_effect
    from jaql_nav.evaluation.schedule import build_training_schedule, get_last_episode_number
    from jaql_nav.navigator import Navigator
    from jaql_nav.sim.tasks import validate_task

    validate_task(task)
    profile, learner_name, summaries = resolve_model_settings(model, robot, learner)
    if teach_count is None:
        teach_count = 0 if summaries else _DEFAULT_TEACH_COUNT
    if not teach_count and not summaries:
        raise InputError("nothing has been taught yet: give --teach 1 or more")
    if not teach_count and not practise_count:
        raise InputError("there is nothing to do: --teach and --practise are both 0")

    with Navigator(robot or profile, model, learner_name, seed) as navigator:
        store = navigator.episode.updater.store
        assert store is not None
        if effect := describe_simulation_effect(store):
            click.echo(effect)
        trained_count = get_last_episode_number(store)
        schedule = build_training_schedule(teach_count, practise_count, seed=seed, trained_count=trained_count)
        run_training(navigator, schedule, task)
        click.echo(f"Episodes in {model}: {len(store)}")
