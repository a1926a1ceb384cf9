"""Select the base's command topic and odometry topic among a bag's topics."""

import posixpath
from collections.abc import Callable, Collection
from typing import NamedTuple

from jaql_nav.errors import BagError


class NoDrivingError(BagError):
    """A bag is intact, but has no commands, no odometry, or no usable segment."""


class TopicSpec(NamedTuple):
    description: str  # of the topic's content, for messages
    type_names: str  # for messages
    option: str  # the command-line option that overrides the selection
    conventional_names: tuple[str, ...]  # suffixes of the topic's name, in order of preference


ODOMETRY_SPEC = TopicSpec(
    "odometry", "nav_msgs/Odometry", "--odom", ("odom", "odometry/filtered", "odom/filtered", "odometry")
)
COMMAND_SPEC = TopicSpec(
    "commands",
    "geometry_msgs/Twist or TwistStamped",
    "--cmd-vel",
    ("cmd_vel", "cmd_vel_stamped", "cmd_vel_unstamped", "commands/velocity"),
)

AmbiguityResolver = Callable[[TopicSpec, list[str]], str]  # returns one of several topics of equal rank


def normalize_topic(topic: str) -> str:
    return "/" + topic.lstrip("/")


def raise_ambiguous_topic(spec: TopicSpec, topics: list[str]) -> str:
    raise BagError(f"the {spec.description} could be on {' or '.join(topics)}: choose with {spec.option}")


def select_topic(
    spec: TopicSpec,
    topics: Collection[str],
    requested_topic: str | None,
    paired_topic: str | None,
    resolve_ambiguity: AmbiguityResolver,
) -> str:
    """The `requested_topic`, or else the best ranked. `paired_topic` is the topic of the other spec, if it is known."""
    if not topics:
        raise NoDrivingError(f"it has no {spec.description}: no topic holds a {spec.type_names} message")
    if requested_topic is not None:
        if (name := normalize_topic(requested_topic)) not in topics:
            raise NoDrivingError(f"it has no {spec.description} on {name}, only on {' and '.join(sorted(topics))}")
        return name

    def rank_topic(topic: str) -> tuple[int, int, bool]:
        """Prefer the namespace of `paired_topic`, then a conventional name, then /cmd_vel to /teleop/cmd_vel."""
        names = spec.conventional_names
        namespace = posixpath.commonpath([posixpath.dirname(topic), normalize_topic(paired_topic or "")])
        name_index = next((index for index, name in enumerate(names) if topic.endswith(f"/{name}")), len(names))
        is_same_robot = namespace != "/" and name_index < len(names)
        return -len(namespace) * is_same_robot, name_index, posixpath.relpath(topic, namespace) not in names

    best_rank = min(map(rank_topic, topics))
    candidates = sorted(topic for topic in topics if rank_topic(topic) == best_rank)
    return candidates[0] if len(candidates) == 1 else resolve_ambiguity(spec, candidates)
