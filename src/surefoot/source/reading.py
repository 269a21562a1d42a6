"""Picks the reader for a file, and remembers what it read."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import PurePosixPath

from surefoot.source.config_numbers import LOADERS, read_config
from surefoot.source.line_numbers import PATTERNS, read_lines
from surefoot.source.number import Call, Place, Reading, suffix_of
from surefoot.source.python_numbers import read_python
from surefoot.source.syntax import UNPARSABLE

LARGEST = 500_000  # characters; a longer file is data or generated code
_READERS = {".py": read_python, **dict.fromkeys(LOADERS, read_config), **dict.fromkeys(PATTERNS, read_lines)}
_TOOLING = {"pyproject.toml", "surefoot.toml", "setup.cfg", "tox.ini", "package.json", "package-lock.json"}


@lru_cache(maxsize=4096)
def readable(path: str) -> bool:
    return suffix_of(path) in _READERS and PurePosixPath(path).name not in _TOOLING


def read(path: str, text: str) -> Reading:
    """Empty for a file of another type, or one that does not parse."""
    return _read(path, text) if readable(path) and len(text) <= LARGEST else Reading()


@lru_cache(maxsize=512)
def _read(path: str, text: str) -> Reading:
    try:
        return _READERS[suffix_of(path)](path, text)
    except UNPARSABLE:
        return Reading(broken=True)


def _mentioning(files: Mapping[str, str], name: str) -> Iterable[Reading]:
    return (read(path, text) for path, text in files.items() if path.endswith(".py") and name in text)


def uses_of(files: Mapping[str, str], name: str) -> list[Place]:
    """Wherever a Python file reads `name`, as a variable, an attribute or a key."""
    return [place for reading in _mentioning(files, name) for place in reading.uses.get(name, ())]


def calls_of(files: Mapping[str, str], name: str) -> list[Call]:
    return [call for reading in _mentioning(files, name) for call in reading.calls.get(name, ())]
