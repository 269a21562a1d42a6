"""Which runs' outputs stay on disk."""

import os
import shutil
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from surefoot.core.config.task import Task
from surefoot.core.failures import TOO_SLOW
from surefoot.core.gate import Measure
from surefoot.core.run import Run
from surefoot.core.study_event import Warned
from surefoot.core.study_history import StudyHistory
from surefoot.core.trial import Trial, Verdict
from surefoot.store.layout import Layout
from surefoot.store.mirror import remove

# So many of the latest trials that might yet be kept hold on to their outputs, as far as the cap allows.
_CANDIDATES = 8
_SEE_SHOW = "while `keep_outputs` has room. `surefoot show` names the folders of other failed runs."
_EARLIER = "earlier-"  # a failed run's outputs from before its study started afresh


def run_with_outputs(layout: Layout, trial: Trial) -> Run | None:
    """The trial's latest scored run whose outputs are still on disk."""
    return next((run for run in reversed(trial.runs) if run.score is not None and layout.out(run.id).is_dir()), None)


def kept_outputs(layout: Layout, trial: Trial) -> Path | None:
    return layout.out(run.id) if (run := run_with_outputs(layout, trial)) else None


def failed_outputs(layout: Layout, run: Run) -> Path | None:
    """What a run that gave no score had written, such as the weights before a crash in evaluation."""
    out = layout.out(run.id)
    return out if run.score is None and run.status != "stopped" and _files(out) else None


def clear_study(layout: Layout) -> None:
    """Empty the folder of a study that starts afresh, but for what its failed runs wrote."""
    layout.journal.unlink()
    for path in list(layout.folder.iterdir()):
        if path != layout.outputs:
            remove(path)
    for run in sorted(_numbered(layout, "")):
        if _files(layout.out(run)):
            layout.out(run).rename(layout.outputs / f"{_EARLIER}{max(_numbered(layout, _EARLIER), default=0) + 1}")
        else:
            remove(layout.out(run))
    layout.create()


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


def prune_outputs(layout: Layout, task: Task, history: StudyHistory, *, spare: bool = True) -> list[str]:
    """Delete the outputs that nothing needs, and return what the user should know.

    The incumbent's come first. With `spare`, the room that is left goes to trials that might yet be kept, and then to
    failed runs.
    """
    present = _numbered(layout, "")
    latest = {run.trial: run.id for run in _scored_runs(history, present)}
    stay = {job for job in present if job in history.open_jobs or job not in history.jobs}
    stay |= {latest[trial] for trial in _awaiting_holdout(task, history, list(latest))}
    room, warnings = int(task.keep_outputs), []
    wanted = _by_priority(history, list(latest), _CANDIDATES if spare else 0)
    for trial in wanted:
        size = _size(layout.out(latest[trial]))
        if size <= room:
            room -= size
            stay.add(latest[trial])
        elif trial in _incumbents(history) and latest[trial] not in stay:
            warnings.append("The incumbent's outputs were over `keep_outputs`, so they were not kept. Raise it.")
    room -= sum(_size(layout.out(run)) for trial, run in latest.items() if run in stay and trial not in wanted)
    failed = [run for run in _failed_runs(history, present - stay) if spare and failed_outputs(layout, run)]
    earlier = [layout.outputs / f"{_EARLIER}{number}" for number in sorted(_numbered(layout, _EARLIER), reverse=True)]
    spared, whole = _fitted([*(layout.out(run.id) for run in failed), *earlier] if spare else [], room)
    for folder in {*map(layout.out, present - stay), *earlier}.difference(spared):
        with suppress(OSError):
            remove(folder)
    if not whole:
        warnings.append("Not all that failed runs wrote fits in `keep_outputs`, so only the newest of it is kept.")
    warnings += [f"The files of a failed run from before this study began are in {f}" for f in earlier if f in spared]
    surprises = (run for run in reversed(failed) if not (run.failure and run.failure.signature == TOO_SLOW))
    first = next((run for run in surprises if layout.out(run.id) in spared), None)
    if first and not any(_SEE_SHOW in warning.message for warning in history.all(Warned)):
        warnings.append(
            f"A run of trial {first.trial} gave no score. Its files stay in {layout.out(first.id)} {_SEE_SHOW}"
        )
    return warnings


def _numbered(layout: Layout, prefix: str) -> set[int]:
    names = (path.name.removeprefix(prefix) for path in layout.outputs.glob(f"{prefix}[0-9]*"))
    return {int(name) for name in names if name.isascii() and name.isdigit()}


def _trials_of(history: StudyHistory, jobs: set[int]) -> list[Trial]:
    works = (history.jobs[job].work for job in jobs if job in history.jobs)
    return [history.trials[trial] for trial in {work.trial for work in works if isinstance(work, Measure)}]


def _scored_runs(history: StudyHistory, jobs: set[int]) -> list[Run]:
    return [
        run for trial in _trials_of(history, jobs) for run in trial.runs if run.id in jobs and run.score is not None
    ]


def _failed_runs(history: StudyHistory, jobs: set[int]) -> list[Run]:
    """Newest first, without those whose trial has been scored since."""
    tails = (takewhile(lambda run: run.score is None, reversed(trial.runs)) for trial in _trials_of(history, jobs))
    return sorted((run for tail in tails for run in tail if run.id in jobs), key=lambda run: -run.id)


def _fitted(folders: list[Path], room: int) -> tuple[set[Path], bool]:
    """The folders to keep, and whether that is all. The first gives up its oldest files to fit; others go whole."""
    kept, whole = set(), True
    for folder in folders:
        if (size := _size(folder)) > room:
            whole = False
            size = _trim(folder, room) if folder == folders[0] else size
        if size <= room and _files(folder):
            kept.add(folder)
            room -= size
    return kept, whole


def _trim(folder: Path, room: int) -> int:
    used = 0
    for file, about in sorted(_files(folder).items(), key=lambda item: -item[1].st_mtime_ns):
        if used + about.st_size <= room:
            used += about.st_size
        else:
            with suppress(OSError):
                file.unlink()
    return used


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
    return sum(about.st_size for about in _files(folder).values())


def _files(folder: Path) -> dict[Path, os.stat_result]:
    """No link is followed, not even one that a run has put in the folder's place."""
    files = {}
    for place, _, names in () if folder.is_symlink() else os.walk(folder):
        for name in names:
            with suppress(OSError):
                files[Path(place, name)] = Path(place, name).lstat()
    return files
