"""Writes a table's numbers and gaps the way that any program reads them."""

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from surefoot.core.errors import SurefootError
from surefoot.core.text import one_line
from surefoot.logs.numbers import Decimal, decimal_marks, number
from surefoot.onboarding.tabular.table import Table, is_missing

_MARKS: set[Decimal] = {"point", "comma"}


def as_float(cell: str) -> float | None:
    try:
        value = float(cell)
    except ValueError:
        return None
    return value if math.isfinite(value) and "_" not in cell else None


def is_serial(cells: Iterable[str]) -> bool:
    return all(cell.removesuffix(".0").isdecimal() for cell in cells)


def with_plain_numbers(table: Table, spare: str | None, decimal: Decimal | None) -> Table:
    """In each column of numbers but `spare`, a point marks decimals, nothing marks thousands, and a gap is empty."""
    columns = {name: cells for name, cells in table.columns.items() if name != spare}
    odd = {name: _not_floats(cells) for name, cells in columns.items()}
    numeric = [name for name in columns if all(is_missing(cell) or _readings(cell, _MARKS) for cell in odd[name])]
    dressed = {name for name in numeric if not all(map(is_missing, odd[name]))}
    marks = {name: decimal_marks(set(columns[name])) for name in numeric if dressed}
    for name in numeric:
        proven = {decimal} if decimal else marks.get(name) or set().union(*marks.values())
        changing = dict.fromkeys(columns[name]) if name in dressed or proven == {"comma"} else odd[name]
        plain = {cell: "" if is_missing(cell) else _plain(table, name, cell, proven) for cell in changing}
        columns[name] = tuple(map(plain.get, columns[name], columns[name]))
    strays = (_stray(table, name) for name in columns if name not in numeric)
    return replace(table, columns=table.columns | columns, notes=(*table.notes, *filter(None, strays)))


def _stray(table: Table, name: str) -> str | None:
    """A note on a column that would be numbers but for a few cells."""
    cells = table.columns[name]
    words = [row for row, cell in enumerate(cells) if as_float(cell) is None and not is_missing(cell)]
    if len(words) > len(cells) / 20 or not any(map(as_float, cells)):
        return None
    cell, line = one_line(cells[words[0]], 40), table.lines[words[0]]
    return f"{table.name}: {one_line(name, 40)} stays text, because {cell!r} on line {line} is not a number."


def _not_floats(cells: tuple[str, ...]) -> set[str]:
    with suppress(ValueError):  # the usual column, in one quick pass
        if math.isfinite(sum(map(float, filter(None, cells)))):
            return set()
    return {cell for cell in set(cells) if as_float(cell) is None}


def _readings(cell: str, marks: set[Decimal]) -> set[float]:
    return {found.value for mark in marks if (found := number(cell, mark)) and found.unit in ("", "%")}


def _plain(table: Table, column: str, cell: str, proven: set[Decimal]) -> str:
    either = _readings(cell, _MARKS)
    readings = either if len(either) == 1 else _readings(cell, proven)
    if len(readings) == 1:
        return repr(readings.pop()).removesuffix(".0")
    if not either:
        return cell
    raise SurefootError(
        f"{table.name}, line {table.lines[table.columns[column].index(cell)]}: {one_line(cell)} in "
        f"{one_line(column, 40)} could hold a decimal mark or a thousands mark. Add --decimal point or --decimal comma."
    )
