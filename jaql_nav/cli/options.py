"""Arguments and options that several commands share."""

import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from jaql_nav.common.enums import LearnerName
from jaql_nav.errors import EmptyModelError

if TYPE_CHECKING:
    from jaql_nav.profile import Profile

T = TypeVar("T")

MAX_EPISODE_COUNT = 100_000
TASK_HELP = (
    "The type of scene: open, near, post, clutter, room, trap, people, doorway, dead_end or parking.  [default: post]"
)


def expand_user_path(text: str) -> Path:
    """Expand a leading `~`. Unlike `Path.expanduser`, this does not raise an error for an unknown user."""
    return Path(os.path.expanduser(text))


model_argument = click.argument("model", type=expand_user_path)
seed_option = click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), default=0, metavar="S", help="The same seed gives the same episodes."
)
robot_option = click.option(
    "--robot", metavar="R", help="A profile's name or path.  [default: the model's own, or burger]"
)
learner_option = click.option("--learner", metavar="L", help="jaql or hedger.  [default: the model's own, or jaql]")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON instead of text.")


def resolve_model_settings(
    model: Path, robot: str | None, learner: str | None = None
) -> tuple["Profile", str, list[dict[str, Any]]]:
    """The profile and learner name to use, and the summaries of the stored episodes. No file is created or changed.

    It is for commands that store episodes, so a read-only model raises a ModelError.
    """
    from jaql_nav.profile import load_profile
    from jaql_nav.storage.episode_store import EpisodeStore, require_writable_path

    profile = load_profile("burger" if robot is None else robot)
    require_writable_path(model)
    if os.path.isfile(model):
        with suppress(EmptyModelError), EpisodeStore(model) as store:  # an interrupted creation leaves an empty file
            if robot is not None:
                store.update_profile(profile, robot)
            return store.profile, store.learner_name if learner is None else learner, store.list_summaries()
    return profile, LearnerName.JAQL if learner is None else learner, []


def collect_option_values(option: str, option_values: tuple[T, ...], extra_arguments: tuple[T, ...]) -> list[T]:
    """The values of `--option A B C`. Click gives the option only A, and passes the rest to a variadic argument."""
    if extra_arguments and not option_values:
        raise click.UsageError(f"unexpected argument '{extra_arguments[0]}'; is {option} missing?")
    return [*option_values, *extra_arguments]
