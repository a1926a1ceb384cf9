"""`jaql import`."""

import math
import os
import sys
from contextlib import suppress
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

import click

from jaql_nav.cli.options import expand_user_path, model_argument, resolve_model_settings
from jaql_nav.common.enums import LearnerName, parse_enum
from jaql_nav.errors import BagError, EmptyModelError

if TYPE_CHECKING:
    from jaql_nav.bags.reader import Bag
    from jaql_nav.bags.topics import TopicSpec
    from jaql_nav.profile import Profile
    from jaql_nav.storage.episode import Episode
    from jaql_nav.storage.episode_store import EpisodeStore


@click.command("import")
@model_argument
@click.argument("bags", nargs=-1, required=True, metavar="BAG...", type=expand_user_path)
@click.option(
    "--robot", metavar="R", help="A profile's name or path. Required for a new model.  [default: the model's own]"
)
@click.option("--odom", metavar="TOPIC", help="The odometry topic.  [default: found by type and name]")
@click.option("--cmd-vel", metavar="TOPIC", help="The command topic.  [default: found by type and name]")
def import_bags(model: Path, bags: tuple[Path, ...], robot: str | None, odom: str | None, cmd_vel: str | None) -> None:
    """Learn from the driving in ROS 1 or ROS 2 bags.

    The driving needs no goal. Give the newest bag last. If one bag is refused, none is imported.
    """
    from jaql_nav.storage.episode_store import EpisodeStore

    if robot is None:
        _require_stored_profile(model)
    profile, learner, summaries = resolve_model_settings(model, robot)
    learner_name = parse_enum(LearnerName, "learner", learner)
    episodes, lines = _convert_bags(bags, profile, [summary["source"] for summary in summaries], odom, cmd_vel)

    with EpisodeStore.open_for_robot(model, profile, learner_name, robot) as store:
        if episodes:
            store.add_episodes(*episodes)
        lines.append(f"Episodes in {model}: {len(store)}")
        click.echo("\n".join(map(_escape_unprintable, lines)))
        if learner_name is LearnerName.JAQL:
            _print_learned_response(store)
        else:
            click.echo(f"The {learner_name} learner needs a goal, so only --learner jaql will use imported episodes.")


def _require_stored_profile(model: Path) -> None:
    """Raise UsageError unless `model` has a profile. A bag does not identify its robot."""
    from jaql_nav.profile import list_built_in_profiles
    from jaql_nav.storage.episode_store import EpisodeStore

    if os.path.exists(model):
        with suppress(EmptyModelError), EpisodeStore(model):  # an interrupted creation leaves an empty file
            return
    raise click.UsageError(
        "a new model needs --robot: give the robot that recorded the bags, "
        f"as a profile's path or one of: {', '.join(list_built_in_profiles())}"
    )


def _convert_bags(
    paths: tuple[Path, ...],
    profile: "Profile",
    stored_sources: list[str],
    odometry_topic: str | None,
    command_topic: str | None,
) -> tuple[list["Episode"], list[str]]:
    """The episodes of the bags that are not yet in the model, and summary lines.

    A file without driving is skipped if another file of the same split recording has some.
    """
    from jaql_nav.bags.importer import BagImport, parse_source
    from jaql_nav.bags.segments import Axis
    from jaql_nav.bags.storage_files import get_split_pattern, resolve_bag_paths
    from jaql_nav.bags.topics import NoDrivingError

    sources = list(map(parse_source, stored_sources))
    episodes: list[Episode] = []
    lines: list[str] = []
    idle_files: dict[Path, NoDrivingError] = {}
    patterns_with_driving: set[PurePath] = set()
    for path in resolve_bag_paths(paths):
        try:
            bag = _read_bag_with_progress(path)
            if any(source.fingerprint == bag.fingerprint for source in sources):
                lines.append(f"{path}: already imported, so it adds nothing")
            else:
                result = BagImport(bag, path, profile, odometry_topic, command_topic, _prompt_for_topic)
                has_measured_turn = any(Axis.TURN not in source.open_loop_axes for source in sources)
                if Axis.TURN in result.open_loop_axes and has_measured_turn:
                    topic = result.odometry_topic
                    raise BagError(f"{topic} only repeats the commands, and would displace measured episodes")
                episodes += result.episodes
                sources.append(parse_source(result.source))
                lines += [f"{path}:", *(f"  {line}" for line in result.format_summary())]
            patterns_with_driving.add(get_split_pattern(path))
        except BagError as error:
            if not isinstance(error, NoDrivingError) or path.is_dir():
                raise _prefix_error(path, error) from None
            idle_files[path] = error
            lines.append(f"{path}: skipped, because {error}")
    for path, idle_error in idle_files.items():
        if get_split_pattern(path) not in patterns_with_driving:
            raise _prefix_error(path, idle_error)
    return episodes, lines


def _prefix_error(path: Path, error: BagError) -> BagError:
    return BagError(_escape_unprintable(f"bag {path}: {error}"))


def _print_learned_response(store: "EpisodeStore") -> None:
    from jaql_nav.bags.importer import parse_open_loop_axes
    from jaql_nav.bags.segments import Axis
    from jaql_nav.learning.jaql import Jaql
    from jaql_nav.learning.step_response import measure_response

    learner = Jaql(store.profile)
    learner.fit_episodes(store.iterate_training_episodes())
    if learner.dynamics is not None:
        sources = {summary["source"] for summary in store.list_summaries()}
        base_response = measure_response(learner.dynamics)
        for axis, response in ((Axis.SPEED, base_response.speed), (Axis.TURN, base_response.turn)):
            if response is not None and not all(axis in parse_open_loop_axes(source) for source in sources):
                time_text = "" if math.isnan(response.lag) else f"{response.time:.2f} s of delay plus lag, "
                click.echo(f"Learned {axis} response: {time_text}gain {response.gain:.2f}")
    click.echo(f"Teaching: {learner.recommendation}")


def _read_bag_with_progress(path: Path) -> "Bag":
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    try:
        from jaql_nav.bags.reader import read_bag
    except ModuleNotFoundError as error:
        raise click.ClickException(f"reading bags needs rosbags ({error}): run pip install rosbags") from None
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task(escape(_escape_unprintable(f"Reading {path.name}")), total=1)
        return read_bag(path, lambda fraction: progress.update(task, completed=fraction))


def _prompt_for_topic(spec: "TopicSpec", topics: list[str]) -> str:
    from jaql_nav.bags.topics import raise_ambiguous_topic

    if not sys.stdin.isatty():
        return raise_ambiguous_topic(spec, topics)
    for number, topic in enumerate(topics, 1):
        click.echo(_escape_unprintable(f"{number}  {topic}"))
    return topics[click.prompt(f"Which has the base's {spec.description}?", type=click.IntRange(1, len(topics))) - 1]


def _escape_unprintable(text: str) -> str:
    """Names from bags and file systems may contain terminal control sequences."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)
