"""`jaql report`."""

import os
from pathlib import Path

import click

from jaql_nav.cli.options import model_argument
from jaql_nav.common.files import translate_write_errors
from jaql_nav.errors import InputError


@click.command()
@model_argument
@click.option("--output", required=True, metavar="FILE.html", type=os.path.expanduser, help="The file to write.")
def report(model: Path, output: str) -> None:
    """Write one HTML file that shows what a model has learned.

    It replaces an earlier report, but no other file.
    """
    from jaql_nav.storage.episode_store import EpisodeStore
    from jaql_nav.visualization.report.page import REPORT_SIGNATURE, render_report

    with translate_write_errors(output):
        if os.path.isfile(output):
            with open(output, "rb") as existing_file:
                if existing_file.read(len(REPORT_SIGNATURE)) not in (REPORT_SIGNATURE.encode(), b""):
                    raise InputError(f"{output} exists and is not a report, so it will not be overwritten")
        with EpisodeStore(model) as store:
            html = render_report(store)
        Path(output).write_text(html, encoding="utf-8", errors="backslashreplace")
    click.echo(f"The report is {click.format_filename(output)}")
