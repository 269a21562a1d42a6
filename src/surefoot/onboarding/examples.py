"""The example tasks, and how one becomes a project of the user's.

An example is a folder of `surefoot/examples` with an `example.toml`, which holds its `summary` and a `[[data]]` table
for each public file that it needs. Its `prepare.py` runs once in the new project, with those files' paths as its
arguments, and writes `data/` and `hidden/`. Neither file is copied, since they say where the answers come from.
"""

import os
import shlex
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import tomlkit

from surefoot.core.errors import SurefootError
from surefoot.core.text import one_line
from surefoot.engine.configuration import CONFIG_FILE
from surefoot.onboarding.datasets import DataFile, obtain
from surefoot.store.git import AUTHOR, EMAIL, Git

DEFAULT_EXAMPLE = "bytelm"
EXAMPLES = Path(__file__).parent.parent / "examples"
_MARKER = ".surefoot-example"
_IGNORED = "__pycache__/\n/data/\n/hidden/\n/out/\n"


@dataclass(frozen=True, slots=True)
class Example:
    name: str
    summary: str
    data: tuple[DataFile, ...]


def example_names() -> list[str]:
    return sorted(path.parent.name for path in EXAMPLES.glob("*/example.toml"))


def find_example(name: str) -> Example:
    if name not in example_names():
        raise SurefootError(f"There is no example named {name!r}. There are: {', '.join(example_names())}.")
    table = tomllib.loads((EXAMPLES / name / "example.toml").read_text(encoding="utf-8"))
    return Example(name, table["summary"], tuple(DataFile(**file) for file in table.get("data", ())))


def set_up_example(name: str | None, folder: Path, data: Path | None, say: Callable[[str], None]) -> None:
    """Make `folder` a git repository that holds the example and its data, unless it is that already.

    Nothing is written there until all of it is ready, and never beside files that are someone else's.
    """
    try:
        present = (folder / _MARKER).read_text().strip() if (folder / _MARKER).is_file() else None
        example = find_example(name.lower() if name else present or DEFAULT_EXAMPLE)
        if present == example.name:
            say(f"{folder} already holds the {example.name} example, so its study resumes.")
            return
        if folder.exists() and (folder.is_file() or any(folder.iterdir())):
            holding = f"holds the {one_line(present)} example" if present else "is not an empty folder"
            raise SurefootError(f"{folder} {holding}. Give --dir a new or empty folder.")
        _install(example, folder, data, say)
    except OSError as error:
        raise SurefootError(f"Cannot set the example up in {folder}: {error}.") from error
    say(f"The {example.name} example is in {folder}: {example.summary}.")


def _install(example: Example, folder: Path, data: Path | None, say: Callable[[str], None]) -> None:
    if data and not example.data:
        raise SurefootError(f"The {example.name} example needs no data file. Leave out --data, or name an example.")
    with TemporaryDirectory(prefix="surefoot-example-") as scratch:
        files = [obtain(file, data, Path(scratch), say).resolve() for file in example.data]
        staged = Path(scratch) / "project"
        _copy(example, staged)
        _prepare(example, staged, files)
        _commit(example, staged)
        folder.mkdir(parents=True, exist_ok=True)
        for path in sorted(staged.iterdir(), key=lambda path: path.name == _MARKER):
            shutil.move(path, folder)


def _copy(example: Example, project: Path) -> None:
    project.mkdir()
    for path in (EXAMPLES / example.name).iterdir():
        if path.is_file() and path.name not in ("example.toml", "prepare.py"):
            shutil.copyfile(path, project / path.name)  # not the mode: an installed package may be read-only
    (project / ".gitignore").write_text(_IGNORED)
    (project / _MARKER).write_text(f"{example.name}\n")
    # Under pipx or `uv tool`, only Surefoot's own Python is sure to have NumPy.
    config = tomlkit.parse((project / CONFIG_FILE).read_text(encoding="utf-8"))
    for table in config.values():
        for key, value in table.items():
            if isinstance(value, str) and value.startswith("python "):
                table[key] = shlex.quote(sys.executable) + value.removeprefix("python")
    (project / CONFIG_FILE).write_text(config.as_string(), encoding="utf-8")


def _prepare(example: Example, project: Path, files: list[Path]) -> None:
    command = [sys.executable, "-B", str(EXAMPLES / example.name / "prepare.py"), *map(str, files)]
    done = subprocess.run(command, cwd=project, capture_output=True, text=True, errors="replace")
    if done.returncode:
        cause = one_line(done.stderr.strip().rpartition("\n")[2])
        sources = "".join(f"\nThe published file is at {file.url}" for file in example.data)
        raise SurefootError(f"Cannot use {', '.join(map(str, files)) or 'the example'}: {cause}.{sources}")


def _commit(example: Example, project: Path) -> None:
    # The user's own settings could ask for a signature, and may hold no identity.
    git = Git.users(project).using(GIT_CONFIG_GLOBAL=os.devnull, GIT_CONFIG_NOSYSTEM="1")
    git.run("-c", "init.defaultBranch=main", "init")
    git.run("add", ".")
    identity = ("-c", f"user.name={AUTHOR}", "-c", f"user.email={EMAIL}")
    git.run(*identity, "commit", "-m", f"Start from the {example.name} example")
