"""Locks between threads, processes and machines, on any file system.

Where the system's locks are missing or reach no other machine, as on some NFS and Lustre mounts, a lock is a link that
names its holder. Making a link is atomic on all of them.
"""

import fcntl
import os
import platform
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from math import inf
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO

import psutil

from surefoot.core.errors import SurefootError
from surefoot.store.disk.mounts import mount_of

_PAUSE = 0.01
_WORK_ON: dict[int, bool] = {}  # by device


class Busy(SurefootError):
    """The lock is held. `elsewhere` is empty, or says what to do about a holder that this machine cannot see."""

    def __init__(self, path: Path) -> None:
        machine = _holder(_link(path)).partition(" ")[0]
        self.elsewhere = ""
        if machine and machine != _machine():
            self.elsewhere = (
                f" It is held on {machine.partition('/')[0]}, and this disk cannot say whether that process lives. "
                f"If Surefoot no longer runs there, delete {_link(path)}."
            )
        super().__init__(f"{path} is locked by another process.{self.elsewhere}")


def system_locks_work(folder: Path) -> bool:
    """Both kinds, since SQLite uses the second."""
    device = folder.stat().st_dev
    if device not in _WORK_ON:
        with suppress(OSError), TemporaryFile(dir=folder) as file:  # a read-only folder gives no answer
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                fcntl.flock(file, fcntl.LOCK_UN)
                fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                _WORK_ON[device] = not mount_of(folder.resolve(), device).keeps_locks_to_itself
            except OSError:
                _WORK_ON[device] = False
    return _WORK_ON.get(device, True)


@contextmanager
def locked(path: Path, wait: float = inf) -> Iterator[BinaryIO]:
    """Gives the file, open to read and append. Raises `Busy` after `wait` seconds. A dead process holds no lock."""
    by_system, began = system_locks_work(path.parent), time.monotonic()
    with ExitStack() as held:
        file = held.enter_context(path.open("a+b", buffering=0)) if by_system else None
        while not (not _is_linked(path) and _flock(file, fcntl.LOCK_EX) if file else _take(_link(path))):
            busy, waited = Busy(path), time.monotonic() - began
            if waited >= wait or (busy.elsewhere and waited > 60):
                raise busy
            time.sleep(_PAUSE)
        if file:  # closing is not enough while another thread's child has yet to exec
            held.callback(fcntl.flock, file, fcntl.LOCK_UN)
        else:  # NFS shows another machine's writes only to a file that is opened after them
            held.callback(_link(path).unlink, missing_ok=True)
        yield file or held.enter_context(path.open("a+b", buffering=0))


@contextmanager
def locked_if_free(path: Path) -> Iterator[BinaryIO | None]:
    with ExitStack() as held:
        file = None
        with suppress(Busy):
            file = held.enter_context(locked(path, 0))
        yield file


@contextmanager
def locked_past_readers(path: Path, wait: float) -> Iterator[None]:
    """For an empty file that `is_locked` looks at. A process that is suspended in that look keeps only the old file.

    Takers take turns, or one could remove the file that another has just locked.
    """
    with ExitStack() as held:
        with locked(path.with_name(f".{path.name}"), wait):
            while True:
                try:
                    held.enter_context(locked(path, wait))
                    break
                except Busy:
                    if not _has_only_readers(path):
                        raise
                    path.unlink(missing_ok=True)
        yield


def is_locked(path: Path) -> bool:
    """Writes nothing, so it is right on a read-only mount too. It holds a shared lock for an instant."""
    if _is_linked(path):
        return True
    with suppress(OSError), path.open("rb") as file:
        if not _flock(file, fcntl.LOCK_SH):
            return True
        fcntl.flock(file, fcntl.LOCK_UN)
    return False


def _has_only_readers(path: Path) -> bool:
    """Unlike `not is_locked`, it is false if the disk gives no answer."""
    with suppress(OSError), path.open("rb") as file:
        return system_locks_work(path.parent) and not _is_linked(path) and _flock(file, fcntl.LOCK_SH)
    return False


def _flock(file: BinaryIO, how: int) -> bool:
    try:
        fcntl.flock(file, how | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _link(path: Path) -> Path:
    return path.with_name(f"{path.name}.held")


def _is_linked(path: Path) -> bool:
    holder = _holder(_link(path))
    return bool(holder) and _may_live(holder)


def _take(link: Path) -> bool:
    with suppress(FileExistsError):
        link.symlink_to(f"{_machine()} {os.getpid()} {_birth(os.getpid())}")
        return True
    holder = _holder(link)
    # A dead holder's link is removed under a lock of its own, or one process could remove what another has just made.
    if not holder or _may_live(holder) or not _take(_link(link)):
        return False
    try:
        if _holder(link) == holder:
            link.unlink()
    finally:
        _link(link).unlink()
    return _take(link)


def _holder(link: Path) -> str:
    with suppress(OSError):
        return str(link.readlink())
    return ""


def _may_live(holder: str) -> bool:
    machine, *process = holder.split(" ")
    with suppress(psutil.NoSuchProcess):
        return machine != _machine() or abs(_birth(int(process[0])) - int(process[1])) <= 2
    return False


def _birth(pid: int) -> int:
    """Seconds after boot, which tell a process from a later one with its number, whatever the clock is set to."""
    process = psutil.Process(pid)
    if process.status() == psutil.STATUS_ZOMBIE:
        raise psutil.ZombieProcess(pid)
    return round(process.create_time() - psutil.boot_time())


def _machine() -> str:
    """A container may have its host's name and not see its processes."""
    return f"{''.join(platform.node().split())}/{_holder(Path('/proc/self/ns/pid'))}".rstrip("/")
