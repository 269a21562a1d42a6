"""Hashes that are equal for equal code, by whatever route it was reached."""

import ast
import hashlib
from functools import lru_cache

from surefoot.source.syntax import UNPARSABLE, parse
from surefoot.store.code import CodeStore
from surefoot.store.git.formats import Entry
from surefoot.store.objects import SYMLINK, Objects


def fingerprints(store: CodeStore, commit: str) -> tuple[str, str]:
    """A trial's `code` and `logic`. Both come from how its tree differs from the snapshot."""
    objects = store.objects
    changes = objects.differences(store.snapshot.commit, commit)
    code = [(path, new and tuple(new)) for path, (_, new) in changes.items()]
    parsed = ((path, [_logic(objects, path, entry) for entry in entries]) for path, entries in changes.items())
    return _digest(code), _digest([(path, new) for path, (old, new) in parsed if old != new])


def _logic(objects: Objects, path: str, entry: Entry | None) -> str | None:
    if entry is None:
        return None
    is_python = path.endswith(".py") and entry.mode != SYMLINK
    return f"{entry.mode} {_syntax(objects, entry) if is_python else entry.oid}"


@lru_cache(maxsize=64)
def _syntax(objects: Objects, entry: Entry) -> str:
    try:
        return _digest(ast.dump(parse(next(objects.read({"": entry}))[1].data.decode())))
    except UNPARSABLE:
        return entry.oid


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:24]
