"""Writes a table's numbers and gaps the way that any program reads them."""

import math
from collections.abc import Iterable
from dataclasses import replace

from surefoot.core.errors import SurefootError
from surefoot.core.text import one_line
from surefoot.logs.numbers import Decimal, decimal_marks, number
from surefoot.onboarding.tabular.table import Table

_MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "?", "-"})


def as_float(cell: str) -> float | None:
    try:
        value = float(cell)
    except ValueError:
        return None
    return value if math.isfinite(value) and "_" not in cell else None


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


def with_plain_numbers(table: Table, spare: str | None, decimal: Decimal | None) -> Table:
    """In each column of numbers but `spare`, a point marks decimals, nothing marks thousands, and a gap is empty."""
    numeric = {name: cells for name, cells in table.columns.items() if name != spare and _holds_numbers(cells)}
    dressed = {name for name, cells in numeric.items() if any(as_float(cell) is None for cell in _distinct(cells))}
    marks = {name: decimal_marks(_distinct(cells)) for name, cells in numeric.items() if dressed}
    whole = set().union(*marks.values())
    columns = dict(table.columns)
    for name, cells in numeric.items():
        proven = {decimal} if decimal else marks.get(name) or whole
        if name in dressed or proven == {"comma"}:
            plain = {cell: _plain(table, name, cell, proven) for cell in dict.fromkeys(cells) if not is_missing(cell)}
            columns[name] = tuple(plain.get(cell, "") for cell in cells)
        else:
            columns[name] = tuple("" if is_missing(cell) else cell for cell in cells)
    return replace(table, columns=columns)


def _distinct(cells: Iterable[str]) -> list[str]:
    return [cell for cell in set(cells) if not is_missing(cell)]


def _holds_numbers(cells: Iterable[str]) -> bool:
    return all(as_float(cell) is not None or is_missing(cell) or _readings(cell, {"point", "comma"}) for cell in cells)


def _readings(cell: str, marks: set[Decimal]) -> set[float]:
    return {found.value for mark in marks if (found := number(cell, mark)) and found.unit in ("", "%")}


def _plain(table: Table, column: str, cell: str, proven: set[Decimal]) -> str:
    either = _readings(cell, {"point", "comma"})
    readings = either if len(either) == 1 else _readings(cell, proven)
    if len(readings) == 1:
        return repr(readings.pop()).removesuffix(".0")
    if not either:
        return cell
    raise SurefootError(
        f"{table.name}, line {table.lines[table.columns[column].index(cell)]}: {one_line(cell)} in "
        f"{one_line(column, 40)} could hold a decimal mark or a thousands mark. Add --decimal point or --decimal comma."
    )
