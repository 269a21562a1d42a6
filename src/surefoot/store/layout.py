"""Where a study's files are."""

import hashlib
import os
import re
import stat
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import date
from itertools import count
from math import inf
from pathlib import Path

from platformdirs import user_cache_path

from surefoot.core.errors import SurefootError
from surefoot.store.git import writing_to
from surefoot.store.journal import Journal

STUDIES, PATCH = ".surefoot", "result.patch"
_NAME = "name"  # the file in which a study records the name that it began with


@dataclass(frozen=True)
class Layout:
    """`project` is the folder of surefoot.toml."""

    project: Path
    name: str

    def __post_init__(self) -> None:
        if not _is_name(self.name):
            raise SurefootError(f"{self.name!r} cannot name a study. Use letters, digits, '-' and '_'.")

    @property
    def folder(self) -> Path:
        return self.project / STUDIES / self.name

    @property
    def journal(self) -> Path:
        return self.folder / "journal.db"

    @property
    def git(self) -> Path:
        return self.folder / "store.git"

    @property
    def lock(self) -> Path:
        return self.folder.parent / f"{self.name}.lock"

    @property
    def coordinator_log(self) -> Path:
        return self.folder / "coordinator.log"

    @property
    def patch(self) -> Path:
        """The result, for where a branch cannot carry it."""
        return self.folder / PATCH

    @property
    def outputs(self) -> Path:
        return self.folder / "outputs"

    @property
    def tag(self) -> str:
        """Marks this study's processes and workspaces among all on the machine."""
        return hashlib.sha256(bytes(self.folder)).hexdigest()[:16]

    @property
    def workspaces(self) -> Path:
        return user_cache_path("surefoot").resolve() / "workspaces" / self.tag

    def log(self, run: int) -> Path:
        return self.folder / "logs" / f"{run}.log"

    def out(self, run: int) -> Path:
        return self.outputs / str(run)

    def create(self) -> None:
        """Diffs, logs and workspaces are for their owner alone, whatever the umask."""
        make_studies_folder(self.folder.parent)
        with writing_to(self.folder):
            self.folder.mkdir(exist_ok=True)
            if not self.journal.exists():
                (self.folder / _NAME).write_text(self.name)
        with suppress(OSError):  # a command that needs this folder will say so
            _make_private(self.workspaces.parent.parent)

    def started_at(self) -> float | None:
        if not self.journal.exists():
            return None
        with closing(Journal(self.journal)) as journal:
            return journal.started_at()


def make_studies_folder(folder: Path) -> None:
    """One that git ignores, and that no other user of the machine can read."""
    with writing_to(folder):
        _make_private(folder)
        (folder / ".gitignore").write_text("*\n")


def _make_private(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with suppress(OSError):  # some file systems have no permissions
        folder.chmod(stat.S_IMODE(folder.stat().st_mode) & ~(stat.S_IRWXG | stat.S_IRWXO))


def studies(project: Path) -> list[Layout]:
    """The project's studies, oldest first. Copies of them, and whatever else lies beside them, are left out."""
    folders = (project / STUDIES).iterdir() if (project / STUDIES).is_dir() else ()
    layouts = [Layout(project, folder.name) for folder in folders if _is_name(folder.name)]
    started: dict[float, Layout] = {}
    for layout in sorted(layouts, key=_like_a_copy):
        if (at := _began(layout)) is not None:
            started.setdefault(at, layout)  # a copy began at the same instant as its original
    return [started[at] for at in sorted(started)]


def _is_name(name: str) -> bool:
    """It becomes a folder and a git branch."""
    return bool(re.fullmatch(r"\w[\w-]{0,79}(\.[\w-]+)*", name, re.ASCII)) and not name.endswith(".lock")


def _began(layout: Layout) -> float | None:
    """A study whose journal cannot be read keeps its place, so that an older one is not silently taken for it."""
    try:
        return layout.started_at() if layout.journal.is_file() else None
    except (SurefootError, OSError):
        origin = _origin(layout)
        return origin.st_mtime if origin and not _was_renamed(layout) else None


def _like_a_copy(layout: Layout) -> tuple[bool, bool, float]:
    """Where a study does not record its name, a change time tells: no copy can keep it."""
    origin = _origin(layout)
    return _was_renamed(layout), layout.folder.is_symlink(), origin.st_ctime if origin else inf


def _was_renamed(layout: Layout) -> bool:
    with suppress(OSError):
        return (layout.folder / _NAME).read_bytes() != layout.name.encode()
    return False


def _origin(layout: Layout) -> os.stat_result | None:
    """Of a file that is written once, as the study starts."""
    with suppress(OSError):
        return (layout.git / "origin.json").stat()
    return None


def find_study(project: Path, name: str | None) -> Layout:
    """The study of that name, or the latest."""
    if name and Layout(project, name).started_at() is not None:
        return Layout(project, name)
    known = studies(project)
    if not known:
        raise SurefootError(f"There is no study in {project} yet. Start one with `surefoot run`.")
    if name:
        raise SurefootError(f"There is no study named {name}. There are: {', '.join(each.name for each in known)}.")
    return known[-1]


def unused_layout(project: Path) -> Layout:
    today = date.today().isoformat()
    layouts = (Layout(project, today if number == 1 else f"{today}-{number}") for number in count(1))
    return next(filter(_is_unused, layouts))


def _is_unused(layout: Layout) -> bool:
    """Nothing is there, or only a study that was killed before it began."""
    with suppress(SurefootError, OSError):
        free = layout.folder.is_dir() or not os.path.lexists(layout.folder)
        return free and not layout.lock.is_dir() and layout.started_at() is None
    return False
