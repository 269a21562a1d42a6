"""Logs with a row for each experiment: separated by tabs, commas, semicolons or spaces, or a Markdown table."""

import re
from collections.abc import Iterator

from surefoot.core.errors import SurefootError
from surefoot.core.text import one_line
from surefoot.logs import words
from surefoot.logs.numbers import is_number
from surefoot.logs.sheet import MAX_CELLS, MAX_COLUMNS, MAX_ROWS, Record, Sheet, check_size
from surefoot.metrics.separated import Line, guess_separator, quoted_rows, stray_quote, usual_width

_SAMPLE = 200
_SUMMARIES = frozenset({"total", "totals", "grand_total", "sum", "mean", "average"})


def read_table(lines: list[str]) -> Sheet:
    check_size(sum(bool(line.strip()) for line in lines), MAX_ROWS, "rows")
    separator = _separator(lines)
    rows = [(line, cells) for line, cells in _split(lines, separator) if any(c.strip(" -:=+") for c in cells)]
    check_size(max((len(cells) for _, cells in rows[:_SAMPLE]), default=0), MAX_COLUMNS, "columns")
    header = _header(rows)
    width = len(header[1]) if header else usual_width(cells for _, cells in rows)[0]
    columns = _names(header[1] if header else [""] * width)
    first = next((line for line, cells in rows if _is_experiment(cells)), len(lines))
    start = min(first, header[0]) if header else first
    body = [(line, cells) for line, cells in rows if line >= (start if header else 0) and not _repeats(cells, header)]
    skipped = {line for line, cells in body if _is_remark(line, cells, width, first=line == body[0][0])}
    lost = f"Skipped as not experiments: line {', '.join(map(str, sorted(skipped)[:10]))}."
    return Sheet(
        columns=columns,
        records=tuple(_record(line, cells, columns, separator) for line, cells in body if line not in skipped),
        headed=header is not None,
        preamble="\n".join(lines[: start - 1]),
        notes=(lost,) if skipped else (),
    )


def _separator(lines: list[str]) -> str:
    """The one that splits most lines alike, else a space."""
    sample = [line for line in lines if line.strip() and not _is_comment(line)][:_SAMPLE]
    best, support = guess_separator(sample, ragged="\t")
    spaced = sum(_is_experiment([word for word in line.split()[:MAX_COLUMNS] if best not in word]) for line in sample)
    return best if support > spaced or (best in "\t|" and 2 * support > spaced) else " "


def _is_comment(line: str) -> bool:
    """A heading or a remark, unlike a first column that is named `#` or holds `#12`."""
    return re.match(r"\s*(?:#+ +[^\s|]|//)", line) is not None


def _split(lines: list[str], separator: str) -> list[Line]:
    lines = [_uncommented(line, separator) for line in lines]
    if separator == " ":
        rows = _split_spaces(lines)
    elif separator == "|":
        rows = [(n, re.split(r"(?<!\\)\|", line.strip().removeprefix("|"))) for n, line in enumerate(lines, 1)]
        rows = [(n, [c.replace("\\|", "|") for c in (cells if cells[-1] else cells[:-1])]) for n, cells in rows]
    else:
        rows = _split_quoted(lines, separator)
    return [(line, [cell.strip() for cell in cells]) for line, cells in rows]


def _uncommented(line: str, separator: str) -> str:
    """A commented header is still the header. Any other comment is blank."""
    if not _is_comment(line):
        return line
    bare = line.lstrip("#/ ")
    return bare if sum(words.key(cell) in words.KNOWN for cell in bare.split(separator)) > 1 else ""


def _split_spaces(lines: list[str]) -> list[Line]:
    """Only the last column can hold spaces, and it begins where the header or the status word says."""
    check_size(sum(len(line.split()) for line in lines), MAX_CELLS, "cells")
    rows = [(n, line.split()) for n, line in enumerate(lines, 1)]
    header = _header(rows)
    first = next((cells for _, cells in rows if _is_experiment(cells)), [])
    width = len(header[1]) if header else next((i + 2 for i, cell in enumerate(first) if words.status_of(cell)), 0)
    return [(n, line.split(None, width - 1)) for n, line in enumerate(lines, 1)]


def _split_quoted(lines: list[str], separator: str) -> list[Line]:
    try:
        return list(_quoted_rows(lines, separator))
    except SurefootError:
        if separator != "\t":
            raise
        # Agents write tab-separated rows with no quoting, so a quotation mark there is only text.
        return [(n, line.split("\t")) for n, line in enumerate(lines, 1)]


def _quoted_rows(lines: list[str], separator: str) -> Iterator[Line]:
    for start, cells in quoted_rows((line + "\n" for line in lines), separator):
        if any(line.count(separator) > 1 and _is_experiment(line.split(separator)) for line in _inner(cells)):
            raise stray_quote(start, "it swallows the next row")
        yield start, cells


def _inner(cells: list[str]) -> list[str]:
    return [line for cell in cells for line in cell.split("\n")[1:]]


def _is_experiment(cells: list[str]) -> bool:
    return any(map(is_number, cells)) and words.has_status(cells)


def _header(rows: list[Line]) -> Line | None:
    """The early row that looks most like column names. Titles and export details may stand above it."""

    def likeness(row: Line) -> tuple[int, int]:
        keys = [words.key(cell) for cell in row[1] if cell]
        return sum(key in words.KNOWN for key in keys), len(keys)

    fewest = 2 if any(len(cells) > 1 for _, cells in rows) else 1
    wordy = [row for row in rows[:_SAMPLE] if not any(map(is_number, row[1])) and likeness(row)[1] >= fewest]
    best = max(wordy, key=likeness, default=None)
    if best is None or likeness(best)[0] > 1:
        return best
    below_data = any(_is_experiment(cells) for line, cells in rows[:_SAMPLE] if line < best[0])
    decided = any(words.key(cell) in ("keep", "discard", "crash", "baseline") for cell in best[1])
    return None if below_data or (decided and not likeness(best)[0]) else best


def _repeats(cells: list[str], header: Line | None) -> bool:
    """Whether a row is the header, as it is again where two logs were joined, however each spelled it."""
    if header is None or len(cells) != len(header[1]):
        return False
    return all(words.key(cell) == words.key(name) for cell, name in zip(cells, header[1], strict=True))


def _names(header: list[str]) -> tuple[str, ...]:
    names: list[str] = []
    for place, cell in enumerate(header, 1):
        name = one_line(cell.strip("*`")) or f"column {place}"
        names.append(f"{name} ({place})" if name in names else name)
    return tuple(names)


def _is_remark(line: int, cells: list[str], width: int, first: bool) -> bool:
    """Whether a row is a heading, a row of units or a total. A row that has lost its separators is an error."""
    filled = [cell for cell in cells if cell]
    if len(cells) < width and _is_experiment(re.split(r"\\t|[\s,;]+", filled[0])[: width + 1]):
        raise SurefootError(f"line {line} is not separated like the other rows: {one_line(filled[0], 60)!r}. Fix it")
    if len(filled) > 1 and words.has_status(filled):
        return False
    summary = any(words.key(cell) in _SUMMARIES for cell in filled) and sum(not is_number(c) for c in filled) == 1
    units = first and not any(character.isdigit() for cell in filled for character in cell)
    return summary or units or (len(filled) == 1 and not is_number(filled[0]) and not words.HASH.fullmatch(filled[0]))


def _record(line: int, cells: list[str], columns: tuple[str, ...], separator: str) -> Record:
    """Surplus cells belong to the last column, where a description holds the separator."""
    last = len(columns) - 1
    surplus = any(cells[last + 1 :])
    joined = [*cells[:last], f"{separator} ".join(filter(None, cells[last:]))]
    return Record(line, dict(zip(columns, joined, strict=False)), ragged=surplus or len(cells) < len(columns))
