"""`surefoot leaderboard`."""

import json
from dataclasses import asdict

import click

from surefoot.cli.options import json_option, study_option
from surefoot.core.text import printable
from surefoot.engine.study import Study
from surefoot.report.leaderboard import Leaderboard


@click.command()
@study_option
@json_option
def leaderboard(name: str | None, as_json: bool) -> None:
    """Rank the study's islands, with intervals, and mark those that cannot be told apart."""
    study = Study.load(".", name)
    history = study.history
    board = Leaderboard(history, study.config)
    about = {"study": study.name, "metric": history.metric, "direction": history.direction}
    if as_json:
        click.echo(json.dumps(about | {"islands": [asdict(entry) for entry in board.entries()]}, indent=2))
    else:
        click.echo(printable(board.text()))
