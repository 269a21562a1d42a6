"""Files that travel between machines, a few megabytes at a time. No link is followed at either end."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

PARCEL_BYTES = 4 * 2**20
_ENTRY_BYTES = 256  # what a name and its details weigh, so that empty files fill a parcel too


@dataclass(frozen=True, slots=True)
class Piece:
    """A folder, a link whose target is `data`, or the part of a file that starts at `offset`."""

    path: str
    mode: int
    mtime_ns: int = 0
    data: bytes = b""
    offset: int = 0


class BadParcel(ValueError):
    """It holds what its sender may not send."""


def listing(top: Path, skip: Callable[[str], bool] = lambda _: False) -> dict[str, os.stat_result]:
    """The folders, plain files and links beneath `top`, each folder before what it holds."""
    found = {}
    folders = [""] if top.is_dir() and not top.is_symlink() else []
    while folders:
        prefix = folders.pop()
        _allow(top / prefix, stat.S_IRWXU)
        for entry in list(os.scandir(top / prefix)):
            path, about = prefix + entry.name, entry.stat(follow_symlinks=False)
            if stat.S_IFMT(about.st_mode) in (stat.S_IFDIR, stat.S_IFREG, stat.S_IFLNK) and not skip(path):
                found[path] = about
                folders += [f"{path}/"] if stat.S_ISDIR(about.st_mode) else []
    return found


def weight(about: os.stat_result) -> int:
    return about.st_size if stat.S_ISREG(about.st_mode) else 0


def pack(top: Path, entries: Mapping[str, os.stat_result]) -> Iterator[list[Piece]]:
    """`entries` come from `listing`. A file that has grown since is cut to its size then."""
    parcel: list[Piece] = []
    size = 0
    for piece in (piece for path, about in entries.items() for piece in _pieces(top, path, about)):
        parcel.append(piece)
        if (size := size + len(piece.data) + _ENTRY_BYTES) >= PARCEL_BYTES:
            yield parcel
            parcel, size = [], 0
    if parcel:
        yield parcel


class Unpacker:
    """Writes only new entries, only beneath `top`, and at most `room` bytes. Otherwise it raises `BadParcel`.

    A link may lead anywhere, as nothing is written through one. Whoever reads the folder afterwards must mind that.
    """

    def __init__(self, top: Path, room: float = float("inf")) -> None:
        self._top, self.room = top, room
        self._unfinished = ("", 0)

    def add(self, parcel: Iterable[Piece]) -> None:
        for piece in parcel:
            try:
                self._put(piece, self._place(piece.path))
            except FileExistsError:
                raise BadParcel(f"{piece.path!r} would replace something") from None

    def _place(self, path: str) -> Path:
        *folders, name = parts = path.split("/")
        if {"", ".", ".."} & set(parts) or "\0" in path:
            raise BadParcel(f"{path!r} leads out of its folder")
        place = self._top
        for folder in folders:
            if (place := place / folder).is_symlink():
                raise BadParcel(f"{path!r} leads through a link")
            place.mkdir(exist_ok=True)
        return place / name

    def _put(self, piece: Piece, place: Path) -> None:
        if stat.S_ISDIR(piece.mode):
            place.mkdir()
        elif stat.S_ISLNK(piece.mode):
            place.symlink_to(os.fsdecode(piece.data))
        else:
            self._write(piece, place)

    def _write(self, piece: Piece, place: Path) -> None:
        if len(piece.data) > self.room:
            raise BadParcel(f"{piece.path!r} is over the limit on size")
        if piece.offset and (piece.path, piece.offset) != self._unfinished:
            raise BadParcel(f"a part of {piece.path!r} is out of order")
        with place.open("ab" if piece.offset else "xb") as file:
            file.write(piece.data)
        place.chmod(piece.mode & 0o755 | 0o600)
        os.utime(place, ns=(piece.mtime_ns, piece.mtime_ns))  # make, and the choice of checkpoints, go by these
        self.room -= len(piece.data)
        self._unfinished = (piece.path, piece.offset + len(piece.data))


def _pieces(top: Path, path: str, about: os.stat_result) -> Iterator[Piece]:
    piece, place = Piece(path, about.st_mode, about.st_mtime_ns), top / path
    if stat.S_ISLNK(about.st_mode):
        yield replace(piece, data=os.fsencode(place.readlink()))
    elif not weight(about):
        yield piece
    else:
        _allow(place, stat.S_IRUSR)
        with os.fdopen(os.open(place, os.O_RDONLY | os.O_NOFOLLOW), "rb") as file:
            for offset in range(0, about.st_size, PARCEL_BYTES):
                yield replace(piece, data=file.read(min(PARCEL_BYTES, about.st_size - offset)), offset=offset)


def _allow(place: Path, bits: int) -> None:
    """A run may have taken its own permissions away."""
    if (mode := place.lstat().st_mode) & bits != bits:
        place.chmod(mode | bits)
