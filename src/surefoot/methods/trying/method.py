"""The part in a study of the edits that are handed in."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from surefoot.core.event import Continued, Event, Tuned
from surefoot.core.gate import Gate
from surefoot.core.method import Method
from surefoot.core.study_history import StudyHistory
from surefoot.core.trial import Trial
from surefoot.methods.trying.events import is_asked_for, undecided, unsorted, withdrawals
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
        return withdrawals(history)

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
