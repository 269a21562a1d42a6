"""A comparison's studies: they start from one copy of each task, and leave nothing in the user's repository."""

import shutil
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import TypeAdapter

from surefoot.core.study_event import StudyStarted
from surefoot.core.trial import Snapshot
from surefoot.runs.secrets import redact
from surefoot.store.journal import Journal
from surefoot.store.mirror import remove
from surefoot.store.placed import PlacedLayout
from surefoot.store.project.snapshot import save_json, take_snapshot
from surefoot.streams.stream import StreamTask
from surefoot.study.configuration import CONFIG_FILE, configure, validate
from surefoot.study.exact_config import for_journal
from surefoot.study.opening import first_trials
from surefoot.work.toml_files import Table, read_table


@dataclass(frozen=True)
class _Copy:
    written: Table
    snapshot: Snapshot


class Start:
    """A task's files and surefoot.toml as the comparison first found them, so that later edits favour no arm."""

    def __init__(self, home: Path, task: StreamTask) -> None:
        self._project, self._folder = task.project, home / f"start-{task.number}"

    @property
    def proven(self) -> bool:
        """Whether any study has got a score from it."""
        return (self._folder / "proven").exists()

    def prove(self) -> None:
        (self._folder / "proven").touch()

    def forget(self) -> None:
        remove(self._folder)

    def begin(self, layout: PlacedLayout, flags: Table) -> None:
        copy = self._copy()
        configured = configure(copy.written, flags)
        config = validate(configured.config)
        remove(layout.folder)
        layout.create()
        shutil.copytree(self._folder / "store.git", layout.git)
        started = StudyStarted(config.task.metric, config.task.direction, config.search.seed or 0, copy.snapshot)
        recorded = for_journal(layout, configured)
        with closing(Journal(layout.journal, redact)) as journal, journal.transaction():
            journal.append([started, recorded, *first_trials(config.task, copy.snapshot)])

    def _copy(self) -> _Copy:
        file, shape = self._folder / "start.json", TypeAdapter(_Copy)
        if not file.exists():
            written = read_table(self._project / CONFIG_FILE)
            task = validate(configure(written, {}).config).task
            snapshot = take_snapshot(self._project, self._folder / "store.git", task, allow_empty=not task.baseline)
            # A study that knows of no repository makes no branch.
            save_json(file, shape.dump_python(_Copy(written, replace(snapshot, in_repository=False)), mode="json"))
        return shape.validate_json(file.read_bytes())
