"""A log file's cells, before any of them has a meaning."""

from dataclasses import dataclass
from functools import cached_property

from surefoot.core.errors import SurefootError
from surefoot.logs import words

MAX_BYTES = 20_000_000
MAX_LINES = 200_000
MAX_LINE = 100_000
MAX_ROWS = 50_000
MAX_COLUMNS = 500
MAX_CELLS = 1_000_000
MAX_DEPTH = 100
MAX_SEGMENTS = 500


@dataclass(frozen=True, slots=True)
class Record:
    """One row's cells by column. A `ragged` one had more or fewer cells than the header."""

    line: int
    cells: dict[str, str]
    ragged: bool = False

    def __getitem__(self, column: str | None) -> str:
        return self.cells.get(column, "") if column else ""


@dataclass(frozen=True, kw_only=True)
class Sheet:
    """`preamble` is the text above the table. Without a header, columns are named `column 1` and so on."""

    columns: tuple[str, ...]
    records: tuple[Record, ...]
    headed: bool = True
    preamble: str = ""
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        check_size(len(self.records), MAX_ROWS, "rows")
        check_size(len(self.columns), MAX_COLUMNS, "columns")
        check_size(len(self.records) * len(self.columns), MAX_CELLS, "cells")

    def cells(self, column: str) -> list[str]:
        """A column's cells that are not empty."""
        return self._filled[column]

    @cached_property
    def _filled(self) -> dict[str, list[str]]:
        return {column: [cell for record in self.records if (cell := record[column])] for column in self.columns}

    def named(self, names: tuple[str, ...]) -> list[str]:
        """The columns that have one of these names and any content, in the order of the names."""
        found = [column for column in self.columns if words.key(column) in names and self.cells(column)]
        return sorted(found, key=lambda column: names.index(words.key(column)))


def check_size(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise SurefootError(f"more than {limit:,} {what}, which is the limit for an experiment log")
