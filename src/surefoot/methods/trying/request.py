"""An edit that the user asks to have judged."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

from surefoot.core.errors import SurefootError
from surefoot.core.gate import Measure, Patch
from surefoot.core.study_event import RunCancelled
from surefoot.methods.trying.edit import read_edit, span_of
from surefoot.methods.trying.events import BY_HAND, EditDecided, HandedIn, has_score, trial_of, undecided, withdrawals
from surefoot.methods.trying.fates import fate_of
from surefoot.store.layout import studies
from surefoot.store.lock import is_coordinated
from surefoot.study.asking import see_through
from surefoot.study.configuration import find_project
from surefoot.study.opening import discard_if_unused
from surefoot.study.running import refuse_if_running
from surefoot.study.study import Study
from surefoot.study.upkeep import Listener


def study_for(folder: Path, name: str | None, rev: str | None) -> Study:
    """See `Study.for_edit`."""
    project = find_project(folder)
    span, known = span_of(project, rev), [layout.name for layout in studies(project)]
    if exists := (name in known if name else bool(known)):
        study = Study.load(project, name)
        baseline = study.history.baseline
        if baseline is None or baseline.scores or is_coordinated(study.context.layout) or not span.before:
            return study
    if not span.before:
        raise SurefootError(
            "There is no study, and no commit to tell your edit from. Run `surefoot init` on the code without it."
        )
    study = Study.open(project, name, at=span.before)
    try:
        read_edit(study.context.store, study.history, span, None)
    except SurefootError:
        if not exists:
            discard_if_unused(study.context.layout)
        raise
    return study


def try_edit(
    study: Study, rev: str | None, message: str | None, listener: Listener | None, wait: float | None
) -> dict[str, Any]:
    """See `Study.try_edit`."""
    layout, history = study.context.layout, study.history
    refuse_if_running(layout.project, but=layout)
    patch, notes = read_edit(study.context.store, history, span_of(layout.project, rev), message)
    edit = _hand_in(study, patch)
    try:
        see_through(study, lambda history: edit in undecided(history), listener, wait)
    except KeyboardInterrupt:  # while another process made the runs
        if not _withdraw_unscored(study, edit):
            raise
    history = study.history
    if history.ended and history.ended.state == "interrupted" and history.sitting.pid == os.getpid():
        _withdraw_unscored(study, edit)
    return {**asdict(fate_of(study.history, edit)), "notes": notes}


def _withdraw_unscored(study: Study, edit: int) -> bool:
    """The user may have interrupted it because it hangs, and then it would hold up every later command."""
    history = study.history
    trial = trial_of(history, edit)
    if edit not in undecided(history) or has_score(history, edit):
        return False
    runs = [job.id for job in history.open_jobs.values() if trial and job.work == Measure(trial.id)]
    study.record(EditDecided(edit, "It was interrupted before it had a score.", True), *map(RunCancelled, runs))
    if not is_coordinated(study.context.layout):
        study.record(*withdrawals(study.history))
    return True


def _hand_in(study: Study, patch: Patch) -> int:
    """The same edit goes on where it was cut off, and another takes its place unless it has a score."""
    history, coordinated = study.history, is_coordinated(study.context.layout)
    edits = history.all(HandedIn)
    own = [number for number in undecided(history) if edits[number].origin == BY_HAND]
    if same := [number for number in own if edits[number].patches[0].commit == patch.commit]:
        return same[0]
    cut_off = [number for number in own if not coordinated and len(history.jobs) >= edits[number].first_job]
    handed = HandedIn((patch,), BY_HAND, len(history.jobs) + 1)
    note = "It was cut off, and another edit took its place."
    study.record(*(EditDecided(each, note, withdrawn=True) for each in cut_off if not has_score(history, each)), handed)
    edits = study.history.all(HandedIn)
    return max(number for number, each in enumerate(edits) if each.patches[0].commit == patch.commit)
