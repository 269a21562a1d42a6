"""Reads a table of data as people save it, into columns of text."""

import gzip
import re
import unicodedata
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TextIO

from surefoot.core.errors import SurefootError
from surefoot.core.text import first_few, one_line
from surefoot.logs.numbers import is_number
from surefoot.metrics.separated import Line, guess_separator, quoted_rows

MAX_CELLS = 50_000_000
_SAMPLE = 200
_SPREADSHEET_ERRORS = ("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?")
_MISSING = frozenset({"", "na", "n/a", "nan", "null", "?", "-", *_SPREADSHEET_ERRORS})
_TOTAL = re.compile(r"(grand )?totals?:?|sum", re.I)


@dataclass(frozen=True, slots=True)
class Table:
    """`lines` holds each row's line in the file, and `notes` say what was left out."""

    name: str
    columns: dict[str, tuple[str, ...]]
    lines: tuple[int, ...]
    notes: tuple[str, ...] = ()

    def find(self, name: str) -> str | None:
        """The column of that name, whatever its letter case, spaces and underscores."""
        if name in self.columns:
            return name
        return next((column for column in self.columns if key(column) == key(name)), None)


def key(name: str) -> str:
    return re.sub(r"[\s_-]+", "", name.casefold())


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


def listed(names: Iterable[str], most: int = 12) -> str:
    return first_few([one_line(name, 40) for name in names], most)


def read_table(path: Path) -> Table:
    try:
        with _open(path) as file:
            separator, _ = guess_separator(list(islice(filter(str.strip, file), _SAMPLE)))
        with _open(path) as file:
            return _table(path.name, list(_rows(file, separator)))
    except UnicodeDecodeError as error:
        raise SurefootError(f"{path} is not UTF-8 text. Save it as CSV in UTF-8.") from error
    except (OSError, EOFError, zlib.error) as error:
        raise SurefootError(f"Cannot read {path}: {error}.") from error
    except SurefootError as error:
        raise SurefootError(f"{path}: {error}.") from error


def _open(path: Path) -> TextIO:
    if path.suffix.lower() == ".gz":
        return gzip.open(path, "rt", encoding="utf-8-sig")
    return path.open(encoding="utf-8-sig")


def _rows(file: TextIO, separator: str) -> Iterator[Line]:
    count = 0
    for line, cells in quoted_rows((unicodedata.normalize("NFC", text) for text in file), separator):
        if (count := count + len(cells)) > MAX_CELLS:
            raise SurefootError(f"it has more than the limit of {MAX_CELLS:,} cells. Use a sample of its rows")
        if any(cells := list(map(str.strip, cells))):
            yield line, cells


def _table(name: str, rows: list[Line]) -> Table:
    start = _header(rows)
    header = rows[start][1]
    body = [row for row in rows[start + 1 :] if row[1] != header]
    remarks = {line for line, cells in body if _is_remark(cells, header, last=line == body[-1][0])}
    remarks |= {body[0][0]} if _starts_with_units(body) else set()
    body = [row for row in body if row[0] not in remarks]
    if not body:
        raise SurefootError("it has no rows under its header")
    cells = zip(*(_fitted(row, len(header)) for row in body), strict=True)
    notes = (
        [f"{name}: skipped line {listed(map(str, sorted(remarks)))}, which is not a row of data."] if remarks else []
    )
    return Table(name, _columns(header, cells), tuple(line for line, _ in body), tuple(notes))


def _header(rows: list[Line]) -> int:
    """The first row that is about as full as the usual one. Titles and export details may stand above it."""
    if not rows:
        raise SurefootError("it is empty")
    filled = [sum(map(bool, cells)) for _, cells in rows[:_SAMPLE]]
    usual = sorted(filled)[len(filled) // 2]
    # A saved index has no name.
    start = next(at for at, count in enumerate(filled) if count + (count > 1 and not rows[at][1][0]) >= usual)
    line, cells = rows[start]
    numbers = [cell for cell in cells if is_number(cell) and not cell[-1].isalpha()]
    if len(numbers) == filled[start] or not all(map(str.isdigit, numbers)):
        raise SurefootError(f"line {line} holds data where the columns' names should be. Add a header above it")
    return start


def _is_remark(cells: list[str], header: list[str], last: bool) -> bool:
    first = next(filter(None, cells))
    alone = sum(map(bool, cells)) == 1 and first == cells[0] and " " in first and sum(map(bool, header)) > 2
    comment = len(cells) != len(header) and first.startswith("#")
    return alone or comment or (last and _TOTAL.fullmatch(first) is not None)


def _starts_with_units(body: list[Line]) -> bool:
    """Whether the first row has no digit, and has words above a column of numbers."""
    if len(body) < 3 or re.search(r"\d", "".join(body[0][1])):
        return False
    columns = zip(*(cells for _, cells in body[:_SAMPLE]), strict=False)
    return any(not is_missing(top) and any(rest) and all(map(is_number, filter(None, rest))) for top, *rest in columns)


def _fitted(row: Line, width: int) -> list[str]:
    line, cells = row
    if len(cells) < width or any(cells[width:]):
        raise SurefootError(
            f"line {line} has {len(cells)} cells, and the header has {width}. "
            "Give every row the same number, with quotation marks around a value that holds the separator"
        )
    return cells[:width]


def _columns(header: list[str], cells: Iterable[tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
    columns: dict[str, tuple[str, ...]] = {}
    for place, (name, values) in enumerate(zip(header, cells, strict=True), 1):
        if name in columns:
            raise SurefootError(f"two columns are named {one_line(name, 40)!r}. Rename one")
        if name or any(values):
            columns[" ".join(name.split()) or ("index" if place == 1 else f"column {place}")] = values
    return columns
