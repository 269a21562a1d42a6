"""`surefoot cards`."""

import json
from dataclasses import asdict
from pathlib import Path

import click

from surefoot.cli.options import json_option, study_option
from surefoot.core.card import CardsWritten
from surefoot.engine.card_files import read_cards
from surefoot.engine.study import Study
from surefoot.memory.cards import weighed_cards
from surefoot.report.cards import cards_text


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path))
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
    click.echo(json.dumps({"cards": list(map(asdict, found))}, indent=2) if as_json else cards_text(found))
