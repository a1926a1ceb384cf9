"""Selection of the odometry topic and the command topic."""

from pathlib import Path

import pytest

from jaql_nav.bags.importer import BagImport
from jaql_nav.bags.reader import Bag
from jaql_nav.errors import BagError
from test.support.bag_import import BURGER, COMMANDS, ODOMETRY


def select_topics(odometry_topics, command_topics, **options):
    odometry = dict.fromkeys(odometry_topics.split(), ODOMETRY[:200])
    commands = dict.fromkeys(command_topics.split(), COMMANDS[:100])
    result = BagImport(Bag(odometry, commands), Path("bag"), BURGER, **options)
    return f"{result.odometry_topic} {result.command_topic}"


@pytest.mark.parametrize(
    ("odometry_topics", "command_topics", "options", "expected"),
    [
        ("/wheels", "/drive", {}, "/wheels /drive"),
        ("/odom /gps/odom /odometry/filtered", "/cmd_vel_nav /cmd_vel /joy/cmd_vel", {}, "/odom /cmd_vel"),
        ("/j1/odometry/filtered /j1/truth", "/j1/cmd_vel /j1/joy/cmd_vel", {}, "/j1/odometry/filtered /j1/cmd_vel"),
        ("/a/odom /b/odom", "/a/cmd_vel /b/cmd_vel", {"odometry_topic": "b/odom"}, "/b/odom /b/cmd_vel"),
        ("/a/odom /b/odom", "/a/cmd_vel /b/cmd_vel", {"command_topic": "/a/cmd_vel"}, "/a/odom /a/cmd_vel"),
    ],
)
def test_conventional_names_and_the_same_namespace_are_preferred(odometry_topics, command_topics, options, expected):
    assert select_topics(odometry_topics, command_topics, **options) == expected


def test_ambiguous_or_unknown_topic_lists_the_candidates():
    with pytest.raises(BagError, match="/a/odom or /b/odom: choose with --odom"):
        select_topics("/a/odom /b/odom /truth", "/cmd_vel")
    with pytest.raises(BagError, match="no commands on /drive, only on /cmd_vel"):
        select_topics("/odom", "/cmd_vel", command_topic="drive")
    selected = select_topics("/a/odom /b/odom", "/cmd_vel", resolve_ambiguity=lambda spec, topics: topics[1])
    assert selected == "/b/odom /cmd_vel"
