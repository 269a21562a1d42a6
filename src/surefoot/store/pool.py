"""Numbered folders that one thread of one process holds at a time."""

import fcntl
import itertools
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from surefoot.store.git import writing_to
from surefoot.store.mirror import Mirror, Plan, make_folder, remove
from surefoot.store.paths import parents


class Pool:
    """The kernel's locks end with their process. Their files lie in the store, out of a job's reach."""

    def __init__(self, folder: Path, locks: Path, name: str) -> None:
        self._folder, self._locks, self._name = folder, locks, name
        self._mirrors: dict[Path, Mirror] = {}

    @contextmanager
    def lease(self, plan: Plan, outside: Mapping[str, Path]) -> Iterator[Mirror]:
        """`outside` maps paths above the repository's root, such as `../data`, to what each should link to."""
        for slot in map(str, itertools.count()):
            with self._lock(slot) as held:
                if held:
                    with writing_to(self._folder):
                        root = self._surround(self._folder / slot, outside)
                        mirror = self._mirrors.setdefault(root, Mirror(root))
                        mirror.restore(plan)
                    yield mirror
                    return

    def clear(self) -> None:
        """Removes every folder that nobody holds."""
        for slot in self._folder.glob("*"):
            with self._lock(slot.name) as held:
                if held:
                    remove(slot)

    @contextmanager
    def _lock(self, slot: str) -> Iterator[bool]:
        with writing_to(self._locks):
            self._locks.mkdir(parents=True, exist_ok=True)
            file = (self._locks / f"{self._folder.name}-{slot}").open("a")
        with file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                held = True
            except BlockingIOError:
                held = False
            try:
                yield held
            finally:  # closing is not enough while another thread's child has yet to exec
                fcntl.flock(file, fcntl.LOCK_UN)

    def _surround(self, slot: Path, outside: Mapping[str, Path]) -> Path:
        """Clears what a job left beside the root, which lies deep enough for every outside link to fit in the slot."""
        depth = max((path.split("/").count("..") for path in outside), default=1)
        self._folder.mkdir(parents=True, exist_ok=True)
        root = slot
        for name in (*["_"] * (depth - 1), self._name):
            make_folder(root)
            for other in root.iterdir():
                if other.name != name:
                    remove(other)
            root /= name
        make_folder(root)
        for path, target in outside.items():
            for folder in reversed(list(parents(path))):
                (root / folder).mkdir(exist_ok=True)
            (root / path).symlink_to(target)
        return root
