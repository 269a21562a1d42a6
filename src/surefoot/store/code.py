"""A study's code: its commits, and the workspaces that hold them."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from itertools import islice
from pathlib import Path

from surefoot.core.config.task import Task
from surefoot.core.trial import Change, Snapshot
from surefoot.store.git import Git, writing_to
from surefoot.store.git.formats import Entry
from surefoot.store.merge import merge
from surefoot.store.objects import SYMLINK, Blob, Objects, as_text, read_blob
from surefoot.store.paths import outermost, parents, readable, within
from surefoot.store.project.listing import annexed_files, list_files, walk
from surefoot.store.project.rules import Rules
from surefoot.store.project.snapshot import stamp
from surefoot.store.workspaces.pool import Pool
from surefoot.store.workspaces.side_effects import ScoringCopy
from surefoot.store.workspaces.stub import restore_stub_repository
from surefoot.store.workspaces.workspace import Workspace

_WATCHED_IN_A_FOLDER = 1000


class CodeStore:
    """Thread safe. Paths are relative to the project, the folder of surefoot.toml. Constructing one changes nothing."""

    def __init__(self, project: Path, git_dir: Path, workspaces: Path, snapshot: Snapshot, task: Task) -> None:
        self.project, self.git_dir, self.snapshot = project.resolve(), git_dir.absolute(), snapshot
        self.repository: Path = (self.project, *self.project.parents)[len(Path(snapshot.subfolder).parts)]
        self.objects = Objects(self.git_dir, snapshot.commit)
        self.rules = Rules(self.repository, self.objects, snapshot, task)
        self._workspaces = workspaces.absolute()
        self._trials, self._scoring = (
            Pool(self._workspaces / name, self.git_dir / "leases", self.repository.name or "root")
            for name in ("trials", "scoring")
        )

    @cached_property
    def user_git_dirs(self) -> tuple[Path, ...]:
        """Every git folder that may hold the user's files: a linked worktree's and submodules' too."""
        nested = (self.repository / path for path in self.rules.origin.nested)
        folders = [self.repository, *(folder for folder in nested if (folder / ".git").exists())]
        answers = ((f, Git.users(f).answer("rev-parse", "--git-dir", "--git-common-dir") or "") for f in folders)
        found = (str((folder / line).resolve()) for folder, answer in answers for line in answer.splitlines())
        return tuple(map(Path, outermost(found)))

    @cached_property
    def hidden_paths(self) -> tuple[Path, ...]:
        """Absolute, with links resolved."""
        return tuple(sorted({(self.repository / path).resolve() for path in self.rules.hidden}))

    def files(self, commit: str, paths: Iterable[str] | None = None) -> dict[str, str]:
        """The editable files, or those named. What is missing or is not UTF-8 text is left out."""
        if paths is None:
            entries = self.rules.editable(commit)
        else:
            tree = self.objects.tree(commit)
            named = (path for path in map(self.rules.rooted, paths) if not within(path, self.rules.hidden))
            entries = {path: tree[path] for path in named if path in tree and tree[path].mode != SYMLINK}
        texts = ((path, as_text(blob.data)) for path, blob in self.objects.read(entries))
        return {self.rules.local(path): text for path, text in texts if text is not None}

    def paths(self, commit: str) -> list[str]:
        """All files in the task's folder."""
        prefix = f"{self.snapshot.subfolder}/".lstrip("/")
        return sorted(path.removeprefix(prefix) for path in self.objects.tree(commit) if path.startswith(prefix))

    def diff(self, before: str, after: str) -> str:
        """Line endings are kept, so `git apply` takes it. Bytes that are not UTF-8 are replaced; see `patch`."""
        return self.patch(before, after).decode(errors="replace")

    def patch(self, before: str, after: str) -> bytes:
        """The exact bytes of `diff`."""
        return self.objects.diff(before, after, self.snapshot.subfolder)[2]

    def rewrite(self, commit: str, texts: Mapping[str, str]) -> Change:
        """A commit on `commit`, with new text for some of its files."""
        tree, paths = self.objects.tree(commit), map(self.rules.rooted, texts)
        edits = {path: Blob(tree[path].mode, text.encode()) for path, text in zip(paths, texts.values(), strict=True)}
        return replace(self.objects.commit(commit, edits, "Change settings"), files=tuple(map(readable, sorted(texts))))

    def combine(self, onto: str, changes: Sequence[tuple[str, str]]) -> tuple[Change, tuple[int, ...]]:
        """Applies each (base, commit) in turn, whole or not at all. Returns the change and the indices applied."""
        tree = self.objects.tree(onto)
        edits: dict[str, Blob | None] = {}
        applied = []
        for index, (base, commit) in enumerate(changes):
            if merged := self._apply(tree, edits, base, commit):
                edits |= merged
                applied.append(index)
        edits = {path: blob for path, blob in edits.items() if (blob.entry if blob else None) != tree.get(path)}
        change = self.objects.commit(onto, edits, "Combine changes")
        files = tuple(readable(self.rules.local(path)) for path in change.files)
        return replace(change, files=files), tuple(applied) if edits else ()

    def changed_since_snapshot(self, known: Iterable[str] = ()) -> list[str]:
        """The files that the user has changed, added or deleted, but for those that a `known` commit changes alike."""
        found = list_files(self.project)
        base, stamps, now = self.objects.base, self.rules.origin.stamps, found.files
        absent = self.rules.hidden | set(self.rules.inputs) | annexed_files(found)
        new = [path for path in now if path not in base and not within(path, absent)]
        suspects = (path for path in base if path not in now or stamp(now[path]) != stamps.get(path))
        changed = [p for p in suspects if (blob := read_blob(self.repository / p)) is None or blob.entry != base[p]]
        unknown = {*new, *changed}
        for delta in map(self.objects.delta, known if unknown else ()):
            blobs = {path: read_blob(self.repository / path) for path in unknown.intersection(delta)}
            unknown -= {path for path, blob in blobs.items() if (blob.entry if blob else None) == delta[path]}
        return sorted(map(self.rules.local, unknown))

    def checkout_fingerprint(self) -> dict[str, str]:
        """A stamp for each protected file that a job can reach in the user's folder. Compare two with `==`."""
        stamps = {}
        for name, place in self._watched.items():
            with suppress(OSError):
                stamps[name] = stamp(os.stat(place))  # noqa: PTH116 (pathlib doubles the cost)
        return stamps

    @contextmanager
    def workspace(self, commit: str) -> Iterator[Workspace]:
        """A clean copy of the commit, which nobody else holds until the block ends."""
        plan, outside = self.rules.trial_plan(commit)
        with self._trials.lease(plan, outside) as mirror:
            with writing_to(mirror.root):
                restore_stub_repository(mirror.root / ".git", f"Surefoot trial {commit}")
            yield Workspace(self.rules, mirror, plan, commit)

    @contextmanager
    def scoring_copy(self) -> Iterator[ScoringCopy]:
        """A clean copy of the snapshot, with hidden paths linked and no editable file."""
        plan, outside = self.rules.scoring_plan()
        with self._scoring.lease(plan, outside) as mirror:
            yield ScoringCopy(self.rules, mirror, plan)

    def remove_workspaces(self) -> None:
        """Frees the space that work took: the workspaces that no job holds, and the store's unpacked commits."""
        self._trials.clear()
        self._scoring.clear()
        for folder in (self._workspaces / "trials", self._workspaces / "scoring", self._workspaces):
            with suppress(OSError):
                folder.rmdir()
        self.objects.pack()

    @cached_property
    def _watched(self) -> dict[str, str]:
        rules = self.rules
        paths = [
            path for path in self.objects.base if not rules.is_editable(path) and not rules.looks_like_output(path)
        ]
        paths += [path for path in (*rules.inputs, *rules.hidden) if (self.repository / path).is_file()]
        for folder in rules.hidden:
            files = islice(walk(f"{self.repository}/{folder}"), _WATCHED_IN_A_FOLDER)
            paths += [file.path.removeprefix(f"{self.repository}/") for file in files]
        return {rules.local(path): path if path[0] == "/" else f"{self.repository}/{path}" for path in paths}

    def _apply(
        self, tree: dict[str, Entry], edits: dict[str, Blob | None], base: str, commit: str
    ) -> dict[str, Blob | None]:
        """The further edits that one change makes: none if it conflicts, or is already there."""
        merged: dict[str, Blob | None] = {}
        for path, entries in self.objects.differences(base, commit).items():
            old, theirs = map(self._blob, entries)
            ours = edits[path] if path in edits else self._blob(tree.get(path))
            if ours in (old, theirs):
                result = theirs
            elif old and ours and theirs and (data := merge(old.data, ours.data, theirs.data)) is not None:
                result = Blob(ours.mode if theirs.mode == old.mode else theirs.mode, data)
            else:
                return {}
            if result != ours:
                merged[path] = result
        after = {path for path, held in {**tree, **edits, **merged}.items() if held}
        folders = {folder for path in {*edits, *merged} & after for folder in parents(path)}
        added = tuple(f"{path}/" for path, blob in merged.items() if blob and path not in tree)
        return {} if folders & after or (added and any(path.startswith(added) for path in after)) else merged

    def _blob(self, entry: Entry | None) -> Blob | None:
        return next(self.objects.read({"": entry}))[1] if entry else None
