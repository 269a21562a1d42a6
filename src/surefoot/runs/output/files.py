"""Reading a file of metrics that a run writes: JSON, JSON Lines or a table."""

import csv
import io
import json
import re
from collections.abc import Iterator
from pathlib import Path

from surefoot.core.config.task import Task
from surefoot.core.text import one_line
from surefoot.evidence.quantities import plain
from surefoot.runs.output.numbers import NOT_FINITE, NUMBER
from surefoot.runs.output.reader import OutputReader
from surefoot.runs.output.reading import Reading, Request, Tally

Pairs = Iterator[tuple[str, str]]

_LARGEST = 32 * 2**20
_NUMBER = re.compile(f"{NUMBER.pattern}|{NOT_FINITE}")
_JSON = re.compile(r"""\s*(?:\{|\[\s*[\[{\]])""")
_SPACE = re.compile(r"\s*")
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+(?:[eE][-+]?\d+)?")


def read_metric_file(path: Path, task: Task | Request) -> Reading:
    """A file that is missing or cannot be read gives a `problem`."""
    request = task if isinstance(task, Request) else Request.of(task)
    try:
        if not path.is_file():
            return Reading(problem=f"the run did not write {path.name}")
        if path.stat().st_size > _LARGEST:
            return Reading(
                problem=f"{path.name} is over {_LARGEST >> 20} MB; write the final metrics to a smaller file"
            )
        return _read(path.read_text(encoding="utf-8-sig", errors="replace"), path.name, request)
    except (OSError, ValueError, csv.Error, RecursionError) as error:
        return Reading(problem=f"cannot read {path.name}: {one_line(str(error))}")


def _read(text: str, source: str, request: Request) -> Reading:
    if "\0" in text:
        raise ValueError("it is not UTF-8 text; write it as UTF-8")
    tally, count = Tally(request), 0
    pairs = iter(()) if request.pattern else _pairs(text, request.metric or "value")
    for count, (name, value) in enumerate(pairs, 1):
        if request.metric and plain(name) == plain(request.metric):
            name = request.metric
            tally.scores.pending.append(value)
        tally.series(name).pending.append(value)
        if count % 10_000 == 0:
            tally.fold()
    if count:
        return tally.reading(source=source)
    reader = OutputReader(request)
    reader.feed(text.encode())
    return reader.finish(source)


def _pairs(text: str, metric: str) -> Pairs:
    if _NUMBER.fullmatch(text.strip()):
        return iter([(metric, text.strip())])
    return _json_pairs(text) if _JSON.match(text) else _table_pairs(text)


def _json_pairs(text: str) -> Pairs:
    """Numbers stay text, which keeps their printed digits."""
    decoder = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
    text, at = text.rstrip(), 0
    while space := at < len(text) and _SPACE.match(text, at):
        document, at = decoder.raw_decode(text, space.end())
        yield from _flattened(document, "")


def _flattened(node: object, name: str) -> Pairs:
    if isinstance(node, dict):
        label = node.get("name", node.get("metric"))
        if isinstance(label, str) and "value" in node:
            node = {label: node["value"]}
        for key, child in node.items():
            # pandas keys a column's values by row number.
            yield from _flattened(child, name if key.isdigit() else f"{name}.{key}" if name else key)
    elif isinstance(node, list):
        for child in node:
            yield from _flattened(child, name)
    elif name and isinstance(node, str) and _NUMBER.fullmatch(node):
        yield one_line(name, 100), node


def _table_pairs(text: str) -> Pairs:
    """The header is the last row of words above the numbers, and an empty cell is no value."""
    delimiter = _delimiter(text)
    if delimiter is None:
        return
    header: list[str] = []
    started = False
    for cells in csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True):
        row = [_cell(cell, delimiter) for cell in cells]
        numbers = [at for at, cell in enumerate(row) if _NUMBER.fullmatch(cell)]
        if not numbers:
            if sum(map(bool, row)) >= (max(2, sum(map(bool, header))) if started else 1):
                header = header if started and _is_gap(row, header) else [one_line(cell, 100) for cell in row]
        elif numbers == [1] and row[0] and not any(row[2:]) and _lists_names(header):
            yield one_line(row[0], 100), row[1]
        elif any(row[len(header) :]) and header:
            raise ValueError(
                f"the row {delimiter.join(cells)!r} has more cells than the header; quote any {delimiter!r}"
            )
        else:
            started = True
            yield from _row_pairs(header, row, numbers)


def _row_pairs(header: list[str], row: list[str], numbers: list[int]) -> Pairs:
    names = [plain(name) for name in header]
    label = next((names.index(word) for word in ("metric", "name", "key", "tag") if word in names), None)
    for at in numbers:
        if at < len(header) and header[at]:
            long_form = names[at] == "value" and label is not None and label < len(row)
            yield one_line(row[label], 100) if long_form and label is not None else header[at], row[at]


def _is_gap(row: list[str], header: list[str]) -> bool:
    """A row of words among the numbers is a new header only if it repeats a column."""
    return not set(filter(None, row)) & set(header)


def _lists_names(header: list[str]) -> bool:
    """Whether rows are `name,value`: there is no header of two columns, or it says so."""
    return sum(map(bool, header)) < 2 or plain(header[1]) in ("value", "result")


def _delimiter(text: str) -> str | None:
    """The one on most lines. A comma loses a tie, since it is also a decimal mark."""
    lines = [line for line in text[:65536].splitlines() if line.strip()]
    if any(re.match(rf"[^,;\t|]*[:=]\s*(?:{_NUMBER.pattern})(?![:\d])", line) for line in lines[-1:]) and not re.match(
        r"\W*\d", lines[-1]
    ):
        return None
    found = {mark: sum(mark in line for line in lines) for mark in "\t;|,"}
    best = max(found, key=found.__getitem__)
    if found[best] * 2 >= len(lines) and found[best]:
        return best
    return " " if len(lines) > 1 and len(lines[-1].split()) > 1 else ";"


def _cell(cell: str, delimiter: str) -> str:
    cell = cell.strip().replace("\N{MINUS SIGN}", "-")
    bare = re.sub(r"^tensor\(([^,)]+).*\)$|^([-+\d.,]+) ?%$", r"\1\2", cell)
    if _DECIMAL_COMMA.fullmatch(bare) and (delimiter == ";" or not _NUMBER.fullmatch(bare)):
        return bare.replace(",", ".")
    return bare
