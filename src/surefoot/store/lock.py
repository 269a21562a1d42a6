"""The lock that makes one process a study's coordinator. The system frees it when that process dies."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from surefoot.core.errors import SurefootError
from surefoot.store.git import writing_to
from surefoot.store.layout import Layout

ALREADY_RUNNING = "is already running"


class StudyBusy(SurefootError):
    """Another process coordinates the study."""


@contextmanager
def coordinating(layout: Layout) -> Iterator[None]:
    lock = FileLock(layout.lock)
    try:
        with writing_to(layout.lock):
            lock.acquire(timeout=0.5)  # long enough to outlast a `status` that is only looking
    except Timeout:
        raise StudyBusy(
            f"Study {layout.name} {ALREADY_RUNNING}. Watch it with `surefoot status`, or end it with `surefoot stop`."
        ) from None
    try:
        yield
    finally:
        lock.release()


def is_coordinated(layout: Layout) -> bool:
    """Writes nothing, so it is right on a read-only mount too."""
    try:
        with layout.lock.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            fcntl.flock(file, fcntl.LOCK_UN)  # closing is not enough while another thread's child has yet to exec
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
