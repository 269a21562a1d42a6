"""Where a study's files are."""

import hashlib
import re
from contextlib import closing
from dataclasses import dataclass
from datetime import date
from itertools import count
from pathlib import Path

from platformdirs import user_cache_path

from surefoot.core.errors import SurefootError
from surefoot.store.journal import Journal

STUDIES = ".surefoot"


@dataclass(frozen=True)
class Layout:
    """`project` is the folder of surefoot.toml."""

    project: Path
    name: str

    def __post_init__(self) -> None:
        # The name becomes a folder and a git branch.
        if not re.fullmatch(r"\w[\w-]{0,79}(\.[\w-]+)*", self.name, re.ASCII) or self.name.endswith(".lock"):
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
        """The result, for a project with no repository."""
        return self.folder / "result.patch"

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
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder.parent / ".gitignore").write_text("*\n")

    def started_at(self) -> float | None:
        if not self.journal.exists():
            return None
        with closing(Journal(self.journal)) as journal:
            return journal.started_at()


def studies(project: Path) -> list[Layout]:
    """The project's studies, oldest first."""
    layouts = [Layout(project, journal.parent.name) for journal in (project / STUDIES).glob("*/journal.db")]
    started = {layout: at for layout in layouts if (at := layout.started_at()) is not None}
    return sorted(started, key=started.__getitem__)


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
    return next(layout for layout in layouts if layout.started_at() is None)
