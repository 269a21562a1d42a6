"""Cards as TOML files, one to a file, which a user may write, edit and share."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import tomlkit
from pydantic import BeforeValidator, Field, NonNegativeInt, StrictFloat

from surefoot.core.config.section import Section, Text
from surefoot.core.errors import SurefootError
from surefoot.methods.cards.events import Card, Evidence
from surefoot.runs.secrets import redact
from surefoot.store.scrubbing import scrubbed
from surefoot.store.whole import write_whole
from surefoot.work.toml_files import read_file, read_table

MOST_FILES = 500
_LONGEST_NAME = 100


def _share(value: object) -> object:
    percent = re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*%\s*", value) if isinstance(value, str) else None
    return float(percent[1]) / 100 if percent else value


class _Evidence(Section):
    study: str
    trial: NonNegativeInt
    change: str = ""
    result: str = ""


class _CardFile(Section):
    claim: Text
    action: Text
    confidence: Annotated[float, BeforeValidator(_share), Field(ge=0, le=1)] = 0.5
    scope: str = ""
    fails_when: str = ""
    settings: dict[str, StrictFloat] = Field(default_factory=dict)
    evidence: tuple[_Evidence, ...] = ()


def card_name(words: str) -> str:
    """Safe as a file's name, and inside a citation."""
    return re.sub(r"[^\w.-]+", "-", words).strip("-.")[-_LONGEST_NAME:] or "card"


def card_paths(source: Path) -> list[Path]:
    if not source.exists():
        raise SurefootError(f"There are no cards at {source}. Name a card's file, or a folder of them.")
    if not source.is_dir():
        return [source]
    with _explained(source):
        paths = [path for path in source.iterdir() if path.suffix.lower() == ".toml" and path.name[0] != "."]
    if len(paths) > MOST_FILES:
        raise SurefootError(f"{source} holds over {MOST_FILES} cards. Name a folder with those that fit this task.")
    return sorted(paths)


def read_cards(sources: Iterable[Path]) -> dict[Path, Card]:
    """A name that several files share gets a number."""
    cards: dict[Path, Card] = {}
    for path in dict.fromkeys(path.resolve() for source in sources for path in card_paths(source)):
        name = card_name(path.stem)
        taken = any(card.name == name for card in cards.values())
        written = dict(read_file(path, _CardFile))
        written["evidence"] = tuple(Evidence(**dict(each)) for each in written["evidence"])
        cards[path] = Card(name=f"{name}.{len(cards)}" if taken else name, **written)
    return cards


def write_card(folder: Path, card: Card) -> None:
    table = {key: value for key, value in asdict(card).items() if key != "name" and value not in ("", (), {})}
    _save(folder / f"{card.name}.toml", tomlkit.dumps(json.loads(scrubbed(json.dumps(table), redact))))


def set_confidence(path: Path, confidence: float) -> None:
    """The rest of the file stays as its author wrote it."""
    read_table(path)
    document = tomlkit.parse(path.read_text(encoding="utf-8-sig"))
    document["confidence"] = confidence
    _save(path, document.as_string())


def _save(path: Path, text: str) -> None:
    with _explained(path.parent):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, text.encode())


@contextmanager
def _explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SurefootError(f"Cannot use {folder} for cards: {error.strerror}. Fix that and run again.") from error
