"""Results that are dear to compute and safe to lose, kept in the user's cache folder."""

import hashlib
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress

from platformdirs import user_cache_path


class Cache:
    """Safe for several threads and processes. A cache that cannot be read or written is an empty one."""

    def __init__(self, name: str) -> None:
        self.path = user_cache_path("surefoot") / f"{name}.db"

    def get(self, keys: Iterable[str]) -> dict[str, bytes]:
        with suppress(OSError, sqlite3.Error), self._open() as db:
            query = "SELECT value FROM entries WHERE key = ?"
            return {key: value for key in keys for (value,) in db.execute(query, (_digest(key),))}
        return {}

    def put(self, entries: Mapping[str, bytes]) -> None:
        with suppress(OSError, sqlite3.Error), self._open() as db:
            rows = [(_digest(key), value) for key, value in entries.items()]
            db.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?)", rows)

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(self.path, timeout=30)) as db, db:
            db.execute("CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, value BLOB NOT NULL)")
            yield db


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode(errors="replace")).digest()
