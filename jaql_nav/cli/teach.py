"""`jaql teach`."""

import signal
from pathlib import Path

import click

from jaql_nav.cli.options import (
    TASK_HELP,
    learner_option,
    model_argument,
    resolve_model_settings,
    robot_option,
    seed_option,
)


@click.command()
@model_argument
@robot_option
@click.option("--task", default="post", metavar="T", help=f"A scene file, or a task. {TASK_HELP}")
@learner_option
@seed_option
def teach(model: Path, robot: str | None, task: str, learner: str | None, seed: int) -> None:
    """Teach by keyboard or gamepad, in a window."""
    from jaql_nav.evaluation.episode_diagnostics import describe_simulation_effect
    from jaql_nav.navigator import Navigator
    from jaql_nav.sim.world import load_and_validate_scenes
    from jaql_nav.storage.episode_store import EpisodeStore
    from jaql_nav.visualization.window.drawing import open_window
    from jaql_nav.visualization.window.session import TeachingSession
    from jaql_nav.visualization.window.teaching import WINDOW_SIZE, TeachingWindow

    profile, learner_name, _ = resolve_model_settings(model, robot, learner)
    load_and_validate_scenes(task, profile)
    screen = open_window(WINDOW_SIZE, f"jaql teach: {click.format_filename(model.name)}")

    with Navigator(robot or profile, model, learner_name, seed) as navigator:
        assert navigator.episode.updater.store is not None
        if effect := describe_simulation_effect(navigator.episode.updater.store):
            click.echo(effect)
        window = TeachingWindow(screen, TeachingSession(navigator, task, seed))
        for signal_number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(signal_number, lambda *_: window.close())
        window.run_event_loop()
    with EpisodeStore(model) as store:
        click.echo(f"Episodes in {model}: {len(store)}")
