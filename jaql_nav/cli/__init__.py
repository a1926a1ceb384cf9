"""The `jaql` command. Each subcommand imports its dependencies only when it runs, so that `--help` is fast."""

from typing import Any

import click

from jaql_nav.cli.check import check
from jaql_nav.cli.demo import demo
from jaql_nav.cli.evaluate import evaluate
from jaql_nav.cli.import_bags import import_bags
from jaql_nav.cli.report import report
from jaql_nav.cli.runs import runs
from jaql_nav.cli.teach import teach
from jaql_nav.cli.train import train
from jaql_nav.errors import JaqlError

COMMANDS = [demo, teach, train, import_bags, evaluate, runs, report, check]


class _SingleLineErrorGroup(click.Group):
    """Prints each JaqlError and usage error as one line, with no traceback or usage text."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except JaqlError as error:
            raise click.ClickException(" ".join(str(error).splitlines())) from None
        except click.UsageError as error:
            raise click.UsageError(error.format_message()) from None


@click.group(cls=_SingleLineErrorGroup, commands=COMMANDS, context_settings={"help_option_names": ["-h", "--help"]})
def main() -> None:
    """Teach a robot to reach goals among obstacles by driving it for a minute."""
