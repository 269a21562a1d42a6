"""A number written in a file, and what a file does with its names."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Literal

from surefoot.source.vocabulary import is_seed, sets_seed

Form = Literal["constant", "field", "option", "config", "local", "default", "keyword", "entry", "argument"]
LARGEST_VALUE = 1e100
LINE_END = re.compile(r"\r\n|\r|\n")


@dataclass(frozen=True, slots=True)
class Place:
    """Where an expression stands.

    `scope` holds the enclosing classes and functions, or a config file's tables, outermost first. `targets` are the
    names that its statement assigns. `calls` are the enclosing calls, innermost first, and `keyword` its keyword in
    the innermost.
    """

    path: str
    scope: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()
    calls: tuple[str, ...] = ()
    keyword: str = ""
    in_loop: bool = False
    owner: str = ""  # for a use such as `config.data.seed`, the name just before it

    @property
    def call(self) -> str:
        """The innermost call's name, without its module or object."""
        return self.calls[0].rpartition(".")[2] if self.calls else ""

    @property
    def takes_seed(self) -> bool:
        return is_seed(self.keyword) or (bool(self.calls) and not self.keyword and sets_seed(self.calls[0]))


@dataclass(frozen=True, slots=True, kw_only=True)
class Number:
    """A numeric literal with a name.

    `key` is the bare name, such as `lr`, and `name` tells it from others, such as `Config.lr`. `start` and `end` index
    the file's text. `siblings` is the length of the tuple or list that holds it. `position` is a default's place
    among its function's arguments.
    """

    name: str
    key: str
    form: Form
    place: Place
    line: int
    start: int
    end: int
    text: str
    value: float
    integer: bool
    siblings: int = 1
    position: int | None = None


@dataclass(frozen=True, slots=True)
class Call:
    """`name` is dotted as written. `keywords` holds an empty string for `**arguments`."""

    name: str
    place: Place
    arguments: tuple[str, ...]
    keywords: frozenset[str]


@dataclass(frozen=True, slots=True)
class Reading:
    """One file's numbers in order. `uses` and `calls` go by bare name; `changing` holds names assigned repeatedly."""

    numbers: tuple[Number, ...] = ()
    uses: Mapping[str, list[Place]] = field(default_factory=dict)
    calls: Mapping[str, list[Call]] = field(default_factory=dict)
    changing: frozenset[tuple[tuple[str, ...], str]] = frozenset()
    broken: bool = False  # whether it does not parse
    script: bool = False  # whether it does something when run, as opposed to only defining things


def plain_number(
    name: str, key: str, place: Place, text: str, start: int, line: int, siblings: int = 1
) -> Number | None:
    """A value in a config file, unless it is absurdly large."""
    if not abs(float(text)) < LARGEST_VALUE or len(text) > 100:
        return None
    integer = not re.search(r"[.eE]", text)
    return Number(
        name=name,
        key=key,
        form="config",
        place=place,
        line=line,
        start=start,
        end=start + len(text),
        text=text,
        value=int(text) if integer else float(text),
        integer=integer,
        siblings=siblings,
    )


def rewrite(text: str, replacements: Mapping[Number, str]) -> str:
    """Replace numbers found in `text`, and leave every other character as it is."""
    for number in sorted(replacements, key=lambda number: -number.start):
        text = text[: number.start] + replacements[number] + text[number.end :]
    return text


def rewrite_files(files: Mapping[str, str], replacements: Mapping[Number, str]) -> dict[str, str]:
    """The new text of each file that holds one of the numbers."""
    return {
        path: rewrite(files[path], {number: text for number, text in replacements.items() if number.place.path == path})
        for path in dict.fromkeys(number.place.path for number in replacements)
    }


def suffix_of(path: str) -> str:
    return PurePosixPath(path).suffix.lower()


def line_starts(text: str) -> list[int]:
    return [0, *(end.end() for end in LINE_END.finditer(text))]


def line_of(text: str, number: Number) -> str:
    """The whole line on which a number starts, without its ending."""
    start = max(text.rfind("\n", 0, number.start), text.rfind("\r", 0, number.start)) + 1
    end = LINE_END.search(text, number.start)
    return text[start : end.start() if end else None]
