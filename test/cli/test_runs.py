"""`jaql runs`."""

import json
import re

from test.support.cli import run_cli


def test_episodes_are_listed_and_deleted(working_directory):
    assert len(re.findall(r"teach +goal", run_cli("runs", "trained.jaql"))) == 2
    summaries = json.loads(run_cli("runs", "trained.jaql", "--drop", 1, "--json"))
    assert [summary["number"] for summary in summaries] == [2]
    assert "no episodes" in run_cli("runs", "trained.jaql", "--drop", 2)
    assert "not been taught" in run_cli("evaluate", "trained.jaql", exit_code=1)
