"""The kernel's word that nothing has happened to a set of folders and files, which saves looking at each."""

import ctypes
import os
import re
import sys
import weakref
from contextlib import suppress
from pathlib import Path

_ANY_CHANGE = 0xFCE  # a write or its end, new times or permissions, an entry made, moved or removed, or the path itself
# Another machine can change these, and the kernel here is not told.
_REMOTE = re.compile(
    r"^\S+ \S+ (\d+):(\d+) .* - (?:nfs|cifs|smb|fuse|lustre|ceph|gpfs|beegfs|weka|9p|virtiofs|afs)", re.M
)


class Inotify:
    """While it is `complete`, every change to what it watches makes it fire."""

    def __init__(self) -> None:
        self.complete, self._room, self._queue = False, 0, -1
        self._watched: set[str] = set()
        if sys.platform != "linux":
            return
        self._libc = ctypes.CDLL(None)
        with suppress(OSError):
            mounts = Path("/proc/self/mountinfo").read_text(errors="replace")
            self._remote = {os.makedev(int(major), int(minor)) for major, minor in _REMOTE.findall(mounts)}
            # The user's editor needs watches too.
            room = int(Path("/proc/sys/fs/inotify/max_user_watches").read_text()) // 2
            if (queue := self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)) >= 0:
                self.complete, self._room, self._queue = True, room, queue
                weakref.finalize(self, os.close, queue)

    def watch(self, path: str, about: os.stat_result) -> None:
        if path not in self._watched and len(self._watched) >= self._room:
            self.complete = False
            return
        self._watched.add(path)
        if (
            self._libc.inotify_add_watch(self._queue, os.fsencode(path), _ANY_CHANGE) < 0
            or about.st_dev in self._remote
        ):
            self.complete = False

    def fired(self) -> bool:
        """Since this was last asked."""
        fired = False
        with suppress(BlockingIOError):
            while self._queue >= 0 and os.read(self._queue, 2**16):
                fired = True
        return fired
