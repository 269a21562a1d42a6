"""Rows of separated cells, as a file of metrics, an experiment log and a table of data all have them."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from surefoot.core.errors import SurefootError

Line = tuple[int, list[str]]  # a row's first line in its file, and its cells
SEPARATORS = "\t|;,"  # on a tie, the one that is least likely to be part of a value


def guess_separator(lines: Sequence[str], ragged: str = "") -> tuple[str, int]:
    """The separator that splits most of these lines alike, and how many it does.

    `ragged` are those that no cell's text would hold, so that every line with one counts, however many cells it has.
    """

    def support(separator: str) -> int:
        if separator in ragged:
            return sum(separator in line for line in lines)
        # A quotation mark that a line leaves open either begins a cell of several lines, or is a stray one.
        return max(_alike(csv.reader(lines, delimiter=separator)), _alike(_line_by_line(lines, separator)))

    return max(((separator, support(separator)) for separator in SEPARATORS), key=lambda pair: pair[1])


def _line_by_line(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    return (next(csv.reader([line], delimiter=separator)) for line in lines)


def _alike(rows: Iterable[list[str]]) -> int:
    try:
        return usual_width(rows)[1]
    except csv.Error:
        return 0


def usual_width(rows: Iterable[list[str]]) -> tuple[int, int]:
    """The commonest number of cells, and how many rows have it."""
    return (Counter(len(cells) for cells in rows if len(cells) > 1).most_common(1) or [(1, 0)])[0]


def quoted_rows(lines: Iterable[str], separator: str) -> Iterator[Line]:
    """Each of `lines` has its line ending, since a quoted cell may hold one."""
    reader = csv.reader(lines, delimiter=separator, strict=True, skipinitialspace=True)
    start = 1
    try:
        for cells in reader:
            yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        raise stray_quote(start, str(error)) from error


def stray_quote(line: int, sign: str) -> SurefootError:
    return SurefootError(f"line {line} has a stray quotation mark ({sign}). Close it or remove it")
