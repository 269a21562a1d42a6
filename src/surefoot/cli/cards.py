"""`surefoot cards`."""

from pathlib import Path

import click

from surefoot.cli.options import PATH, echo_json, json_option, study_option
from surefoot.methods.cards.confidence import weighed_cards
from surefoot.methods.cards.events import CardsWritten
from surefoot.methods.cards.files import read_cards
from surefoot.methods.cards.report import cards_text
from surefoot.study.study import Study


@click.command()
@click.argument("paths", nargs=-1, type=PATH)
@study_option
@json_option
def cards(paths: tuple[Path, ...], name: str | None, as_json: bool) -> None:
    """Show the cards in PATHS, which are files or folders, or else those that a study read and wrote."""
    if paths:
        found = list(read_cards(paths).values())
    else:
        history = Study.load(".", name).history
        written = history.last(CardsWritten)
        found = [*weighed_cards(history), *(written.cards if written else ())]
    if as_json:
        echo_json({"cards": found})
    else:
        click.echo(cards_text(found))
