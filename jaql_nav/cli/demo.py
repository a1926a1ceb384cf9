"""`jaql demo`."""

import itertools
import os
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

import click

from jaql_nav.cli.options import seed_option
from jaql_nav.common.files import translate_write_errors

if TYPE_CHECKING:
    from jaql_nav.navigator import Navigator
    from jaql_nav.sim.episode import EpisodeResult

_TEACH_COUNT, _PRACTISE_COUNT = 2, 5  # episodes
_MAX_STICK_DEFLECTION = 0.4  # the teacher demonstrates no sharp turns, so that phase two has something to learn


@click.command()
@seed_option
def demo(seed: int) -> None:
    """Run both phases on a new model, and plot the result.

    The picture is written to the current directory. No file is overwritten, and no model is kept.
    """
    from jaql_nav.cli.progress import run_training
    from jaql_nav.evaluation.metrics import Metrics
    from jaql_nav.evaluation.schedule import build_training_schedule
    from jaql_nav.navigator import Navigator
    from jaql_nav.visualization.demo_figure import plot_demo_results

    with (
        tempfile.TemporaryDirectory() as temporary_directory,
        Navigator("burger", Path(temporary_directory, "demo.jaql"), seed=seed) as navigator,
    ):
        click.echo("Phase one: a scripted teacher drives a simulated TurtleBot3 past a post, with gentle turns only.")
        schedule = build_training_schedule(_TEACH_COUNT, 0, validation_count=0, seed=seed)
        demonstrations = run_training(navigator, schedule, "post", _MAX_STICK_DEFLECTION)
        after_teaching = _evaluate_on_course(navigator, seed)
        click.echo(f"Autonomous, on a course that it was not taught: {Metrics.from_results(after_teaching)}")

        click.echo("\nPhase two: the learner drives, explores and continues to learn.")
        schedule = build_training_schedule(
            0, _PRACTISE_COUNT, validation_count=0, seed=seed, trained_count=_TEACH_COUNT
        )
        run_training(navigator, schedule, "post")
        after_practice = _evaluate_on_course(navigator, seed)
        click.echo(f"Autonomous, on the same course: {Metrics.from_results(after_practice)}")

        learner = navigator.episode.updater.learner
        figure = plot_demo_results(learner, navigator.profile, demonstrations, after_teaching, after_practice)

    file_name = _find_unused_file_name()
    with translate_write_errors(os.path.abspath(file_name)):
        figure.savefig(file_name, dpi=110)
    click.echo(f"\nThe picture is {file_name}")


def _evaluate_on_course(navigator: "Navigator", seed: int) -> list["EpisodeResult"]:
    """Run one evaluation episode from each start pose of the demo course."""
    from jaql_nav.cli.progress import with_progress
    from jaql_nav.evaluation.schedule import build_evaluation_schedule
    from jaql_nav.sim.play import play
    from jaql_nav.visualization.demo_figure import COURSE_SCENES

    episodes = list(zip(build_evaluation_schedule(len(COURSE_SCENES), seed), COURSE_SCENES, strict=True))
    return [play(navigator, spec, scene) for spec, scene in with_progress(episodes, "Driving")]


def _find_unused_file_name() -> str:
    names = ("jaql-demo.png" if number == 1 else f"jaql-demo-{number}.png" for number in itertools.count(1))
    return next(name for name in names if not os.path.lexists(name))
