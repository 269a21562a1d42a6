"""Which column of a log holds the decision, the description, the commit and the task."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from surefoot.core.errors import SurefootError
from surefoot.core.text import one_line
from surefoot.logs import words
from surefoot.logs.log import Status
from surefoot.logs.numbers import is_number
from surefoot.logs.sheet import Record, Sheet


@dataclass(frozen=True, slots=True, kw_only=True)
class Columns:
    """A role that no column fills is None. `meanings` are the user's own status words, by key."""

    status: str | None
    descriptions: tuple[str, ...]
    commit: str | None
    task: str | None
    metric_name: str | None
    direction: str | None
    meanings: Mapping[str, Status]

    def status_of(self, record: Record) -> Status | None:
        """None for an empty cell or an unknown word."""
        return _meaning(record[self.status], self.status or "", self.meanings)

    def description_of(self, record: Record) -> str:
        text = next((record[column] for column in self.descriptions if record[column]), "")
        # An export puts an apostrophe before text that a spreadsheet would take for a formula.
        return one_line(re.sub("^'(?=[=+@\"-])", "", text), 2000)


def find_columns(sheet: Sheet, meanings: Mapping[str, Status]) -> Columns:
    meanings = {words.key(word) or word: status for word, status in meanings.items()}
    status = _status(sheet, meanings)
    commit = _first(sheet.named(words.COMMIT) or [c for c in sheet.columns if _holds_hashes(sheet.cells(c))])
    return Columns(
        status=status,
        descriptions=_descriptions(sheet, taken={status, commit}),
        commit=commit,
        task=_first([column for column in sheet.named(words.TASK) if _groups(column, sheet.cells(column))]),
        metric_name=_first(sheet.named(words.METRIC_NAME)),
        direction=_first(sheet.named(words.DIRECTION)),
        meanings=meanings,
    )


def _first(columns: list[str]) -> str | None:
    return columns[0] if columns else None


def _meaning(cell: str, column: str, meanings: Mapping[str, Status]) -> Status | None:
    if own := meanings.get(words.key(cell) or cell):
        return own
    name = words.key(column)
    if name in ("kept", "keep", "accepted", "improved") and cell in ("0", "1"):
        return "keep" if cell == "1" else "discard"
    return words.status_of(cell) or (words.mark_of(cell) if name in words.STATUS else None)


def _status(sheet: Sheet, meanings: Mapping[str, Status]) -> str | None:
    """The column with the most decisions. One with another name must be mostly status words."""
    named = [column for column in sheet.named(words.STATUS) if not all(map(is_number, sheet.cells(column)))]

    def decisions(column: str) -> tuple[int, int]:
        cells = [cell for cell in sheet.cells(column) if column in named or len(cell) < 25]
        found = [status for cell in cells if (status := _meaning(cell, column, meanings))]
        if column not in named and (2 * len(found) <= len(sheet.records) or words.key(column) in words.DESCRIPTION):
            return 0, 0
        return sum(status in ("keep", "discard") for status in found), sum(status != "other" for status in found)

    best = max([*named, *sheet.columns], key=decisions)
    return best if any(decisions(best)) else _first([c for c in named if not is_number(sheet.cells(c)[0])])


def _holds_hashes(cells: list[str]) -> bool:
    hashes = [cell for cell in cells if words.HASH.fullmatch(cell)]
    return 2 * len(hashes) > len(cells) and not all(cell.isdigit() for cell in hashes)


def _descriptions(sheet: Sheet, taken: set[str | None]) -> tuple[str, ...]:
    """The columns named for it, else the wordiest one, else a label such as `exp4_wider_mlp`."""
    text = [
        c for c in sheet.columns if c not in taken and 2 * sum(map(is_number, sheet.cells(c))) < len(sheet.cells(c))
    ]
    wordy = sorted(text, key=lambda column: -sum(cell.count(" ") for cell in sheet.cells(column)))
    prose = [column for column in wordy[:1] if any(re.search("[a-z] [a-z]", cell) for cell in sheet.cells(column))]
    named = [column for column in sheet.named(words.DESCRIPTION) if column in text]
    return tuple(named or prose or [column for column in sheet.named(words.LABEL) if column in text][:1])


def _groups(column: str, cells: list[str]) -> bool:
    """Whether a column sorts rows into tasks. One that is new on most rows describes them instead."""
    return len(set(cells)) > 1 and (words.key(column) == "segment" or 2 * len(set(cells)) <= len(cells))


def check_alignment(record: Record, sheet: Sheet, columns: Columns) -> None:
    """A row of the wrong length is safe to read only if its status is where it belongs."""
    if not record.ragged or columns.status_of(record):
        return
    strayed = words.has_status(record.cells.values())
    surplus = bool(record[sheet.columns[-1]]) and sheet.columns[-1] not in columns.descriptions
    if (columns.status and (record[columns.status] or strayed)) or surplus:
        raise SurefootError(
            f"line {record.line} does not have the table's {len(sheet.columns)} cells, so its values may be in the "
            "wrong columns. Add the missing cell, or quote the text that holds a separator"
        )
