"""`jaql evaluate`."""

import json
from pathlib import Path

import pytest

from test.support.cli import run_cli
from test.support.files import read_directory

pytestmark = pytest.mark.usefixtures("working_directory")


@pytest.mark.parametrize("options", [[], ["--no-lookahead"]])
def test_evaluation_is_deterministic_and_does_not_change_the_model(options):
    original_files = read_directory()
    first, second = (json.loads(run_cli("evaluate", "trained.jaql", "--runs", 3, "--json", *options)) for _ in range(2))
    assert first == second
    assert (first["runs"], first["goal"], first["contact"]) == (3, 1.0, 0.0)
    assert read_directory() == original_files


def test_scene_files_are_evaluated_and_each_failure_is_printed():
    Path("open.yaml").write_text("{start: [0, 0, 0], goal: [1, 0]}")
    walls = [[-0.3, -0.3, 0.3, -0.3], [0.3, -0.3, 0.3, 0.3], [0.3, 0.3, -0.3, 0.3], [-0.3, 0.3, -0.3, -0.3]]
    Path("box.json").write_text(json.dumps({"name": "[/bold]", "start": [0, 0, 0], "goal": [2, 0], "walls": walls}))
    output = run_cli("evaluate", "trained.jaql", "--scenes", "open.yaml", "box.json", "--runs", 2)
    assert "2 of 4 reached the goal" in output
    assert "Episode 2, in '[/bold]': " in output


def test_pedestrian_contacts_and_the_barn_score_are_printed_where_they_apply():
    Path("hall.yaml").write_text("{start: [0, 0, 0], goal: [1, 0], walkers: [[5, -2, 5, 2]], reference_length: 1}")
    output = run_cli("evaluate", "trained.jaql", "--scenes", "hall.yaml")
    assert "moving towards a pedestrian: 0" in output
    assert "BARN score: 0.125" in output
