"""Logs with a JSON object for each experiment: one to a line, or all in one array."""

import json
from collections.abc import Iterator
from itertools import chain
from typing import Any

from surefoot.core.errors import SurefootError
from surefoot.core.text import one_line, printable
from surefoot.logs import words
from surefoot.logs.sheet import MAX_DEPTH, MAX_LINES, Record, Sheet, check_size

_SIGNS_OF_A_RUN = frozenset(words.STATUS + words.PRIMARY + words.DESCRIPTION)


def read_json_lines(lines: list[str]) -> Sheet:
    return _sheet([(line, _load(text.rstrip(", "), line)) for line, text in enumerate(lines, 1) if _has_data(text)])


def read_json_array(text: str) -> Sheet:
    """An item's place in the array stands for its line."""
    items = _load(text, 1)
    check_size(len(items), MAX_LINES, "items")
    return _sheet(list(enumerate(items, 1)))


def _has_data(text: str) -> bool:
    return bool(text.strip()) and not text.lstrip().startswith(("#", "//"))


def _load(text: str, line: int) -> Any:
    try:
        # Numbers stay text, so that their printed digits are known.
        loaded = json.loads(text, parse_float=str, parse_int=str, parse_constant=str, strict=False)
    except json.JSONDecodeError as error:
        raise SurefootError(
            f"line {line + error.lineno - 1} is not valid JSON ({error.msg}). Each experiment needs one whole object"
        ) from error
    except RecursionError:  # far past the limit
        depth = MAX_DEPTH + 1
    else:
        depth = _depth(loaded)
    check_size(depth, MAX_DEPTH, f"levels of nesting from line {line}")
    return loaded


def _depth(value: Any) -> int:
    depth, level = 0, [value]
    while nested := [each.values() if isinstance(each, dict) else each for each in level if type(each) in (dict, list)]:
        depth, level = depth + 1, list(chain.from_iterable(nested))
    return depth


def _sheet(items: list[tuple[int, Any]]) -> Sheet:
    records = tuple(_runs([Record(line, _cells(item, line)) for line, item in items]))
    columns = tuple(dict.fromkeys(column for record in records for column in record.cells))
    return Sheet(columns=columns, records=records)


def _runs(records: list[Record]) -> Iterator[Record]:
    """Without hooks and other events. Each `config` record opens a segment, and its settings go to that one's runs."""
    mixed = any(_is_run(record) for record in records)
    settings: dict[str, str] = {}
    segment = 0
    for record in records:
        if words.key(record["type"]) == "config":
            segment += 1
            stated = words.METRIC_NAME + words.DIRECTION
            settings = {key: cell for name, cell in record.cells.items() if (key := words.key(name)) in stated}
            settings["segment"] = str(segment)
        elif record.cells and (_is_run(record) or not mixed or not record["type"]):
            yield Record(record.line, record.cells | settings)


def _is_run(record: Record) -> bool:
    return words.key(record["type"]) != "hook" and any(words.key(name) in _SIGNS_OF_A_RUN for name in record.cells)


def _cells(item: Any, line: int) -> dict[str, str]:
    """An object's plain values, and those one level down, which is where most tools put further metrics."""
    if not isinstance(item, dict):
        raise SurefootError(f"line {line} is not a JSON object. Each experiment needs one")
    values = dict(item)
    for outer, inner in item.items():
        if isinstance(inner, dict):
            prefix = one_line(outer)
            for name, value in inner.items():
                values[name if outer == "metrics" and name not in item else f"{prefix}.{name}"] = value
    plain = {name: "" if v is None else str(v) for name, v in values.items() if not isinstance(v, dict | list)}
    return {one_line(name): printable(text).strip() for name, text in plain.items()}
