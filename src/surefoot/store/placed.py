"""A study that is kept outside its project's `.surefoot`, as a comparison's are."""

import os
from dataclasses import dataclass
from pathlib import Path

from surefoot.store.layout import Layout

_PROJECT = "project"


@dataclass(frozen=True)
class PlacedLayout(Layout):
    """Its neighbours in `home` are hidden from its jobs, and `surefoot run` never takes it for the latest study."""

    home: Path

    @property
    def folder(self) -> Path:
        return self.home / self.name

    def create(self) -> None:
        super().create()
        (self.folder / _PROJECT).write_bytes(bytes(self.project))


def placed_at(folder: Path) -> PlacedLayout | None:
    """The study in that folder, if there is one."""
    folder = folder.resolve()
    if not ((folder / _PROJECT).is_file() and (folder / "journal.db").is_file()):
        return None
    return PlacedLayout(Path(os.fsdecode((folder / _PROJECT).read_bytes())), folder.name, folder.parent)
