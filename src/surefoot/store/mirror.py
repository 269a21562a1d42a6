"""A folder that is made to hold exactly a given tree, rewriting only what differs."""

import os
import stat
import time
from collections.abc import Callable, Iterator, Mapping, Set
from dataclasses import dataclass
from pathlib import Path

from surefoot.store.objects import EXECUTABLE, SYMLINK, Blob, Entry, read_blob
from surefoot.store.paths import parents

LINK = "link"  # the mode of an entry whose `oid` is the absolute path of one of the user's files
_LONG_AGO = 10**18  # 2001, in nanoseconds


@dataclass(frozen=True, slots=True, kw_only=True)
class Plan:
    """What a mirror holds. `survives` says which other paths may stay."""

    files: Mapping[str, Entry]
    folders: Set[str]
    read: Callable[[Mapping[str, Entry]], Iterator[tuple[str, Blob]]]
    is_editable: Callable[[str], bool]
    is_protected: Callable[[str], bool]
    survives: Callable[[str], bool]


@dataclass(frozen=True, slots=True)
class Drift:
    """`touched` files were written, replaced or removed. A `new` folder stands for all that it holds."""

    touched: list[str]
    new: list[str]


class Mirror:
    """Remembers each file's change time, which a process cannot set back, and trusts nothing that it finds on disk.

    That memory is never stored, so a kill or another process's use of the folder cannot make it wrong.
    """

    def __init__(self, root: Path) -> None:
        self.root = root
        self._entries: dict[str, Entry] = {}
        self._stamps: dict[str, tuple[int, int, int]] = {}
        self._folders: Set[str] = set()

    def restore(self, plan: Plan) -> None:
        self._folders = plan.folders
        make_folder(self.root)
        present: set[str] = set()
        drift = self.drift(present)
        for path in {*drift.touched, *(path for path, _ in self._entries.items() - plan.files.items())}:
            self._forget(path, present)
        strays = [path for path in drift.new if not self._adopt(path, plan)]
        altered = [*drift.touched, *(path for path in strays if path in plan.files)]
        tainted = any(map(plan.is_protected, altered))  # what was built from such a file must not outlive it
        for path in strays:
            if tainted or path in plan.files or not plan.survives(path):
                remove(self.root / path)
        for folder in sorted(plan.folders - present):
            make_folder(self.root / folder)
        self._fill(plan, {path: plan.files[path] for path in plan.files.keys() - self._entries.keys()})

    def drift(self, present: set[str] | None = None) -> Drift:
        """One `lstat` a file. Collects in `present` the planned folders that are real folders."""
        seen: dict[str, tuple[int, int, int]] = {}
        new: list[str] = []
        pending = [""] if _open_up(self.root) else []
        while pending:
            folder = pending.pop()
            if present is not None:
                present.add(folder)
            pending += self._scan(folder, seen, new)
        if seen == self._stamps:
            return Drift([], new)
        touched = [path for path, stamp in self._stamps.items() if seen.get(path) != stamp]
        return Drift(sorted(touched), sorted([*new, *(seen.keys() - self._stamps.keys())]))

    def write(self, path: str, blob: Blob) -> None:
        for folder in reversed(list(parents(path))):
            make_folder(self.root / folder)
        self._folders = {*self._folders, *parents(path)}
        remove(self.root / path)
        self._create(path, blob, blob.entry, fresh=True)

    def _scan(self, folder: str, seen: dict[str, tuple[int, int, int]], new: list[str]) -> list[str]:
        prefix, below = f"{folder}/" if folder else "", []
        descriptor = os.open(f"{self.root}/{folder}", os.O_RDONLY)  # spares the kernel a path lookup for each file
        try:
            with os.scandir(descriptor) as children:
                for child in children:
                    about, path = child.stat(follow_symlinks=False), prefix + child.name
                    if not child.is_dir(follow_symlinks=False):
                        seen[path] = (about.st_ctime_ns, about.st_mtime_ns, about.st_ino)
                    elif path not in self._folders:
                        new.append(path)
                    elif about.st_mode & stat.S_IRWXU == stat.S_IRWXU or _open_up(self.root / path):
                        below.append(path)
        finally:
            os.close(descriptor)
        return below

    def _forget(self, path: str, present: set[str]) -> None:
        del self._entries[path], self._stamps[path]
        if path.rpartition("/")[0] in present and path not in present:  # never through a link that replaced a folder
            remove(self.root / path)

    def _adopt(self, path: str, plan: Plan) -> bool:
        """Keeps a file from an earlier process if it is right, which spares a resumed study the whole copy."""
        entry, place = plan.files.get(path), self.root / path
        if entry is None or (blob := read_blob(place)) is None or not holds(entry, blob):
            return False
        about = place.lstat()
        if about.st_nlink > 1 or not about.st_mode & stat.S_IWUSR:
            return False
        self._record(path, entry, plan.is_editable(path))
        return True

    def _fill(self, plan: Plan, missing: dict[str, Entry]) -> None:
        for path in [path for path, entry in missing.items() if entry.mode == LINK]:
            link = missing.pop(path)
            self._create(path, Blob(SYMLINK, os.fsencode(link.oid)), link, fresh=False)
        for path, blob in plan.read(missing):
            self._create(path, blob, missing[path], plan.is_editable(path))

    def _create(self, path: str, blob: Blob, entry: Entry, fresh: bool) -> None:
        create_file(f"{self.root}/{path}", blob)
        self._record(path, entry, fresh)

    def _record(self, path: str, entry: Entry, fresh: bool) -> None:
        # Editable files are newer than anything built so far and protected ones older, so make rebuilds the right
        # things. A time of our own choosing also shows a write that falls in the same tick of the kernel's clock.
        place, when = f"{self.root}/{path}", time.time_ns() if fresh else _LONG_AGO
        os.utime(place, ns=(when, when), follow_symlinks=False)
        about = os.lstat(place)
        self._entries[path], self._stamps[path] = entry, (about.st_ctime_ns, about.st_mtime_ns, about.st_ino)


def holds(entry: Entry, blob: Blob | None) -> bool:
    if entry.mode == LINK:
        return blob == Blob(SYMLINK, os.fsencode(entry.oid))
    return blob is not None and blob.entry == entry


def create_file(place: str | Path, blob: Blob) -> None:
    if blob.mode == SYMLINK:
        os.symlink(blob.data, place)  # noqa: PTH211 (the target is bytes)
        return
    descriptor = os.open(place, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o777 if blob.mode == EXECUTABLE else 0o666)
    with os.fdopen(descriptor, "wb") as file:
        file.write(blob.data)


def _open_up(folder: Path) -> bool:
    """Whether it is a real folder, which is then readable and writable."""
    try:
        mode = folder.lstat().st_mode
    except (FileNotFoundError, NotADirectoryError):
        return False
    if stat.S_ISDIR(mode) and mode & stat.S_IRWXU != stat.S_IRWXU:
        folder.chmod(mode | stat.S_IRWXU)
    return stat.S_ISDIR(mode)


def make_folder(folder: Path) -> None:
    if not _open_up(folder):
        folder.unlink(missing_ok=True)
        folder.mkdir()


def remove(path: Path) -> None:
    """Removes a file, a link or a whole folder, read-only or not. Links are not followed."""
    if not _open_up(path):
        path.unlink(missing_ok=True)
        return
    for child in path.iterdir():
        remove(child)
    path.rmdir()
