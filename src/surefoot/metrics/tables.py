"""The names and numbers in a table, as programs and spreadsheets save it."""

import csv
import io
import re
from collections.abc import Iterator
from functools import lru_cache

from surefoot.core.text import one_line
from surefoot.metrics.quantities import plain
from surefoot.metrics.rows import Cell, Row, Rows, cell_of
from surefoot.metrics.separated import SEPARATORS, guess_separator
from surefoot.metrics.text.numbers import VALUE

_LOG_LINE = re.compile(rf"[^\W\d][^,;\t|:=]*[:=]\s*(?:{VALUE.pattern})(?![:\d])")
_WRAPPED = re.compile(r"^tensor\(([^,)]+).*\)$")
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+(?:[eE][-+]?\d+)?(?= ?[^\W\d]*%?$)")
_TIDY = re.compile(r"[-+.\deE;]*")  # the cells of a row that needs no cleaning, joined by semicolons


def table_cells(text: str) -> Iterator[Cell]:
    """Nothing, if the text is no table. The header is the last row of words above the numbers."""
    header: list[str] = []
    columns: set[str] = set()
    rows, listed = Rows(), set[str]()
    started, lists_names = False, True
    above: list[str] = []
    row: list[str] = []
    for following in _rows(text):
        above, row = row, following
        numbers = [at for at, cell in enumerate(row) if _is_number(cell)]
        if lists_names and row and row[0] and not any(row[2:]) and (numbers == [1] or row[0] in listed):
            listed.add(row[0])
            yield cell_of(row[0], "".join(row[1:2]), Row())
        elif not numbers and not (started and columns.isdisjoint(row)):
            # Among the numbers, a row of words is a new header only if it repeats a column.
            if any(map(str.isalpha, "".join(row))):
                header, columns, lists_names = row, set(filter(None, row)), _lists_names(row)
        elif numbers and header and any(row[len(header) :]):
            raise ValueError(f"the row {row[:8]} has more cells than the header; quote a cell that holds the separator")
        elif numbers or (len(row) == len(header) and any(map(str.isalpha, "".join(row)))):
            started = True
            yield from rows.cells(_record(header, row))
    if started and not text.endswith("\n") and 0 < len(row) < len(above) == len(header) and _is_number(row[0]):
        raise ValueError("its last line is cut off")


def _is_number(cell: str) -> bool:
    return bool(VALUE.fullmatch(cell) or (cell[:1].isdigit() and VALUE.fullmatch(cell_of("time", cell, Row()).text)))


def _record(header: list[str], row: list[str]) -> dict[str, str]:
    """A table with a column of names and one of values has one name in each row."""
    record = dict(zip(header, row + [""] * (len(header) - len(row)), strict=False))
    if columns := _name_and_value(tuple(header)):
        name, value = map(record.pop, columns)
        record[name] = value or "-"
    return record


@lru_cache(maxsize=8)
def _name_and_value(header: tuple[str, ...]) -> tuple[str, str] | None:
    columns = {name.lower(): name for name in header}
    label = next((columns[word] for word in ("metric", "name", "key", "tag") if word in columns), None)
    return (label, columns["value"]) if label and "value" in columns else None


def _lists_names(header: list[str]) -> bool:
    """Whether rows are `name,value`: there is no header of two columns, or it says so."""
    return not any(header[1:]) or plain(header[1]) in ("value", "result")


def _rows(text: str) -> Iterator[list[str]]:
    lines = [line for line in text[:65536].splitlines() if line.strip()]
    if not lines or 2 * sum(bool(_LOG_LINE.match(line)) for line in lines) >= len(lines):
        return
    separator, support = guess_separator(lines, ragged=SEPARATORS)
    if 2 * support < len(lines):  # spaces, or one column, in which a comma is a decimal mark
        separator = " " if len(lines[-1].split()) > 1 else ";"
    text = re.sub(r'(?m)^""$', "None", text)  # how pandas writes NaN in a table of one column
    for cells in csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True):
        yield cells if _TIDY.fullmatch(";".join(cells)) else [_cell(cell, separator) for cell in cells]


def _cell(cell: str, separator: str) -> str:
    bare = _WRAPPED.sub(r"\1", one_line(cell, 100).replace("\N{MINUS SIGN}", "-"))
    if (number := _DECIMAL_COMMA.match(bare)) and (separator == ";" or not VALUE.fullmatch(number[0])):
        return bare.replace(",", ".")
    return bare
