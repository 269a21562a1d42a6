"""Find the Python environments that a study's jobs may use, wherever they lie, and Surefoot's own files."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from surefoot.runs.home import is_shared

_VARIABLES = ("VIRTUAL_ENV", "CONDA_PREFIX", "CONDA_EXE", "UV_PROJECT_ENVIRONMENT", "UV_PYTHON", "PYTHONHOME")
_MARKERS = ("pyvenv.cfg", "conda-meta", "shims/python3")
_PATH = re.compile(r"[^\s'\"`=:;&|()<>]+")
_SCRIPT_BYTES = 2**16


def environments(commands: Iterable[str], project: Path) -> list[Path]:
    """The active ones, those on PATH, conda's, those that `commands` or their shell scripts name, and their bases."""
    words = [word for command in commands for word in _words(command)]
    words += [word for name in words for word in _words(_script(project, name))]
    words += [sys.prefix, sys.base_prefix, ".venv", *os.get_exec_path(), *(os.getenv(name, "") for name in _VARIABLES)]
    words += _text(Path.home() / ".conda/environments.txt").splitlines()
    found = {prefix for word in set(words) if word for prefix in _enclosing(project / word)}
    return sorted({*found, *bases(found), Path(__file__).resolve().parents[2]})


def bases(venvs: Iterable[Path]) -> list[Path]:
    """The Pythons that these environments are built on."""
    homes = (home for venv in venvs for home in re.findall(r"(?m)^home\s*=\s*(.+)", _text(venv / "pyvenv.cfg")))
    return [prefix for home in homes for prefix in _enclosing(Path(home))]


def _words(command: str) -> list[str]:
    command = os.path.expandvars(command)
    words = _PATH.findall(command)
    with suppress(ValueError):
        words += shlex.split(command)
    return [os.path.expanduser(word) for word in words if "\0" not in word]  # noqa: PTH111 (pathlib raises on ~nobody)


def _script(project: Path, word: str) -> str:
    """The text of a shell script, or the first line of a program, which names its interpreter."""
    if word == "make":
        return _text(project / "Makefile")
    text = _text(project / word) or _text(Path(shutil.which(word) or project))
    first = text.partition("\n")[0]
    if word.endswith((".sh", ".bash")) or re.match(r"#!.*sh\b", first):
        return text
    return first[2:] if first.startswith("#!") else ""


def _text(path: Path) -> str:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return os.fsdecode(file.read(_SCRIPT_BYTES))
    return ""


def _enclosing(path: Path) -> Iterator[Path]:
    """Both ends of a link count: an environment's `python` is one."""
    if not os.access(path, os.F_OK):
        return
    for folder in {path.resolve(), *path.resolve().parents, path.parent.resolve(), *path.parent.resolve().parents}:
        if _is_environment(folder) and not is_shared(folder):
            yield folder


def _is_environment(folder: Path) -> bool:
    with suppress(OSError):
        return any((folder / marker).exists() for marker in _MARKERS) or any(folder.glob("lib/python3*/os.py"))
    return False
