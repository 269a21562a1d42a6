"""The names and numbers in a table, as programs and spreadsheets save it."""

import csv
import io
import re
from collections.abc import Iterator

from surefoot.core.text import one_line
from surefoot.evidence.quantities import plain, stated_split
from surefoot.runs.output.numbers import VALUE

_LOG_LINE = re.compile(rf"[^\W\d][^,;\t|:=]*[:=]\s*(?:{VALUE.pattern})(?![:\d])")
_WRAPPED = re.compile(r"^tensor\(([^,)]+).*\)$|^([-+\d.,]+)\s?%$")
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+(?:[eE][-+]?\d+)?")
_TIDY = re.compile(r"[-+.\deE;]*")  # the cells of a row that needs no cleaning, joined by semicolons
_NO_VALUE = re.compile(r"|-+|n/?a|none|null", re.IGNORECASE)

# Each name with its value, and the split that its record states, if any.
Pairs = Iterator[tuple[str, str, str]]


def table_pairs(text: str) -> Pairs:
    """Nothing, if the text is no table. The header is the last row of words above the numbers."""
    header: list[str] = []
    columns: set[str] = set()
    started, lists_names = False, True
    for row in _rows(text):
        numbers = [at for at, number in enumerate(map(VALUE.fullmatch, row)) if number]
        if not numbers:
            # Among the numbers, a row of words is a new header only if it repeats a column.
            if any(map(str.isalpha, "".join(row))) and not (started and columns.isdisjoint(row)):
                header, columns, lists_names = row, set(filter(None, row)), _lists_names(row)
        elif numbers == [1] and row[0] and not any(row[2:]) and lists_names:
            yield row[0], row[1], ""
        elif header and any(row[len(header) :]):
            raise ValueError(f"the row {row[:8]} has more cells than the header; quote a cell that holds the separator")
        else:
            started = True
            if len(numbers) + row.count("") < len(row):
                yield from _row_pairs(header, row)
            else:
                yield from ((name, cell, "") for name, cell in zip(header, row, strict=False) if name and cell)


def _row_pairs(header: list[str], row: list[str]) -> Pairs:
    """A cell of words counts as a value that is no number, so that the one above it cannot stand in for it."""
    cells = {name: cell for name, cell in zip(header, row, strict=False) if name and not _NO_VALUE.fullmatch(cell)}
    columns = {name.lower(): name for name in cells}
    label = next((columns[word] for word in ("metric", "name", "key", "tag") if word in columns), None)
    if label and "value" in columns:
        name = cells.pop(label)
        cells[name] = cells.pop(columns["value"])
    split = stated_split(cells.items())
    yield from ((name, cell, split) for name, cell in cells.items())


def _lists_names(header: list[str]) -> bool:
    """Whether rows are `name,value`: there is no header of two columns, or it says so."""
    return sum(map(bool, header)) < 2 or plain(header[1]) in ("value", "result")


def _rows(text: str) -> Iterator[list[str]]:
    lines = [line for line in text[:65536].splitlines() if line.strip()]
    if not lines or 2 * sum(bool(_LOG_LINE.match(line)) for line in lines) >= len(lines):
        return
    delimiter = _delimiter(lines)
    for cells in csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True):
        yield cells if _TIDY.fullmatch(";".join(cells)) else [_cell(cell, delimiter) for cell in cells]


def _delimiter(lines: list[str]) -> str:
    """The one on most lines. A comma loses a tie, since it is also a decimal mark."""
    found = {mark: sum(mark in line for line in lines) for mark in "\t;|,"}
    best = max(found, key=found.__getitem__)
    if 2 * found[best] >= len(lines):
        return best
    return " " if len(lines[-1].split()) > 1 else ";"


def _cell(cell: str, delimiter: str) -> str:
    bare = _WRAPPED.sub(r"\1\2", one_line(cell, 100).replace("\N{MINUS SIGN}", "-"))
    if _DECIMAL_COMMA.fullmatch(bare) and (delimiter == ";" or not VALUE.fullmatch(bare)):
        return bare.replace(",", ".")
    return bare
