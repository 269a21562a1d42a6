"""A folder that is made to hold exactly a given tree, rewriting only what differs."""

import os
import posixpath
import stat
import time
from collections.abc import Callable, Iterator, Mapping, Set
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path

from surefoot.store.disk.inotify import Inotify
from surefoot.store.git.formats import Entry
from surefoot.store.objects import EXECUTABLE, SYMLINK, Blob, read_blob
from surefoot.store.paths import parents

LINK = "link"  # the mode of an entry whose `oid` is the absolute path of one of the user's files
_LONG_AGO = 10**18  # 2001, in nanoseconds
_RECENT = 1.0  # seconds
_WORTH_WATCHING = 500  # files: fewer are looked at in a millisecond or two

_Stamp = tuple[int, int, int]
_Contents = tuple[dict[str, _Stamp], list[str]]
_stamp: Callable[[os.stat_result], _Stamp] = attrgetter("st_ctime_ns", "st_mtime_ns", "st_ino")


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
class Changes:
    """`touched` files were written, replaced or removed. A `new` folder stands for all that it holds.

    `folders` are the planned ones that are still real folders. `at` is when the look began, by `time.monotonic`.
    """

    touched: list[str]
    new: list[str]
    folders: Set[str]
    at: float


class Mirror:
    """Remembers each file's change time, which a process cannot set back, and trusts nothing that it finds on disk.

    That memory is never stored, so a kill or another process's use of the folder cannot make it wrong. In a large
    tree, a folder is not read again while the kernel says that nothing has happened to it or to any file in it.
    """

    def __init__(self, root: Path, files: int) -> None:
        self.root = root
        self._inotify = Inotify() if files >= _WORTH_WATCHING else None
        self._quiet: dict[str, tuple[int, _Contents]] = {}  # each folder's inode, and what it held when last read
        self._entries: dict[str, Entry] = {}
        self._stamps: dict[str, dict[str, _Stamp]] = {}  # by folder, then by name
        self._folders: Set[str] = set()
        self._left: Changes | None = None

    def restore(self, plan: Plan) -> None:
        make_folder(self.root)
        changes, wanted = self._starting_changes(plan), plan.files.get
        for path in {*changes.touched, *(path for path, entry in self._entries.items() if wanted(path) != entry)}:
            self._forget(path, changes.folders)
        strays = [path for path in changes.new if not self._adopt(path, plan)]
        altered = [*changes.touched, *(path for path in strays if path in plan.files)]
        tainted = any(map(plan.is_protected, altered))  # what was built from such a file must not outlive it
        for path in strays:
            if tainted or path in plan.files or not plan.survives(path):
                remove(self.root / path)
        for folder in sorted(plan.folders - changes.folders):
            make_folder(self.root / folder)
        self._fill(plan, {path: entry for path, entry in plan.files.items() if path not in self._entries})

    def changes(self) -> Changes:
        """One `lstat` a file, at most."""
        for folder in self._inotify.fired() if self._inotify else ():
            self._quiet.pop(folder, None)
        at, present = time.monotonic(), set[str]()
        touched: list[str] = []
        new: list[str] = []
        pending = [""]
        while pending:
            folder = pending.pop()
            if not (about := _open_up(f"{self.root}/{folder}" if folder else self.root)):
                new += [folder] if folder else []
                continue
            present.add(folder)
            seen, folders = self._contents(folder, about)
            prefix, known = f"{folder}/" if folder else "", self._stamps.get(folder, {})
            if seen != known:
                touched += (prefix + name for name, stamp in known.items() if seen.get(name) != stamp)
                new += (prefix + name for name in seen.keys() - known.keys())
            for name in folders:
                (pending if prefix + name in self._folders else new).append(prefix + name)
        gone = self._stamps.keys() - present
        touched += (posixpath.join(folder, name) for folder in gone for name in self._stamps[folder])
        return Changes(sorted(touched), sorted(new), present, at)

    def final_changes(self) -> Changes:
        """What a job did, once it has ended. One look answers every question until the next `restore` or `write`."""
        self._left = self._left or self.changes()
        return self._left

    def write(self, path: str, blob: Blob) -> None:
        for folder in reversed(list(parents(path))):
            make_folder(self.root / folder)
        self._folders, self._left = {*self._folders, *parents(path)}, None
        remove(self.root / path)
        self._create(path, blob, blob.entry, fresh=True)

    def _contents(self, folder: str, about: os.stat_result) -> _Contents:
        place = f"{self.root}/{folder}"
        if not (self._inotify and self._inotify.complete):
            return _scan(place)
        # No watch fires when a folder above this one is moved away, and another is put in its place.
        if folder not in self._quiet or self._quiet[folder][0] != about.st_ino:
            self._inotify.watch(place, about, folder)
            self._quiet[folder] = about.st_ino, _scan(place)
        return self._quiet[folder][1]

    def _starting_changes(self, plan: Plan) -> Changes:
        """A job that directly follows another needs no look of its own.

        Whatever wrote here in that moment could as well write during the job, and the look after it sees both.
        """
        left = self._left if plan.folders == self._folders else None
        self._folders, self._left = plan.folders, None
        return left if left and time.monotonic() - left.at < _RECENT else self.changes()

    def _forget(self, path: str, present: Set[str]) -> None:
        folder, _, name = path.rpartition("/")
        del self._entries[path], self._stamps[folder][name]
        if folder in present and path not in present:  # never through a link that replaced a folder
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
        folder, _, name = path.rpartition("/")
        self._entries[path] = entry
        self._stamps.setdefault(folder, {})[name] = _stamp(about := os.lstat(place))
        self._quiet.pop(folder, None)
        if self._inotify and self._inotify.complete:
            self._inotify.watch(place, about, folder)


def _scan(folder: str) -> _Contents:
    """The stamps of a folder's files, and the names of its folders."""
    descriptor = os.open(folder, os.O_RDONLY)  # spares the kernel a path lookup for each file
    try:
        children = list(os.scandir(descriptor))
        files = {c.name: _stamp(c.stat(follow_symlinks=False)) for c in children if not c.is_dir(follow_symlinks=False)}
        return files, [child.name for child in children if child.name not in files]
    finally:
        os.close(descriptor)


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


def _open_up(folder: str | Path) -> os.stat_result | None:
    """None unless it is a real folder, which is then readable and writable."""
    try:
        about = os.lstat(folder)
    except (FileNotFoundError, NotADirectoryError):
        return None
    if not stat.S_ISDIR(about.st_mode):
        return None
    if about.st_mode & stat.S_IRWXU != stat.S_IRWXU:
        Path(folder).chmod(about.st_mode | stat.S_IRWXU)
    return about


def make_folder(folder: Path) -> None:
    if not _open_up(folder):
        folder.unlink(missing_ok=True)
        folder.mkdir()


def remove(path: Path) -> None:
    """Removes a file, a link or a whole folder, read-only or not. Links are not followed."""
    if not _open_up(path):
        path.unlink(missing_ok=True)
        return
    for child in list(os.scandir(path)):
        if child.is_dir(follow_symlinks=False):
            remove(Path(child))
        else:
            os.unlink(child)  # noqa: PTH108 (pathlib doubles the cost)
    path.rmdir()
