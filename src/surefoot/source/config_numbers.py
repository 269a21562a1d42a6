"""Reads the numbers of a YAML, TOML or JSON file.

No parser of all three says where a value stands. So everything that looks like a number is swapped for a unique
marker, the format's own parser reads the result, and each marker that comes back as a value gives away its keys.
"""

import json
import re
import tomllib
from bisect import bisect_right
from collections.abc import Callable, Iterator

from surefoot.source.number import Number, Place, Reading, line_starts, plain_number, suffix_of

_NUMBER = re.compile(
    r"(?:(?<=[\s\[,=])|(?<=[\"']:))[-+]?(?:\d+(?:_\d+)*(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?(?=[ \t]*(?:[,\]}#\r\n]|\Z))"
)
_FIRST_MARKER = 8_317_000_000_000_000


def _load_yaml(text: str) -> object:
    import yaml

    try:  # BaseLoader builds only strings, lists and dicts, whatever the tags say. Its C twin overflows the stack.
        documents = list(yaml.load_all(text, yaml.BaseLoader))
    except yaml.YAMLError as error:
        raise ValueError(error) from error
    return documents[0] if len(documents) == 1 else documents


LOADERS: dict[str, Callable[[str], object]] = {
    ".json": json.loads,
    ".toml": tomllib.loads,
    ".yaml": _load_yaml,
    ".yml": _load_yaml,
}


def read_config(path: str, text: str) -> Reading:
    """Raises `ValueError` or `RecursionError` on a file that does not parse."""
    marked: dict[str, re.Match[str]] = {}

    def mark(match: re.Match[str]) -> str:
        marker = str(_FIRST_MARKER + len(marked))
        marked[marker] = match
        return marker

    tree = LOADERS[suffix_of(path)](_NUMBER.sub(mark, text).removeprefix("\ufeff"))
    starts = line_starts(text)
    numbers = [
        _number(path, keys, siblings, match, bisect_right(starts, match.start()))
        for keys, siblings, leaf in _leaves(tree, (), 1, set())
        if (match := marked.pop(leaf, None))
    ]
    return Reading(tuple(sorted(filter(None, numbers), key=lambda number: number.start)))


def _leaves(
    node: object, keys: tuple[str, ...], siblings: int, seen: set[int]
) -> Iterator[tuple[tuple[str, ...], int, str]]:
    if not isinstance(node, dict | list):
        yield keys, siblings, str(node)
    elif id(node) not in seen:  # a YAML alias is the same object again
        seen.add(id(node))
        children = node.items() if isinstance(node, dict) else ((f"[{i}]", child) for i, child in enumerate(node))
        for key, child in children:
            yield from _leaves(child, (*keys, key), 1 if isinstance(node, dict) else len(node), seen)


def _number(path: str, keys: tuple[str, ...], siblings: int, match: re.Match[str], line: int) -> Number | None:
    *tables, key = [key for key in keys if not key.startswith("[")] or [""]
    name = ".".join(keys).replace(".[", "[")
    return plain_number(name, key, Place(path, tuple(tables)), match[0], match.start(), line, siblings)
