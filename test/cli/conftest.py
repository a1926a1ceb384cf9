import shutil
from pathlib import Path
from typing import NamedTuple

import pytest

from test.support.cli import run_cli


class TrainingResult(NamedTuple):
    model_path: Path
    output: str


@pytest.fixture(scope="session")
def training_result(tmp_path_factory):
    path = tmp_path_factory.mktemp("cli") / "trained.jaql"
    return TrainingResult(path, run_cli("train", path, "--robot", "waffle", "--practise", 0))


@pytest.fixture
def working_directory(training_result, tmp_path, monkeypatch):
    """A temporary working directory that contains only `trained.jaql`, a model with two teaching episodes."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(training_result.model_path, "trained.jaql")
