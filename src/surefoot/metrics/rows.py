"""What each row of a table is: one result among others, their summary, or a measure of their spread."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple, TypeVar

from surefoot.metrics.quantities import plain, quantity, split_named, stated_split
from surefoot.metrics.text.numbers import MISSING, NO_VALUE, VALUE
from surefoot.metrics.text.units import amount, is_amount, is_timing

_T = TypeVar("_T")
_SPREAD = -1
_UNKNOWN = -2  # words among numbered rows, which may be their mean or their spread
# How well a row stands for the whole table. An ordinary row has 0.
_SUMMARIES = (
    (
        _SPREAD,
        r"(?:\w+ )?(?:std\w*|stdev|sd|sem?|var|variance|standard \w+|min|max|minimum|maximum|sum|count)(?: \w+)?",
    ),
    (_SPREAD, r"best|worst|range|spread|iqr|ci ?\d*|\d+ ci|q[13]|p\d\d"),
    (3, r"(?:\w+ )?(?:mean|avg|average)(?: \w+){0,3}"),
    (2, r"all(?: \w+)?|overall|totals?|oof|cv|summary"),
    (1, "median"),
)
_NO_VALUE = re.compile(rf"{NO_VALUE}|-+|#N/A")
_PERCENTILE = re.compile(r"\d\d?%")
_NUMBERED = re.compile(r"[A-Za-z_ -]*\d{1,4}(?:\.0)?")
_LABEL_COLUMN = re.compile("fold|stat|statistic|agg|aggregate|split|class|seed|run|row|type|kind|event")
_ALL_NUMBERS = re.compile(r"(?>(?:-?\d++(?:\.\d++)?(?:e[-+]?\d++)?(?:\t|$))+)(?<!\t)")
_DIGIT = re.compile(r"\d")


class Row(NamedTuple):
    """`label` has the words that name the row, unless it is one of a numbered series."""

    label: str = ""
    split: str = ""
    fold: bool = False
    standing: int = 0
    curve_only: bool = False


class Cell(NamedTuple):
    name: str
    text: str
    unit: str = ""
    row: Row = Row()


class Rows:
    """The rows of one table, or the records of one list, in order."""

    def __init__(self) -> None:
        self._above: dict[str, str] = {}
        self._label_column: str | None = None
        self._standings: dict[str, int] = {}
        self._company: dict[str, frozenset[str]] = {}

    def cells(self, record: Mapping[str, str]) -> Iterator[Cell]:
        """A sparse table has rows of several kinds, so an empty cell is a missing value only in a row of its kind."""
        if not self._label_column and _ALL_NUMBERS.fullmatch("\t".join(record.values())) and "" not in record:
            return self._plain_cells(record)
        row = self.row(record)
        filled = [cell for name, text in counters_first(record) if name and text and (cell := cell_of(name, text, row))]
        numbers = frozenset(cell.name for cell in filled if VALUE.fullmatch(cell.text) and cell.text != MISSING)
        if len(filled) < len(record) and row.standing >= 0:
            empty = (name for name, text in record.items() if not text and name in self._company)
            filled += [Cell(name, MISSING, "", row) for name in empty if numbers <= self._company[name]]
        self._company.update(dict.fromkeys(numbers, numbers))
        return self.counting(filled)

    def _plain_cells(self, record: Mapping[str, str]) -> Iterator[Cell]:
        """What `cells` gives for a row with a number in every cell, but sooner."""
        row = Row(fold=_counters(tuple(record))[1])
        self._above.update(record)
        self._company.update(dict.fromkeys(record, frozenset(record)))
        return iter(
            [Cell(name, text, "", row) for name, text in counters_first(record) if not self._standings.get(name)]
        )

    def counting(self, cells: Iterable[Cell]) -> Iterator[Cell]:
        """A summary ends its column: the rows after it are parts of it, or lesser summaries."""
        for cell in cells:
            best = self._standings.get(cell.name, 0)
            if cell.row.standing >= best:
                self._standings[cell.name] = cell.row.standing
                yield cell
            elif cell.row.standing == _UNKNOWN and not best:
                yield from (cell._replace(row=Row(curve_only=True)), Cell(cell.name, MISSING))

    def row(self, record: Mapping[str, str]) -> Row:
        first = next(iter(record), "")
        words = {name: text for name, text in record.items() if text and not VALUE.fullmatch(text)}
        counted, fold = _counters(tuple(record))
        row = Row(split=stated_split(words.items()), fold=fold)
        labels = ((name, self._standing(name, text, name == first)) for name, text in words.items())
        self._label_column, standing = next((label for label in labels if label[1]), (None, 0))
        if self._label_column is not None:
            row = row._replace(label=words[self._label_column], standing=standing)
        elif split_named(label := words.get(first, "")):
            row = row._replace(split=label)
        elif label and not counted and not _DIGIT.search(label):
            row = row._replace(label=label)
        if not standing or self._label_column not in self._above:
            self._above.update(record)
        return row

    def _standing(self, column: str, text: str, first: bool) -> int:
        """A word that a column has in its ordinary rows too is a setting, as in `pooling: max`."""
        above, standing = self._above.get(column), _standing_of(text)
        if text == above and column != self._label_column:
            return 0
        if above is None:
            return standing if first and (standing > 0 or self._above) else 0
        if not (first or above.isdigit() or _LABEL_COLUMN.fullmatch(column.lower())):
            return 0
        after_numbers = (
            first and _NUMBERED.fullmatch(above) and not _DIGIT.search(text) and not _NO_VALUE.fullmatch(text)
        )
        closing = split_named(text) or plain(text) in ("final", "last", "end")
        percentile = first and _PERCENTILE.fullmatch(text) and not _PERCENTILE.fullmatch(above)
        return standing or (_SPREAD if percentile else _UNKNOWN if after_numbers and not closing else 0)


def counters_first(record: Mapping[str, _T]) -> Iterable[tuple[str, _T]]:
    """A step or an epoch dates the rest of its row, wherever it stands."""
    return [(name, record[name]) for name in _in_order(tuple(record))] if len(record) < 200 else record.items()


@lru_cache(maxsize=64)
def _in_order(names: tuple[str, ...]) -> list[str]:
    return sorted(names, key=lambda name: not quantity(name).counts)


def cell_of(name: str, text: str, row: Row) -> Cell:
    """Words count as a value that is no number, so that the one above cannot stand in for it."""
    if VALUE.fullmatch(text):
        return Cell(name, text, "", row)
    if not text or _NO_VALUE.fullmatch(text):
        return Cell(name, MISSING, "", row)
    found = amount(text, clock=is_timing(name)) if is_amount(text) else None
    return Cell(name, *found, row) if found else Cell(name, text, "", row)


@lru_cache(maxsize=1024)
def _standing_of(text: str) -> int:
    words = plain(text[:60])
    summaries = reversed(_SUMMARIES) if words.startswith(("mean", "av")) else _SUMMARIES  # `mean ± std`
    return next((standing for standing, pattern in summaries if re.fullmatch(pattern, words)), 0)


@lru_cache(maxsize=64)
def _counters(names: tuple[str, ...]) -> tuple[bool, bool]:
    """Whether the rows count epochs or steps, and whether they are folds."""
    return any(quantity(name).counts for name in names), "fold" in map(plain, names)
