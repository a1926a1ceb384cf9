"""`jaql demo`."""

import re
from pathlib import Path

from matplotlib.image import imread

from test.support.cli import run_cli
from test.support.files import read_directory


def test_the_demo_learns_and_writes_a_figure_without_changing_other_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("jaql-demo.png").write_text("existing image")
    Path("demo.jaql").write_text("existing model")
    original_files = read_directory()
    success_counts = re.findall(r": (\d) of 6 reached the goal", run_cli("demo"))
    assert success_counts[1:] == ["6"]  # the second evaluation is after phase two
    assert imread("jaql-demo-2.png").std() > 0.1
    Path("jaql-demo-2.png").unlink()
    assert read_directory() == original_files
