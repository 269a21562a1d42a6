"""A process's output on disk: redacted, and bounded in size."""

import os
from pathlib import Path

from surefoot.runs.secrets import Redactor

_KEPT = 8 * 2**20  # of the head, and at least as much of the tail
_CAP = 4 * _KEPT


class LogFile:
    """Output of up to 32 MB stays whole. Beyond that the middle gives way, and a line says how much of it."""

    def __init__(self, path: Path, redactor: Redactor) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._file = path.open("w+b")
        self._redactor = redactor
        self._total = 0

    def write(self, chunk: bytes) -> None:
        self._append(self._redactor.feed(chunk))

    def close(self) -> None:
        with self._file:
            self._append(self._redactor.finish())

    def _append(self, data: bytes) -> None:
        self._file.write(data)
        self._file.flush()
        self._total += len(data)
        if self._file.tell() > _CAP:
            self._drop_middle()

    def _drop_middle(self) -> None:
        self._file.seek(-_KEPT, os.SEEK_END)
        tail = self._file.read()
        self._file.seek(_KEPT)
        self._file.write(f"\n[Surefoot left out {self._total - 2 * _KEPT:,} bytes here]\n".encode())
        self._file.write(tail)
        self._file.truncate()


def log_tail(path: Path, size: int = 4000) -> str:
    """The last `size` bytes of a log. There are none if a job has removed it, or swapped it for a link or a pipe."""
    if path.is_symlink() or not path.is_file():
        return ""
    with path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - size))
        return file.read().decode(errors="replace")
