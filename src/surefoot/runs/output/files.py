"""Reading a file of metrics that a run writes: JSON, JSON Lines or a table."""

import csv
import json
import re
from functools import lru_cache, partial
from pathlib import Path

from surefoot.core.config.task import Task
from surefoot.core.text import one_line
from surefoot.evidence.quantities import plain, quantity, stated_split
from surefoot.runs.output.numbers import VALUE
from surefoot.runs.output.reader import OutputReader
from surefoot.runs.output.reading import Reading, Request, Tally
from surefoot.runs.output.series import Series
from surefoot.runs.output.tables import Pairs, table_pairs

_LARGEST = 16 * 2**20  # JSON takes up to twenty times its size in memory
_DEEPEST = 100
_LONGEST_NAME = 100
_JSON = re.compile(r"""\s*(?:\{|\[\s*[\[{\]])""")
_SPACE = re.compile(r"\s*")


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
    except RecursionError:
        return Reading(problem=f"{path.name} is nested over {_DEEPEST} deep; write the metrics to a flatter file")
    except (OSError, ValueError, csv.Error) as error:
        return Reading(problem=f"cannot read {path.name}: {one_line(str(error))}")


def _read(text: str, source: str, request: Request) -> Reading:
    if "\0" in text:
        raise ValueError("it is not UTF-8 text; write it as UTF-8")
    tally, count = Tally(request), 0
    destinations = lru_cache(maxsize=4096)(partial(_series_for, tally, request.metric))
    pairs = iter(()) if request.pattern else _pairs(text, request.metric or "value")
    for count, (name, value, split) in enumerate(pairs, 1):
        for series in destinations(name, split):
            series.pending.append(value)
        if count % 10_000 == 0 and tally.fold():
            destinations.cache_clear()
    if count:
        return tally.reading(source=source)
    reader = OutputReader(request)
    reader.feed(text.encode())
    return reader.finish(source)


def _series_for(tally: Tally, metric: str, name: str, split: str) -> list[Series]:
    name = one_line(name, _LONGEST_NAME)
    scores = bool(metric) and plain(metric) in (plain(name), plain(f"{split} {name}"))
    name = metric if scores else name
    unsplit = split and not (quantity(name).split or quantity(name).bookkeeping)
    series = tally.series(name, split if unsplit else "")
    return [tally.scores, series] if scores else [series]


def _pairs(text: str, metric: str) -> Pairs:
    if VALUE.fullmatch(text.strip()):
        return iter([(metric, text.strip(), "")])
    return _json_pairs(text) if _JSON.match(text) else table_pairs(text)


def _json_pairs(text: str) -> Pairs:
    """Numbers stay text, which keeps their printed digits."""
    decoder = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
    text, at = text.rstrip(), 0
    while space := at < len(text) and _SPACE.match(text, at):
        document, at = decoder.raw_decode(text, space.end())
        yield from _flattened(document, "", "", 0)


def _flattened(node: object, name: str, split: str, depth: int) -> Pairs:
    if isinstance(node, str):
        if name and VALUE.fullmatch(node):
            yield name, node, split
    elif depth >= _DEEPEST and isinstance(node, dict | list):
        raise RecursionError
    elif isinstance(node, dict):
        split = stated_split(node.items()) or split
        label = node.get("name", node.get("metric"))
        if isinstance(label, str) and "value" in node:
            node = {label: node["value"]}
        for key, child in node.items():
            # pandas keys a column's values by row number.
            path = name if key.isdigit() else f"{name}.{key}" if name else key
            yield from _flattened(child, path[: 2 * _LONGEST_NAME], split, depth + 1)
    elif isinstance(node, list):
        for child in node:
            yield from _flattened(child, name, split, depth + 1)
