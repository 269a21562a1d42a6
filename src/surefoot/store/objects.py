"""Reading and writing commits in the private store, with as few git processes as possible."""

import os
import stat
import tempfile
import threading
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from surefoot.core.text import printable
from surefoot.core.trial import Change
from surefoot.store.git import AUTHOR, EMAIL, Git, writing_to
from surefoot.store.git.formats import FOLDER, Entry, Loose, tree_entries, tree_of
from surefoot.store.whole import write_whole

PLAIN, EXECUTABLE, SYMLINK = "100644", "100755", "120000"
_BATCH = 256  # blobs in memory at once
_SMALL = 256 * 1024  # objects worth remembering
_LOOSE = 1000  # objects worth packing: a trial adds three or more, each in a disk block of its own

_Value = TypeVar("_Value")


class Blob(NamedTuple):
    mode: str
    data: bytes

    @property
    def entry(self) -> Entry:
        return Entry(self.mode, Loose.of("blob", self.data).oid)


def read_blob(path: Path) -> Blob | None:
    """A file or a link as git would hold it. None for anything else, or for what cannot be read."""
    try:
        mode = path.lstat().st_mode
        if stat.S_ISLNK(mode):
            return Blob(SYMLINK, os.readlink(os.fsencode(path)))  # noqa: PTH115 (pathlib would tidy the target)
        return Blob(EXECUTABLE if mode & stat.S_IXUSR else PLAIN, path.read_bytes()) if stat.S_ISREG(mode) else None
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return None


def as_text(data: bytes) -> str | None:
    """Line endings stay as they are. None unless it is UTF-8 text."""
    try:
        return None if b"\0" in data else data.decode()
    except UnicodeDecodeError:
        return None


def first_commit(git: Git, files: Iterable[tuple[str, Blob]], message: str) -> str:
    """Commits any number of files under a new ref, with one in memory at a time. The date is fixed."""
    with writing_to(git.cwd), tempfile.TemporaryFile(dir=git.cwd) as stream:
        stream.write(f"commit refs/code/{uuid.uuid4().hex}\nmark :1\ncommitter {AUTHOR} <{EMAIL}> 0 +0000\n".encode())
        stream.write(b"data %d\n%b\n" % (len(message.encode()), message.encode()))
        for path, blob in files:
            name = b'"%b"' % os.fsencode(path).replace(b"\\", b"\\\\").replace(b'"', b'\\"').replace(b"\n", b"\\n")
            stream.write(b"M %b inline %b\ndata %d\n%b\n" % (blob.mode.encode(), name, len(blob.data), blob.data))
        stream.write(b"\nget-mark :1\ndone\n")
        stream.seek(0)
        # Without the padding, glibc hands zlib's memory back after each file, which doubles git's time on a snapshot.
        padded = git.using(MALLOC_TOP_PAD_="1048576")
        return padded.run("fast-import", "--quiet", "--done", stdin=stream).decode().strip()


class _Recent(Generic[_Value]):
    """The latest values, up to a fixed number."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._values: dict[str, _Value] = {}
        self._lock = threading.Lock()

    def get(self, key: str) -> _Value | None:
        value = self._values.get(key)
        return None if value is None else self.put(key, value)

    def put(self, key: str, value: _Value) -> _Value:
        with self._lock:
            self._values.pop(key, None)
            self._values[key] = value
            if len(self._values) > self._size:
                del self._values[next(iter(self._values))]
        return value


class Objects:
    """Sees each commit as the snapshot's tree plus a delta, so that git never lists a large tree twice."""

    def __init__(self, git_dir: Path, snapshot: str) -> None:
        self.git = Git.sealed(git_dir)
        self._snapshot = snapshot
        self._deltas = _Recent[Mapping[str, Entry | None]](256)
        self._bodies = _Recent[bytes](256)
        self.diff = lru_cache(maxsize=8)(self._diff)  # a new commit's is asked for again, to be read

    @cached_property
    def base(self) -> Mapping[str, Entry]:
        rows = (record.split("\t", 1) for record in self.git.records("ls-tree", "-r", "-z", self._snapshot))
        return {path: Entry(about[:6], about[-40:]) for about, path in rows}

    def delta(self, commit: str) -> Mapping[str, Entry | None]:
        """What differs from the snapshot, or once did. None is a deleted file."""
        if commit == self._snapshot:
            return {}
        if (known := self._deltas.get(commit)) is not None:
            return known
        fields = self.git.records("diff-tree", "-r", "-z", "--end-of-options", self._snapshot, commit, "--")
        rows = zip(map(str.split, fields[::2]), fields[1::2], strict=True)
        return self._deltas.put(commit, {path: None if row[4] == "D" else Entry(row[1], row[3]) for row, path in rows})

    def tree(self, commit: str) -> dict[str, Entry]:
        return overlay(self.base, self.delta(commit))

    def differences(self, before: str, after: str) -> dict[str, tuple[Entry | None, Entry | None]]:
        old, new, base = self.delta(before), self.delta(after), self.base.get
        pairs = ((path, old.get(path, base(path)), new.get(path, base(path))) for path in sorted({*old, *new}))
        return {path: (was, now) for path, was, now in pairs if was != now}

    def read(self, entries: Mapping[str, Entry]) -> Iterator[tuple[str, Blob]]:
        paths = list(entries)
        for start in range(0, len(paths), _BATCH):
            batch = paths[start : start + _BATCH]
            data = self._contents({entries[path].oid for path in batch})
            yield from ((path, Blob(entries[path].mode, data[entries[path].oid])) for path in batch)

    def commit(self, parent: str, edits: Mapping[str, Blob | None], message: str) -> Change:
        if not edits:
            return Change(commit=parent)
        entries = {path: blob.entry if blob else None for path, blob in edits.items()}
        with writing_to(self.git.cwd):
            for blob in filter(None, edits.values()):
                self._write(Loose.of("blob", blob.data))
            tree = self._edited(tree_of(self._body(parent)), entries) or self._write(Loose.tree({}))
            commit = self._write(Loose.commit(tree, parent, printable(message)))
            self._name(commit)
        self._deltas.put(commit, {**self.delta(parent), **entries})
        added, removed, _ = self.diff(parent, commit, "")
        return Change(commit=commit, files=tuple(sorted(edits)), added=added, removed=removed)

    def pack(self) -> None:
        """Stores a long study's commits as differences. If git cannot, as on a full disk, they stay as they are.

        Nothing is pruned: a power cut can lose a ref, which is not synced, while the journal names its commit.
        """
        settings = "-c", f"gc.auto={_LOOSE}", "-c", "gc.autoDetach=false"
        self.git.attempt(*settings, "gc", "--auto", "--quiet", "--prune=never")

    def _edited(self, tree: str | None, edits: Mapping[str, Entry | None]) -> str | None:
        """Writes a folder's tree with those edits. None if nothing is left in it."""
        entries = tree_entries(self._body(tree)) if tree else {}
        inside: defaultdict[bytes, dict[str, Entry | None]] = defaultdict(dict)
        for path, entry in edits.items():
            first, _, rest = path.partition("/")
            if rest:
                inside[os.fsencode(first)][rest] = entry
            elif entry:
                entries[os.fsencode(first)] = entry
            else:
                entries.pop(os.fsencode(first), None)
        for name, changes in inside.items():
            before = entries.pop(name).oid if name in entries and entries[name].mode == FOLDER else None
            if after := self._edited(before, changes):
                entries[name] = Entry(FOLDER, after)
        return self._write(Loose.tree(entries)) if entries else None

    def _write(self, loose: Loose) -> str:
        """It is on the disk before the journal can name it."""
        if not (file := self.git.cwd / loose.path).exists():
            file.parent.mkdir(exist_ok=True)
            write_whole(file, loose.file)
        self._remember(loose.oid, loose.body)
        return loose.oid

    def _name(self, commit: str) -> None:
        """Git packs only what a ref leads to."""
        draft, folder = self.git.cwd / f"{uuid.uuid4().hex}.new", self.git.cwd / "refs/code"
        draft.write_text(f"{commit}\n")
        folder.mkdir(exist_ok=True)
        draft.replace(folder / commit)

    def _body(self, oid: str) -> bytes:
        return self._contents({oid})[oid]

    def _diff(self, before: str, after: str, folder: str) -> tuple[int, int, bytes]:
        """The lines added and removed in a folder, and its patch."""
        options = ("--numstat", "-p", "--binary", *([f"--relative={folder}/"] if folder else []), "--end-of-options")
        counts, _, patch = self.git.run("diff-tree", *options, before, after, "--").partition(b"\n\n")
        rows = [row.split(b"\t") for row in counts.splitlines()]
        added, removed = (sum(int(row[column]) for row in rows if row[column] != b"-") for column in (0, 1))
        return added, removed, patch

    def _contents(self, oids: set[str]) -> dict[str, bytes]:
        found = {oid: data for oid in oids if (data := self._bodies.get(oid)) is not None}
        if missing := [oid for oid in oids if oid not in found]:
            output, end = self.git.run("cat-file", "--batch", "--buffer", stdin="\n".join(missing).encode()), -1
            for oid in missing:
                start = output.index(b"\n", end + 1) + 1
                end = start + int(output[end + 1 : start].split()[2])
                found[oid] = self._remember(oid, output[start:end])
        return found

    def _remember(self, oid: str, data: bytes) -> bytes:
        return self._bodies.put(oid, data) if len(data) <= _SMALL else data


def overlay(base: Mapping[str, Entry], delta: Mapping[str, Entry | None]) -> dict[str, Entry]:
    tree = dict(base)
    for path, entry in delta.items():
        if entry:
            tree[path] = entry
        else:
            tree.pop(path, None)
    return tree
