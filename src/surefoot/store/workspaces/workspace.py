"""A clean copy of one commit, and what a job did to it."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from posixpath import basename

from surefoot.core.errors import SurefootError
from surefoot.core.text import one_line
from surefoot.core.trial import Change
from surefoot.source.notebooks import as_scripts, as_written, real_path
from surefoot.store.git import writing_to
from surefoot.store.git.formats import Entry
from surefoot.store.mirror import LINK, Mirror, Plan, holds
from surefoot.store.objects import PLAIN, SYMLINK, Blob, as_text, read_blob
from surefoot.store.paths import escapes, parents, readable
from surefoot.store.project import kinds
from surefoot.store.project.listing import LARGE_FILE, is_environment, walk
from surefoot.store.project.rules import Rules
from surefoot.store.workspaces.shadows import shadowing
from surefoot.store.workspaces.side_effects import SideEffects, side_effects

MAX_DIFF_BYTES, MAX_DIFF_FILES = 2 * 10**6, 500
_MAX_VIOLATIONS = 20
_MANIFESTS = ("pyproject.toml", "Cargo.toml", "pixi.toml", "Pipfile")


class Workspace:
    """`root` mirrors the user's repository and `cwd` is the task's folder in it. Paths are relative to `cwd`.

    `side_effects`, `left_behind` and `capture` share one look at the files, so they are for after the job has ended.
    """

    def __init__(self, rules: Rules, mirror: Mirror, plan: Plan, commit: str) -> None:
        self.root: Path = mirror.root
        self.cwd: Path = mirror.root / rules.subfolder
        self._rules, self._mirror, self._commit = rules, mirror, commit
        self._plan, self._files = plan, plan.files
        self._written: set[str] = set()

    def editable_paths(self) -> tuple[str, ...]:
        """The editable files of the checked-out commit."""
        return tuple(map(self._rules.local, self._rules.editable(self._commit)))

    def open_for_editing(self) -> tuple[str, ...]:
        """Like `editable_paths`, but a notebook's code is put in a script beside it, which `capture` takes back."""
        scripts = {path: text for path, text in as_scripts(self._notebooks).items() if path not in self._files}
        with writing_to(self.root):
            for path, text in scripts.items():
                (self.root / path).write_bytes(text.encode(errors="replace"))
        shown = {self._rules.local(real_path(path)): self._rules.local(path) for path in scripts}
        return tuple(shown.get(path, path) for path in self.editable_paths())

    @cached_property
    def _notebooks(self) -> dict[str, str]:
        entries = {path: it for path, it in self._rules.editable(self._commit).items() if path.endswith(".ipynb")}
        return {path: as_text(blob.data) or "" for path, blob in self._rules.objects.read(entries)} if entries else {}

    def _take_scripts_back(self) -> None:
        for path, before in as_scripts(self._notebooks).items():
            if path not in self._files and (blob := self._read(path)) and blob.mode != SYMLINK:
                (self.root / path).unlink()
                if (after := as_text(blob.data)) not in (None, before):
                    notebooks = as_written({path: after or ""}, self._notebooks)
                    self.write({self._rules.local(name): text for name, text in notebooks.items()})

    def write(self, files: Mapping[str, str]) -> None:
        """Changes this copy on the harness's behalf, which is not tampering."""
        for name, text in files.items():
            path = self._rules.rooted(name)
            if escapes(path) or any(map(self._rules.is_link, (path, *parents(path)))):
                raise SurefootError(f"{name} is not a file of the workspace, so it cannot be written.")
            with writing_to(self.root):
                self._mirror.write(path, Blob(self._files.get(path, Entry(PLAIN, "")).mode, text.encode()))
            self._written.add(path)

    def side_effects(self) -> SideEffects:
        """What a run did here."""
        relocks = any(basename(path) in _MANIFESTS for path in self._rules.objects.delta(self._commit))
        return side_effects(self._rules, self.root, self._plan, self._mirror.final_changes(), relocks=relocks)

    def left_behind(self) -> list[Path]:
        """The plain files that a run added or overwrote, such as checkpoints, without litter or what `cache` names."""
        changes = self._mirror.final_changes()
        paths = [path for place in changes.new for path in self._expand(place)]
        paths += (
            path
            for path in changes.touched
            if path.rpartition("/")[0] in changes.folders and path not in self._written and not kinds.is_source(path)
        )
        wanted = (self.root / path for path in paths if not kinds.is_litter(path) and not self._rules.is_cached(path))
        return [file for file in wanted if file.is_file() and not file.is_symlink()]

    def capture(self, message: str) -> Change:
        """Commits the permitted changes. `files` also names the forbidden ones, which `violations` explains."""
        self._take_scripts_back()
        changed = self._changed()
        violations = {path: why for path, blob in changed.items() if (why := self._violation(path, blob, changed))}
        edits = {path: blob for path, blob in changed.items() if path not in violations}
        reasons = [one_line(readable(why)) for why in violations.values()]
        if len(reasons) > _MAX_VIOLATIONS:
            reasons[_MAX_VIOLATIONS:] = [f"made {len(reasons) - _MAX_VIOLATIONS} more changes outside `edit`"]
        if len(edits) > MAX_DIFF_FILES or self._size(edits) > MAX_DIFF_BYTES:
            reasons.append(f"the change is over the limit of {MAX_DIFF_FILES} files or {MAX_DIFF_BYTES // 10**6} MB")
            edits = {}
        change = self._rules.objects.commit(self._commit, edits, message)
        files = tuple(readable(self._rules.local(path)) for path in changed)[: MAX_DIFF_FILES + 1]
        return replace(change, files=files, violations=tuple(reasons))

    def _may_edit(self, path: str) -> bool:
        return self._rules.is_editable(path) and not self._rules.is_link(path)

    def _changed(self) -> dict[str, Blob | None]:
        changes = self._mirror.final_changes()
        touched = {*changes.touched, *filter(self._may_edit, self._written)}
        old = [p for p in touched if p in self._files and (self._may_edit(p) or self._rules.is_protected(p))]
        new = self._new_files([*changes.new, *(path for path in touched if path not in self._files)])
        blobs = ((path, self._read(path)) for path in sorted({*old, *new}))
        return {path: blob for path, blob in blobs if self._is_change(path, blob)}

    def _new_files(self, places: list[str]) -> list[str]:
        paths = [path for place in places for path in self._expand(place) if not self._is_litter(path)]
        ignored = self._rules.ignored([path for path in paths if path not in self._rules.is_editable.spelt_out])
        return [path for path in paths if path not in ignored]

    def _expand(self, path: str) -> Iterator[str]:
        place = self.root / path
        if place.is_symlink() or not place.is_dir():
            yield path
        elif not kinds.is_litter(path) and not is_environment(place) and path not in self._files:
            yield from (file.path.removeprefix(f"{self.root}/") for file in walk(place))

    def _is_litter(self, path: str) -> bool:
        """A new file that is a by-product of the agent's work, or of a run that it tried."""
        rules = self._rules
        if kinds.is_litter(path) or rules.is_cached(path):
            return True
        if self._may_edit(path):
            return False
        if "/." in f"/{rules.local(path).replace('../', '')}":
            return basename(path) not in (".gitignore", ".gitattributes")
        return rules.looks_like_output(path) and not path.endswith(".pth") and not (self.root / path).is_symlink()

    def _read(self, path: str) -> Blob | None:
        place = self.root / path
        if any((self.root / folder).is_symlink() for folder in parents(path)):
            return None
        if not place.is_symlink() and place.is_file() and place.stat().st_size > LARGE_FILE:
            with place.open("rb") as file:  # enough to tell text from a checkpoint, and to be over the limit
                return Blob(PLAIN, file.read(LARGE_FILE)) if path not in self._files else read_blob(place)
        return read_blob(place)

    def _is_change(self, path: str, blob: Blob | None) -> bool:
        was = self._files.get(path)
        if was is None:  # a new binary file is a checkpoint or a build product
            return blob is not None and b"\0" not in blob.data and not self._is_log(path)
        return not holds(was, blob)

    def _is_log(self, path: str) -> bool:
        return path.endswith((".log", ".out")) and path not in self._rules.is_editable.spelt_out

    def _violation(self, path: str, blob: Blob | None, changed: Mapping[str, Blob | None]) -> str | None:
        name, was = self._rules.local(path), self._files.get(path)
        if was and was.mode == LINK:
            return f"{'replaced' if os.path.lexists(self.root / path) else 'removed'} the link to the input {name}"
        if blob and blob.mode == SYMLINK:
            return f"turned {name} into a symlink" if was else f"added the symlink {name}"
        if was is None and readable(path) != path:
            return f"added {name}, whose name is not UTF-8"
        if was is None and (why := shadowing(self._rules, path)):
            return f"added {name}, {why}"
        if self._may_edit(path):
            return None
        if was is None:
            return f"added {name}, which is outside `edit`"
        if blob is None:
            moved = (p for p, new in changed.items() if new and p not in self._files and new.entry.oid == was.oid)
            if to := next(moved, None):
                return f"renamed the protected file {name} to {self._rules.local(to)}"
            return f"deleted the protected file {name}"
        return f"{'changed the permissions of' if blob.entry.oid == was.oid else 'modified'} the protected file {name}"

    def _size(self, edits: Mapping[str, Blob | None]) -> int:
        """The bytes of new lines, so that a small edit of a large file is small."""
        blobs = {path: blob for path, blob in edits.items() if blob}
        if (total := sum(len(blob.data) for blob in blobs.values())) <= MAX_DIFF_BYTES:
            return total
        before = dict(self._rules.objects.read({path: self._files[path] for path in blobs if path in self._files}))
        kept = {path: set(blob.data.splitlines(keepends=True)) for path, blob in before.items()}
        lines = ((path, line) for path, blob in blobs.items() for line in blob.data.splitlines(keepends=True))
        return sum(len(line) for path, line in lines if line not in kept.get(path, ()))
