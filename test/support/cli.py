"""Run the `jaql` command in the test's process."""

from click.testing import CliRunner

from jaql_nav.cli import main


def run_cli(*arguments, exit_code=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result.output
