"""The data that a project names by its full path, as in `--data /data/imagenet`. It is an input, and needs no link."""

import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from surefoot.store.project import kinds
from surefoot.store.project.listing import walk

_FULL_PATH = re.compile(r"""(["'])(~?/[^"'\n\0]+)\1|(?:^|(?<=[\s=]))(~?/[^\s"'\0;&|,)]+)""")
_LAST_NAME = re.compile(r"([\w.-]+)\W*(?:(?:type=\w+|default|str|Path|os\.path\.\w+)\W*)*$")
_PATTERN = re.compile(r"/[^/]*[*?{].*")
_SAMPLE = 50  # files that say what a folder holds
_LONGEST_LINE = 2000


def outside_data(repository: Path, commands: Sequence[str], code: Sequence[str]) -> set[str]:
    """What exists, and is not named or used as a place for output."""
    texts = [*map(os.path.expandvars, commands), *code]
    named = []
    for setting, spelled in (pair for text in texts for pair in _full_paths(text)):
        path = Path(os.path.normpath(os.path.expanduser(_PATTERN.sub("", spelled))))  # noqa: PTH111 (never raises)
        if path.is_absolute() and os.access(path, os.R_OK) and _is_apart(path, repository):
            named.append((path, spelled, _names_output(setting)))
    written = {path for path, _, is_output in named if is_output}
    return {str(each) for path, spelled, _ in set(named) for each in _data(path, spelled, texts, written)}


def _full_paths(text: str) -> Iterator[tuple[str, str]]:
    """Each with the name of the flag, key or variable before it."""
    for line in text.splitlines():
        if "/" in line and len(line) < _LONGEST_LINE:
            for found in _FULL_PATH.finditer(line := re.sub(r"(^|\s)#.*", "", line)):
                name = _LAST_NAME.search(line[: found.start()][-100:])
                yield name[1] if name else "", found[2] or found[3]


def _names_output(setting: str) -> bool:
    return kinds.named_as_output(setting) or bool(re.search(r"(?i)save|(work|exp\w*|model)[_-]?dir|^-o$", setting))


def _is_apart(path: Path, repository: Path) -> bool:
    """Not the project, the system, a cache or a login, nor a folder that holds one."""
    real, shared = path.resolve(), (repository, Path.home(), Path(tempfile.gettempdir()), Path("/var/tmp"))
    if real.is_relative_to(repository) or any(folder.resolve().is_relative_to(real) for folder in shared):
        return False
    return not re.match(r"/(proc|sys|etc|usr|run|dev(?!/shm/))(/|$)|.*/\.", str(path))


def _data(path: Path, spelled: str, code: Sequence[str], outputs: set[Path]) -> list[Path]:
    """Of a folder that runs also write to, just the data that it holds."""
    if path in outputs or kinds.named_as_output(path.name) or path.name.startswith("."):
        return []
    saved = any(kinds.saves(text, spelled) for text in code)
    if not path.is_dir():
        evaluates = kinds.named_as_truth(path.name) or kinds.named_as_split(path.name)
        is_data = kinds.is_data_format(path.name) and not kinds.is_output(f"{path.parent.name}/{path.name}")
        return [path] if is_data and (evaluates or not saved) else []
    entries = sorted(islice(path.iterdir(), _SAMPLE + 1)) if os.access(path, os.R_OK) else []
    mixed = any(path in each.parents for each in outputs) or any(kinds.named_as_output(each.name) for each in entries)
    if (saved or mixed) and len(entries) <= _SAMPLE:
        return [each for entry in entries if not entry.is_symlink() for each in _data(entry, entry.name, code, outputs)]
    sample = [file.name for file in islice(walk(path), _SAMPLE)]
    if kinds.named_as_data(path.name):
        return [path] if sample else []
    return [path] if any(map(kinds.is_data_format, sample)) and not any(map(kinds.named_as_output, sample)) else []
