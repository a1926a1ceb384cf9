"""The `jaql` command's help, and its errors for invalid input."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from jaql_nav.cli import main
from jaql_nav.profile import PROFILE_DIRECTORY
from jaql_nav.sim.tasks import TASKS
from test.support.cli import run_cli
from test.support.files import read_directory

pytestmark = pytest.mark.usefixtures("working_directory")


def test_help_imports_no_large_library():
    command = [sys.executable, "-X", "importtime", "-m", "jaql_nav", "--help"]
    process = subprocess.run(command, capture_output=True, text=True)
    assert process.returncode == 0
    assert "Usage: jaql" in process.stdout
    assert not re.search(r"\| +(numpy|scipy|sklearn|matplotlib|rich|jinja2|rclpy)$", process.stderr, re.MULTILINE)


def test_help_lists_every_task():
    help_text = run_cli("train", "--help")
    assert [task for task in TASKS if task not in help_text] == []


def test_check_without_ros_prints_one_line_on_how_to_install_it():
    script = "import sys; sys.modules['rclpy'] = None; from jaql_nav.cli import main; main()"
    process = subprocess.run([sys.executable, "-c", script, "check"], capture_output=True, text=True)
    (line,) = process.stderr.splitlines()
    assert "needs ROS 2: source" in line
    assert process.returncode == 1


@pytest.mark.parametrize(
    ("command", "expected_message"),
    [
        ("train new.jaql --robot unknown", "not a file, nor one of: burger"),
        ("train new.jaql --robot invalid.yaml", "unknown key 'sped'"),
        ("train new.jaql --task maze", "the tasks are: open"),
        ("train new.jaql --learner sarsa", "the learners are: jaql, hedger"),
        ("train new.jaql --teach -1", "--teach"),
        ("train new.jaql --seed -1", "--seed"),
        ("train new.jaql --teach 0", "nothing has been taught"),
        ("train trained.jaql --practise 0", "there is nothing to do"),
        ("train missing/new.jaql", "does not exist"),
        ("train trained.jaql --robot burger", "another robot's"),
        ("train invalid.yaml", "invalid.yaml"),
        ("train .", "is a directory"),
        ("evaluate new.jaql", "does not exist"),
        ("evaluate empty.jaql", "not a jaql_nav model"),
        ("evaluate trained.jaql --runs 0", "--runs"),
        ("evaluate trained.jaql --scenes invalid.yaml", "unknown key 'footprint'"),
        ("evaluate trained.jaql --scenes colliding.yaml", "an obstacle at the start"),
        ("evaluate trained.jaql --task post --scenes colliding.yaml", "not both"),
        ("evaluate trained.jaql colliding.yaml", "is --scenes missing"),
        ("runs new.jaql", "does not exist"),
        ("runs trained.jaql 1", "is --drop missing"),
        ("runs trained.jaql --drop 1 9", "no episode 9"),
        ("check --output invalid.yaml", "will not be overwritten"),
    ],
)
def test_invalid_input_prints_one_line_and_changes_no_file(command, expected_message):
    Path("invalid.yaml").write_text((PROFILE_DIRECTORY / "burger.yaml").read_text() + "sped: 1\n")
    Path("colliding.yaml").write_text("{start: [0, 0, 0], goal: [2, 0], posts: [[0.15, 0, 0.1]]}")
    Path("empty.jaql").touch()
    original_files = read_directory()
    result = CliRunner().invoke(main, command, catch_exceptions=False)
    assert result.exit_code != 0
    (message,) = result.output.splitlines()
    assert expected_message in message
    assert read_directory() == original_files
