"""Run a schedule of episodes in the built-in simulator, and print its progress."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from rich.console import Console
from rich.progress import track

from jaql_nav.common.enums import Mode, Outcome
from jaql_nav.evaluation.metrics import Metrics
from jaql_nav.navigator import Navigator
from jaql_nav.sim.episode import EpisodeResult, EpisodeSpec
from jaql_nav.sim.play import play

T = TypeVar("T")

_MODE_DESCRIPTIONS = {Mode.TEACH: "taught by script", Mode.PRACTISE: "practised"}
_OUTCOME_DESCRIPTIONS = {
    Outcome.GOAL: "reached the goal",
    Outcome.BLOCKED: "was stopped by the collision monitor",
    Outcome.COLLISION: "collided with an obstacle",
    Outcome.MISSED: "stopped away from the goal, because odometry had drifted",
    Outcome.ORBITING: "was orbiting without progress",
    Outcome.NO_PROGRESS: "had stopped making progress",
    Outcome.UNTAUGHT: "could not start, because the model is untrained",
}


def with_progress(items: Sequence[T], description: str) -> Iterable[T]:
    """Iterate over `items`, with a progress bar if the output is a terminal."""
    console = Console(highlight=False)
    return track(items, description, console=console, transient=True) if console.is_terminal else items


def format_result(result: EpisodeResult) -> str:
    return f"{_OUTCOME_DESCRIPTIONS.get(result.outcome, f'ended as {result.outcome}')} after {result.duration:.1f} s"


def run_training(
    navigator: Navigator, schedule: Sequence[EpisodeSpec], task: str, max_stick_deflection: float = 1.0
) -> list[EpisodeResult]:
    """Run `schedule`, and print a line for each training episode and each evaluation batch.

    Returns the results of the training episodes.
    """
    training_results: list[EpisodeResult] = []
    batch_results: list[EpisodeResult] = []
    for spec in with_progress(schedule, "Training"):
        result = play(navigator, spec, task, max_stick_deflection=max_stick_deflection)
        if spec.mode == Mode.DRIVE:
            batch_results.append(result)
        else:
            training_results.append(result)
            print(f"Episode {spec.trained_count}, {_MODE_DESCRIPTIONS[spec.mode]}: {format_result(result)}", flush=True)
        if spec.ends_evaluation_batch:
            print(f"Score after episode {spec.trained_count}: {Metrics.from_results(batch_results)}", flush=True)
            batch_results.clear()
    return training_results
