"""Rows of separated cells, as both an experiment log and a table of data have them."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator

from surefoot.core.errors import SurefootError

Line = tuple[int, list[str]]  # a row's first line in its file, and its cells
SEPARATORS = "\t|;,"  # on a tie, the one that is least likely to be part of a value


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
