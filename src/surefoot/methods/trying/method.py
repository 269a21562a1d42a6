"""The part in a study of the edits that are handed in."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from surefoot.core.event import Continued, Event, Tuned, Withdrawn
from surefoot.core.gate import Gate, Measure
from surefoot.core.method import Method
from surefoot.core.study_history import StudyHistory
from surefoot.core.trial import Trial
from surefoot.methods.trying.events import EditDecided, is_asked_for, trial_of, undecided, unsorted
from surefoot.methods.trying.fates import fates
from surefoot.methods.trying.gate import TryingGate
from surefoot.work.context import Context


def methods(context: Context) -> list[Method]:
    return [Trying(context)]


class Trying(Method):
    def __init__(self, context: Context) -> None:
        self._context = context

    def begin(self, history: StudyHistory) -> Sequence[Event]:
        if not (continued := history.last(Continued)) or history.all(Tuned):
            return ()
        from surefoot.methods.trying.carrying import carried_from

        return carried_from(self._context, history, continued)

    def decide(self, history: StudyHistory) -> Sequence[Event]:
        """The trial of a withdrawn edit leaves the queue too."""
        if not any(history.trials[trial].handed_in for trial in history.unmeasured):
            return ()
        works = [job.work for job in history.open_jobs.values()]
        made = ((trial_of(history, each.edit), each.note) for each in history.all(EditDecided) if each.withdrawn)
        return [
            Withdrawn(trial.id, note)
            for trial, note in made
            if trial and trial.id in history.unmeasured and Measure(trial.id) not in works
        ]

    def around_gate(self, gate: Gate) -> Gate:
        return TryingGate(gate, self._context.config)

    def holds(self, history: StudyHistory) -> bool:
        return is_asked_for(history)

    def delays_ideas(self, history: StudyHistory) -> bool:
        return bool(undecided(history) or unsorted(history))

    def pins(self, history: StudyHistory, trial: Trial) -> bool:
        return trial.handed_in

    def details(self, history: StudyHistory) -> dict[str, Any]:
        return {"edits": [asdict(fate) for fate in fates(history)]}
