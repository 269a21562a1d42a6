"""Keeping prepared trials on the incumbent, so that no run is spent on code that has been overtaken."""

from collections.abc import Iterable, Iterator, Sequence

from surefoot.core.candidate import Candidate, Priority
from surefoot.core.event import Excused
from surefoot.core.gate import Combine
from surefoot.core.job import Edit, Move
from surefoot.core.method import Method
from surefoot.core.study_history import StudyHistory
from surefoot.core.trial import REDO, Trial


def offers(history: StudyHistory, ready: Iterable[int], methods: Sequence[Method]) -> Iterator[Candidate[Combine]]:
    """For a linear search. What this leaves is run as it is, and the gate carries a win over."""
    for trial in map(history.trials.__getitem__, ready):
        incumbent = history.incumbent_of(trial.island)
        # A parent is always older than its child.
        if incumbent and incumbent.id != trial.parent and incumbent.id < trial.id and _follows(history, trial, methods):
            yield Candidate(Combine(incumbent.id, (trial.id,), in_place=True), Priority.REBASE)


def next_redo(history: StudyHistory) -> Edit | None:
    """An idea whose code conflicted with the incumbent, for the editor to make again there."""
    for trial in map(history.trials.__getitem__, history.to_redo):
        if incumbent := history.incumbent_of(trial.island):
            return Edit(Move("improve", incumbent.id, trial.island), trial.idea, origin=REDO)
    return None


def _follows(history: StudyHistory, trial: Trial, methods: Sequence[Method]) -> bool:
    """Whether it was meant for whichever trial is the incumbent."""
    if (
        trial.parent is None
        or trial.origin.purpose == "recheck"
        or not history.was_incumbent(history.trials[trial.parent])
    ):
        return False
    if any(trial.id in excused.trials for excused in history.all(Excused)):
        return False  # it was promised its run, which a conflict would take away
    return not any(method.pins(history, trial) for method in methods)
