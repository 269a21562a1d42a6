"""Which runs' outputs stay on disk."""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from surefoot.core.config.task import Task
from surefoot.core.gate import Measure
from surefoot.core.run import Run
from surefoot.core.study_history import StudyHistory
from surefoot.core.trial import Trial, Verdict
from surefoot.store.layout import Layout

# So many of the latest trials that might yet be kept hold on to their outputs, as far as the cap allows.
_CANDIDATES = 8


def run_with_outputs(layout: Layout, trial: Trial) -> Run | None:
    """The trial's latest scored run whose outputs are still on disk."""
    return next((run for run in reversed(trial.runs) if run.score is not None and layout.out(run.id).is_dir()), None)


def kept_outputs(layout: Layout, trial: Trial) -> Path | None:
    return layout.out(run.id) if (run := run_with_outputs(layout, trial)) else None


def gather_outputs(files: list[Path], root: Path, out: Path, task: Task) -> None:
    """Move what a run wrote beside its script in with its outputs, newest first, as far as the cap allows."""
    room = task.keep_outputs - _size(out) if files else 0
    for file in sorted(files, key=lambda file: -file.stat().st_mtime):
        target = out / file.relative_to(root)
        if (
            (size := file.stat().st_size) <= room
            and not os.path.lexists(target)
            and target.resolve().is_relative_to(out)
        ):
            with suppress(OSError):  # a score is worth more than its checkpoint
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.move(file, target)
                room -= size


def prune_outputs(layout: Layout, task: Task, history: StudyHistory, *, candidates: int = _CANDIDATES) -> list[str]:
    """Delete the outputs that nothing needs. Returns a warning if the incumbent's were over the cap."""
    present = {int(path.name) for path in layout.outputs.glob("[0-9]*") if path.name.isdigit()}
    latest = {run.trial: run.id for run in _scored_runs(history, present)}
    stay = {job for job in present if job in history.open_jobs or job not in history.jobs}
    stay |= {latest[trial] for trial in _awaiting_holdout(task, history, list(latest))}
    room, warnings = int(task.keep_outputs), []
    for trial in _by_priority(history, list(latest), candidates):
        size = _size(layout.out(latest[trial]))
        if size <= room:
            room -= size
            stay.add(latest[trial])
        elif trial in _incumbents(history) and latest[trial] not in stay:
            warnings.append("The incumbent's outputs were over `keep_outputs`, so they were not kept. Raise it.")
    for run in present - stay:
        shutil.rmtree(layout.out(run), ignore_errors=True)
    return warnings


def _scored_runs(history: StudyHistory, jobs: set[int]) -> Iterator[Run]:
    works = (history.jobs[job].work for job in jobs if job in history.jobs)
    for trial in {work.trial for work in works if isinstance(work, Measure)}:
        yield from (run for run in history.trials[trial].runs if run.id in jobs and run.score is not None)


def _awaiting_holdout(task: Task, history: StudyHistory, trials: list[int]) -> list[int]:
    scored = history.holdout_scores
    ends = {trial.id for trial in (history.baseline, history.incumbent) if trial}
    return [trial for trial in trials if task.holdout and trial not in scored and (task.holdout_all or trial in ends)]


def _incumbents(history: StudyHistory) -> list[int]:
    """The study's, and then the islands'."""
    own = [history.incumbent.id] if history.incumbent else []
    return list(dict.fromkeys([*own, *(keeps[-1] for keeps in history.island_keeps.values())]))


def _by_priority(history: StudyHistory, trials: list[int], candidates: int) -> list[int]:
    first = [trial for trial in _incumbents(history) if trial in trials]
    hopeful = [
        trial
        for trial in sorted(trials, reverse=True)
        if trial not in first
        and not history.was_incumbent(history.trials[trial])
        and history.trials[trial].verdict not in (Verdict.DISCARD, Verdict.CRASH)
    ]
    return first + hopeful[:candidates]


def _size(folder: Path) -> int:
    total = 0
    for path in folder.rglob("*"):
        with suppress(OSError):
            total += path.lstat().st_size
    return total
