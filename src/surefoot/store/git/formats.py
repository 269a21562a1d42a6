"""Git's loose objects, as bytes. A trial's commit has a handful, and git takes longer to start than to write them."""

import hashlib
import re
import zlib
from collections.abc import Mapping
from typing import NamedTuple, Self

from surefoot.store.git import AUTHOR, EMAIL

FOLDER = "40000"
_ROW = re.compile(rb"(\d+) ([^\0]+)\0(.{20})", re.DOTALL)


class Entry(NamedTuple):
    mode: str
    oid: str


class Loose(NamedTuple):
    """One object. `stored` is its `body` behind git's header."""

    oid: str
    body: bytes
    stored: bytes

    @classmethod
    def of(cls, kind: str, body: bytes) -> Self:
        stored = b"%b %d\0%b" % (kind.encode(), len(body), body)
        return cls(hashlib.sha1(stored).hexdigest(), body, stored)

    @classmethod
    def tree(cls, entries: Mapping[bytes, Entry]) -> Self:
        names = sorted(entries, key=lambda name: name + b"/" if entries[name].mode == FOLDER else name)
        rows = (b"%b %b\0%b" % (entries[name].mode.encode(), name, bytes.fromhex(entries[name].oid)) for name in names)
        return cls.of("tree", b"".join(rows))

    @classmethod
    def commit(cls, tree: str, parent: str | None, message: str, second: int = 0) -> Self:
        """It is not dated by the clock, so a job done twice gives the same commit."""
        who, after = f"{AUTHOR} <{EMAIL}> {second} +0000", f"parent {parent}\n" if parent else ""
        return cls.of("commit", f"tree {tree}\n{after}author {who}\ncommitter {who}\n\n{message}".encode())

    @property
    def path(self) -> str:
        """Of its file, in a git folder."""
        return f"objects/{self.oid[:2]}/{self.oid[2:]}"

    @property
    def file(self) -> bytes:
        return zlib.compress(self.stored, zlib.Z_BEST_SPEED)


def tree_entries(body: bytes) -> dict[bytes, Entry]:
    return {name: Entry(mode.decode(), oid.hex()) for mode, name, oid in _ROW.findall(body)}


def tree_of(commit: bytes) -> str:
    return commit[5:45].decode()
