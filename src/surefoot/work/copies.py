"""Spending no run on code that has been measured."""

from collections.abc import Sequence
from statistics import fmean

from surefoot.core.event import Duplicated, Event, Fingerprinted, IslandRetired
from surefoot.core.gate import Combine, Measure
from surefoot.core.method import Method
from surefoot.core.study_event import Exhausted
from surefoot.core.study_history import StudyHistory
from surefoot.core.text import one_line
from surefoot.core.trial import MAIN_ISLAND, Trial
from surefoot.schedule.duplicates import ONLY_COPIES, only_repeats, original
from surefoot.work.context import Context

# Each takes a git command, and a stored study may have thousands of trials without one.
_RECENT = 256


class Duplicates(Method):
    """It is part of every study, whatever the preset."""

    def __init__(self, context: Context) -> None:
        self._context = context

    def begin(self, history: StudyHistory) -> Sequence[Event]:
        recent = len(history.trials) - _RECENT
        return [
            Fingerprinted(trial.id, *self._context.fingerprints(trial.commit))
            for trial in history.trials.values()
            if not (trial.code or trial.rejection) and (trial.kept or trial.id >= recent)
        ]

    def decide(self, history: StudyHistory) -> Sequence[Event]:
        works = [job.work for job in history.open_jobs.values()]
        busy = {work.trial for work in works if isinstance(work, Measure)}
        busy |= {work.sources[0] for work in works if isinstance(work, Combine) and work.in_place}
        for trial in (history.trials[number] for number in history.unmeasured if number not in busy):
            if (twin := original(history, trial)) and twin.id not in busy:
                return [Duplicated(trial.id, twin.id, _reason(history, trial, twin))]
        if history.exhausted or history.fault or not isinstance(copy := history.events[-1], Duplicated):
            return ()
        island = history.trials[copy.trial].island
        if island in history.retired or not only_repeats(history, island):
            return ()
        return [Exhausted(ONLY_COPIES) if island == MAIN_ISLAND else IslandRetired(island, ONLY_COPIES)]


def _reason(history: StudyHistory, trial: Trial, twin: Trial) -> str:
    apart = "" if trial.code == twin.code else ", comments and layout aside"
    same = f"It has the same code as trial {twin.id} ({one_line(twin.idea.description, 80)}){apart}."
    if twin.scores:
        verdict = f" ({twin.verdict})" if twin.verdict and twin.kind != "baseline" else ""
        return f"{same} That gave {history.metric} {fmean(twin.scores):.6g}{verdict}. Try something else."
    failure = next((run.failure for run in reversed(twin.runs) if run.failure and run.status != "lost"), None)
    return f"{same} That gave no score: {one_line(failure.message, 160) if failure else 'it crashed'}"
