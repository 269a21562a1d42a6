"""The example tasks and streams of `surefoot/examples/catalogue.toml`, and how one becomes a project of the user's.

The script that prepares a task is not copied, since it says where the answers come from. For the same reason nothing
that git holds names the example.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import tomlkit

from surefoot.core.errors import SurefootError
from surefoot.core.text import one_line
from surefoot.onboarding.datasets import DataFile, obtain
from surefoot.store.git import AUTHOR, EMAIL, Git
from surefoot.streams.stream import STREAM_FILE
from surefoot.study.configuration import CONFIG_FILE

DEFAULT_EXAMPLE = "bytelm"
EXAMPLES = Path(__file__).parent.parent / "examples"
_MARKER = ".surefoot-example"
_IGNORED = f"__pycache__/\n/data/\n/hidden/\n/out/\n/{_MARKER}\n"
_STREAM_RUNS = 12


@dataclass(frozen=True, slots=True)
class ExampleTask:
    arguments: tuple[str, ...]
    data: tuple[DataFile, ...]


@dataclass(frozen=True, slots=True)
class Example:
    name: str
    summary: str
    code: str
    prepare: str
    tasks: tuple[ExampleTask, ...]

    @property
    def is_stream(self) -> bool:
        return len(self.tasks) > 1


def example_names() -> list[str]:
    return sorted(_catalogue()["examples"])


def find_example(name: str) -> Example:
    if name not in example_names():
        raise SurefootError(f"There is no example named {name!r}. Choose one of these: {', '.join(example_names())}.")
    table, files = _catalogue()["examples"][name], _catalogue()["data"]
    tasks = tuple(
        ExampleTask(tuple(task.get("arguments", ())), tuple(DataFile(n, **files[n]) for n in task.get("data", ())))
        for task in table["tasks"]
    )
    return Example(name, table["summary"], table["code"], table["prepare"], tasks)


def set_up_example(
    name: str | None, folder: Path, data: Path | None, say: Callable[[str], None], runs: int | None = None
) -> Example:
    """Put the example and its data in `folder`, unless they are there already. Each task is a git repository.

    Nothing is written there until all of it is ready, and never beside files that are someone else's.
    `runs` is the budget of each task of a new stream.
    """
    try:
        present = (folder / _MARKER).read_text().strip() if (folder / _MARKER).is_file() else None
        example = find_example(name.lower() if name else present or DEFAULT_EXAMPLE)
        if present == example.name:
            say(f"{folder} already holds the {example.name} example.")
            return example
        if folder.exists() and (folder.is_file() or any(folder.iterdir())):
            holding = f"holds the {one_line(present)} example" if present else "is not an empty folder"
            raise SurefootError(f"{folder} {holding}. Give --dir a new or empty folder.")
        _install(example, folder, data, say, runs or _STREAM_RUNS)
    except OSError as error:
        raise SurefootError(f"Cannot set the example up in {folder}: {error}.") from error
    say(f"The {example.name} example is in {folder}: {example.summary}.")
    return example


@cache
def _catalogue() -> dict[str, Any]:
    return tomllib.loads((EXAMPLES / "catalogue.toml").read_text(encoding="utf-8"))


def _install(example: Example, folder: Path, data: Path | None, say: Callable[[str], None], runs: int) -> None:
    needed = list(dict.fromkeys(file for task in example.tasks for file in task.data))
    if data and not needed:
        raise SurefootError(f"The {example.name} example needs no data file. Leave out --data, or name an example.")
    if data and data.is_file() and len(needed) > 1:
        raise SurefootError(f"Give --data the folder that holds {', '.join(file.name for file in needed)}.")
    with TemporaryDirectory(prefix="surefoot-example-") as scratch:
        found = {file: obtain(file, data, Path(scratch), say).resolve() for file in needed}
        staged = Path(scratch) / "project"
        paths = [f"task-{number}" for number in range(1, len(example.tasks) + 1)] if example.is_stream else ["."]
        for path, task in zip(paths, example.tasks, strict=True):
            _copy(example, staged / path)
            _configure(staged / path, _prepare(example, task, staged / path, [found[file] for file in task.data]))
            _commit(staged / path)
        if example.is_stream:
            tasks = [{"path": path, "runs": runs} for path in paths]
            (staged / STREAM_FILE).write_text(tomlkit.dumps({"tasks": tasks}))
        folder.mkdir(parents=True, exist_ok=True)
        for entry in staged.iterdir():
            shutil.move(entry, folder)
        (folder / _MARKER).write_text(f"{example.name}\n")


def _copy(example: Example, project: Path) -> None:
    project.mkdir(parents=True)
    for path in (EXAMPLES / example.code).iterdir():
        if path.is_file():
            shutil.copyfile(path, project / path.name)  # not the mode: an installed package may be read-only
    (project / ".gitignore").write_text(_IGNORED)


def _prepare(example: Example, task: ExampleTask, project: Path, files: list[Path]) -> dict[str, Any]:
    """Write `data/` and `hidden/`, and return the keys of `[task]` that depend on them."""
    script = EXAMPLES / "preparation" / f"{example.prepare}.py"
    command = [sys.executable, "-B", str(script), *task.arguments, *map(str, files)]
    env = os.environ | {"OMP_NUM_THREADS": "1", "PYTHONSAFEPATH": ""}
    done = subprocess.run(command, cwd=project, env=env, capture_output=True, text=True, errors="replace")
    if done.returncode:
        cause = one_line(done.stderr.strip().rpartition("\n")[2])
        sources = "".join(f"\nThe published file is at {file.url}" for file in task.data)
        raise SurefootError(f"Cannot use {', '.join(map(str, files)) or 'the example'}: {cause}.{sources}")
    return dict(json.loads(done.stdout))


def _configure(project: Path, keys: dict[str, Any]) -> None:
    config = tomlkit.parse((project / CONFIG_FILE).read_text(encoding="utf-8"))
    task = config.setdefault("task", {})
    task.update(keys)
    # Under pipx or `uv tool`, only Surefoot's own Python is sure to have NumPy.
    for key in ("run", "score", "holdout"):
        task[key] = shlex.quote(sys.executable) + task[key].removeprefix("python")
    (project / CONFIG_FILE).write_text(config.as_string(), encoding="utf-8")


def _commit(project: Path) -> None:
    # The user's own settings could ask for a signature, and may hold no identity.
    git = Git.users(project).using(GIT_CONFIG_GLOBAL=os.devnull, GIT_CONFIG_NOSYSTEM="1")
    git.run("-c", "init.defaultBranch=main", "init")
    git.run("add", ".")
    identity = ("-c", f"user.name={AUTHOR}", "-c", f"user.email={EMAIL}")
    git.run(*identity, "commit", "-m", "Start the task")
