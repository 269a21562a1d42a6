"""`surefoot parse`: what Surefoot reads in a run's output."""

from pathlib import Path

import click

from surefoot.cli.options import json_option, pattern_option
from surefoot.core.errors import SurefootError
from surefoot.report.parse import parse_output


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path))
@click.option(
    "--metric",
    metavar="NAME",
    help="Read this score as a study would. If there is none, list the names that were seen and exit 1.",
)
@pattern_option
@json_option
def parse(file: Path, metric: str | None, metric_pattern: str | None, as_json: bool) -> None:
    """Show the metrics, curves and failure that Surefoot reads in a run's output.

    FILE is the saved output, or a metric file. Write - to read standard input.

    \b
    Example:
      surefoot parse run.log --metric val_loss
    """
    with click.open_file(file, "rb") as stream:
        parsed = parse_output(file, stream, metric, metric_pattern)
    click.echo(parsed.as_json() if as_json else parsed.text())
    if parsed.reading.problem:
        flags = "Correct --metric, or find the score with --metric-pattern."
        raise SurefootError(f"{parsed.reading.problem}\n{flags}")
