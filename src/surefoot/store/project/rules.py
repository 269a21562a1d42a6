"""A task's rules for its files: what is editable, hidden, linked or kept in a workspace."""

import os
from collections.abc import Callable, Iterator, Mapping, Set
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from posixpath import basename

from surefoot.core.config.task import Task
from surefoot.core.trial import Snapshot
from surefoot.store.git import joined, split
from surefoot.store.git.formats import Entry
from surefoot.store.mirror import LINK, Plan
from surefoot.store.objects import EXECUTABLE, SYMLINK, Objects, overlay
from surefoot.store.paths import (
    escapes,
    fixed_part,
    local,
    matcher,
    on_disk,
    outermost,
    parents,
    rooted,
    with_targets,
    within,
)
from surefoot.store.project import kinds
from surefoot.store.project.editable import EditRule
from surefoot.store.project.snapshot import IGNORE_RULES, Origin


@dataclass(frozen=True, slots=True)
class _Layout:
    files: Mapping[str, Entry]
    folders: Set[str]
    outside: Mapping[str, Path]


class Rules:
    """Paths are from the repository's root. Everything is worked out when first needed, and once."""

    def __init__(self, repository: Path, objects: Objects, snapshot: Snapshot, task: Task) -> None:
        self.repository, self.objects, self.task, self.subfolder = repository, objects, task, snapshot.subfolder
        self.inputs = [self.rooted(path) for path in snapshot.inputs]

    def rooted(self, path: str) -> str:
        return rooted(self.subfolder, path)

    def local(self, path: str) -> str:
        return local(self.subfolder, path)

    @cached_property
    def origin(self) -> Origin:
        return Origin.load(self.objects.git.cwd)

    @cached_property
    def hidden(self) -> set[str]:
        named = (path for pattern in self.task.hide for path in on_disk(self.repository, self.subfolder, pattern))
        return with_targets(self.repository, named)

    @cached_property
    def is_editable(self) -> EditRule:
        return EditRule(self.task, self.subfolder, self.hidden)

    def editable(self, commit: str) -> dict[str, Entry]:
        delta = {path: entry for path, entry in self.objects.delta(commit).items() if self.is_editable(path)}
        return dict(sorted(overlay(self._editable_base, delta).items()))

    def is_link(self, path: str) -> bool:
        entry = self._trials.files.get(path)
        return entry is not None and entry.mode in (LINK, SYMLINK)

    def is_protected(self, path: str) -> bool:
        """Neither editable nor, by its look, an output. An agent's change to an output is dropped, not refused."""
        if self.is_link(path):
            return True
        if self.is_editable(path) or self.looks_like_output(path):
            return False
        return self.is_editable.is_evaluator(path) or not (self._is_program(path) or self._is_written(path))

    def is_never_output(self, path: str) -> bool:
        """Protected source code, or what evaluates a trial. No run may write it, even if the baseline's does."""
        if self.is_editable(path) or self.is_metric_file(path):
            return False
        name = self.local(path)
        if kinds.is_source(name):
            executed = name.endswith(".ipynb") and not self.is_editable.is_evaluator(path)  # papermill's output
            return not (executed or kinds.is_saved_settings(name))
        return self.is_script(path) or (self.is_editable.is_evaluator(path) and not kinds.is_output(name))

    def is_metric_file(self, path: str) -> bool:
        return self.task.metric_file is not None and any(
            self.local(path) == os.path.normpath(self.task.metric_file.replace("{case}", case))
            for case in self.task.cases or ("{case}",)
        )

    def looks_like_output(self, path: str) -> bool:
        return self.is_metric_file(path) or kinds.is_output(self.local(path))

    def is_cached(self, path: str) -> bool:
        return any(map(self._cache, (path, *parents(path))))

    def ignored(self, paths: list[str]) -> set[str]:
        """Those that the user's ignore rules matched when the snapshot was taken."""
        if not paths:
            return set()
        rules = self.objects.git.cwd / IGNORE_RULES
        git = self.objects.git.using(rules, GIT_WORK_TREE=str(rules))
        found = git.attempt("check-ignore", "--no-index", "-z", "--stdin", stdin=joined(f"./{path}" for path in paths))
        return {path.removeprefix("./") for path in split(found.stdout)}

    def trial_plan(self, commit: str) -> tuple[Plan, Mapping[str, Path]]:
        delta = self.objects.delta(commit)
        files = overlay(self._trials.files, delta)
        held = {path for path, entry in delta.items() if entry}
        folders = {*self._trials.folders, *(folder for path in held for folder in parents(path))} - held
        return self._plan(files, folders, cache=True), self._trials.outside

    def scoring_plan(self) -> tuple[Plan, Mapping[str, Path]]:
        return self._plan(self._scoring.files, self._scoring.folders, cache=False), self._scoring.outside

    def _plan(self, files: Mapping[str, Entry], folders: Set[str], *, cache: bool) -> Plan:
        return Plan(
            files=files,
            folders=folders,
            read=self.objects.read,
            is_editable=self.is_editable,
            is_protected=self.is_protected,
            survives=lambda path: cache and (path == ".git" or self.is_cached(path)),  # the stub is restored apart
        )

    @cached_property
    def _cache(self) -> Callable[[str], bool]:
        return matcher(self.subfolder, self.task.cache)

    @cached_property
    def _editable_base(self) -> dict[str, Entry]:
        files = self.objects.base.items()
        return {path: entry for path, entry in files if self.is_editable(path) and entry.mode != SYMLINK}

    @cached_property
    def _trials(self) -> _Layout:
        return self._layout(self.inputs, without=self.hidden)

    @cached_property
    def _scoring(self) -> _Layout:
        return self._layout(outermost([*self.inputs, *self.hidden]), without=set(self._editable_base))

    def _layout(self, linked: list[str], without: set[str]) -> _Layout:
        absent = self.hidden | without
        files = {path: entry for path, entry in self.objects.base.items() if not absent or not within(path, absent)}
        opened = {folder for path in (*files, *without) for folder in parents(path)}
        links = [link for path in linked if path[0] != "/" for link in self._links(path, opened, {*files, *without})]
        files |= {path: Entry(LINK, str(self.repository / path)) for path in links if not escapes(path)}
        caches = [self.rooted(fixed_part(pattern)) for pattern in self.task.cache]
        empty = {path for path in self.origin.empty_folders if not self.is_cached(path) or path in caches}
        inside = (f"{self.subfolder}/.", *files, *self._editable_base, *empty, *caches)
        folders = {folder for path in inside if not escapes(path) for folder in parents(path)} | empty
        outside = {path: Path(os.path.normpath(self.repository / path)) for path in links if escapes(path)}
        linked_folders = set(links)
        return _Layout(files, {path for path in folders if not within(path, linked_folders)}, outside)

    def _links(self, path: str, opened: set[str], taken: set[str]) -> Iterator[str]:
        """One link, unless the folder holds something hidden or editable: then a link for each of the others."""
        if path in opened:
            for child in (self.repository / path).iterdir():
                yield from self._links(f"{path}/{child.name}", opened, taken)
        elif not within(path, taken):
            yield path

    def _is_written(self, path: str) -> bool:
        """The user's own editable code saves a file of this name."""
        if kinds.is_source(path) or kinds.named_as_truth(path):
            return False
        sources = (blob.data.decode(errors="replace") for _, blob in self.objects.read(self._editable_base))
        return any(kinds.saves(source, basename(path)) for source in sources)

    def is_script(self, path: str) -> bool:
        """Source code that has no suffix to say so."""
        entry = self.objects.base.get(path)
        if entry is None or "." in basename(path):
            return False
        return all(blob.data.startswith(b"#!") for _, blob in self.objects.read({path: entry}))

    def _is_program(self, path: str) -> bool:
        """A committed binary, which the build makes again."""
        entry = self.objects.base.get(path)
        if entry is None or entry.mode != EXECUTABLE:
            return False
        return all(kinds.is_program(blob.data) for _, blob in self.objects.read({path: entry}))
