"""Which files an agent may change."""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from posixpath import basename, dirname

from surefoot.core.config.task import Task
from surefoot.store.objects import SYMLINK, as_text, read_blob
from surefoot.store.paths import fixed_part, local, matcher, on_disk, rooted, within
from surefoot.store.project import kinds
from surefoot.store.project.listing import Listing, is_linked, list_files
from surefoot.store.project.secret_files import named_as_credential

CONFIG = "surefoot.toml"


def editable_files(project: Path, globs: Sequence[str]) -> dict[str, str]:
    """The text files that the globs match in the user's folder as it stands."""
    found = list_files(project)
    paths = {path for pattern in globs for path in matches(found, pattern)} - {rooted(found.subfolder, CONFIG)}
    paths = {path for path in paths if local(found.subfolder, path) in globs or not named_as_credential(path)}
    blobs = {local(found.subfolder, path): read_blob(found.root / path) for path in sorted(paths)}
    texts = {path: as_text(blob.data) for path, blob in blobs.items() if blob and blob.mode != SYMLINK}
    return {path: text for path, text in texts.items() if text is not None}


def matches(found: Listing, pattern: str) -> list[str]:
    """Ignored files count only for a pattern that matches nothing else, so `**/*.py` stays out of an environment."""
    selects = matcher(found.subfolder, [pattern])
    if held := [path for path in found.files if selects(path)]:
        return held
    unheld, start = found.ignored | found.bulky, rooted(found.subfolder, fixed_part(pattern))
    if within(start, unheld):
        below = f"{pattern}/**" if (found.project / pattern).is_dir() else pattern
        unheld = set(on_disk(found.root, found.subfolder, below))
    files = (path for path in unheld if selects(path) and not kinds.is_litter(path))
    return [path for path in files if (found.root / path).is_file() and not is_linked(found.root, dirname(path))]


class EditRule:
    """Says whether a path, from the repository's root, is editable.

    What evaluates a trial is protected whatever `edit` says. The exception is a file that `edit` spells out and a check
    names, as in `ruff check train.py`: there it is the thing under test. No wildcard reaches a file of credentials,
    which would put it in briefs and diffs.
    """

    def __init__(self, task: Task, subfolder: str, absent: Iterable[str] = ()) -> None:
        self.spelt_out = {rooted(subfolder, pattern) for pattern in task.edit}
        self._selects = matcher(subfolder, task.edit)
        scorers = {rooted(subfolder, path) for line in (task.score, task.holdout) for path in _named_in(line or "")}
        checks = {rooted(subfolder, path) for line in task.checks for path in _named_in(line)}
        self._files = {rooted(subfolder, CONFIG), *scorers, *(checks - self.spelt_out)}
        self._folders = {path for path in checks if basename(path).startswith("test")} - self.spelt_out | set(absent)

    def __call__(self, path: str) -> bool:
        reachable = self._selects(path) and (path in self.spelt_out or not named_as_credential(path))
        return reachable and not self.is_evaluator(path)

    def is_evaluator(self, path: str) -> bool:
        return path in self._files or within(path, self._folders)


def _named_in(command: str) -> Iterator[str]:
    """Every word that could be a path, and every module's script."""
    try:
        words = shlex.split(command)
    except ValueError:
        words = []
    yield from words
    yield from re.findall(r"""[^\s"'=:;&|<>()]+""", command)
    yield from module_scripts(command)


def module_scripts(command: str) -> Iterator[str]:
    """The files that `-m package.module` could start."""
    for module in re.findall(r"-m\s+([\w.]+)", command):
        stem = module.replace(".", "/")
        yield from (f"{src}{stem}{end}" for src in ("", "src/") for end in (".py", "/__main__.py"))
