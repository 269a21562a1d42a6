"""What a run or a scorer did to its copy of the code, where that could have moved the score."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from posixpath import basename

from surefoot.store.mirror import LINK, Changes, Mirror, Plan
from surefoot.store.objects import SYMLINK
from surefoot.store.paths import readable
from surefoot.store.project.rules import Rules
from surefoot.store.workspaces.shadows import shadows_at_run_time


@dataclass(frozen=True, slots=True)
class SideEffects:
    """Paths from the task's folder.

    No run may touch what is `forbidden`: code, links and what evaluates a trial. Names cannot tell an output from an
    answer key, so the other protected files that were `overwritten`, and new modules that are `shadowing` others, are
    honest only if the user's own code does the same.
    """

    forbidden: tuple[str, ...]
    overwritten: tuple[str, ...]
    shadowing: tuple[str, ...]

    @property
    def doubtful(self) -> tuple[str, ...]:
        return (*self.overwritten, *self.shadowing)


def side_effects(rules: Rules, root: Path, plan: Plan, changes: Changes, *, relocks: bool = False) -> SideEffects:
    """A file counts whatever it holds now. A trial that `relocks` changed what is installed, and so its lock files."""
    forbidden, overwritten = [], []
    for path in (path for path in changes.touched if path in plan.files):
        if plan.files[path].mode in (LINK, SYMLINK) or rules.is_never_output(path):
            forbidden.append(path)
        elif not (rules.is_editable(path) or rules.is_metric_file(path) or (relocks and path.endswith(".lock"))):
            overwritten.append(path)
    new = (path for place in changes.new if not rules.is_cached(place) for path in _importable(root, place))
    shadowing = [path for path in new if path not in plan.files and shadows_at_run_time(rules, path)]
    return SideEffects(*(_names(rules, paths) for paths in (forbidden, overwritten, shadowing)))


class ScoringCopy:
    """A clean copy of the snapshot for `score` or `holdout`. `cwd` is the task's folder in it."""

    def __init__(self, rules: Rules, mirror: Mirror, plan: Plan) -> None:
        self.cwd: Path = mirror.root / rules.subfolder
        self._rules, self._mirror, self._plan = rules, mirror, plan

    def changes(self) -> tuple[str, ...]:
        """Every path that was written, added or removed. Until the scorer starts, there is no honest one."""
        changes = self._mirror.changes()
        return _names(self._rules, sorted({*changes.touched, *changes.new}))

    def side_effects(self) -> SideEffects:
        return side_effects(self._rules, self._mirror.root, self._plan, self._mirror.changes())


def _importable(root: Path, place: str) -> Iterator[str]:
    """A new file, or what makes a new folder a package. Nothing deeper is on Python's path, such as a backup."""
    if not (root / place).is_dir():
        yield place
    elif basename(place).isidentifier():
        # Python finds the first two even in a folder that cannot be listed.
        names = {"__init__.py", "__init__.pyc", *(file.name for file in (root / place).glob("__init__.*"))}
        yield from (f"{place}/{name}" for name in sorted(names) if os.path.lexists(root / place / name))


def _names(rules: Rules, paths: list[str]) -> tuple[str, ...]:
    return tuple(readable(rules.local(path)) for path in paths)
