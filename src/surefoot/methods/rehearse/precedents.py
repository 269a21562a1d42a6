"""Earlier attempts as a judge remembers them: the change, and whether it worked."""

from typing import NamedTuple

from surefoot.core.event import Duplicated, Judged, Kept, Recalled, TrialAdded, TrialRejected
from surefoot.core.history import History
from surefoot.core.readings import deciding_trials, outcome, until_next
from surefoot.core.trial import Trial
from surefoot.methods.rehearse.spoilers import without_outcome


class Precedent(NamedTuple):
    """`number` is a trial's id, or negative for an attempt from elsewhere. `reason` says why it did not work."""

    number: int
    description: str
    worked: bool
    reason: str = ""


@until_next(Recalled, TrialAdded, TrialRejected, Duplicated, Judged, Kept)
def precedents(history: History) -> list[Precedent]:
    """Recalled attempts, then the study's own ideas whose outcome is known, oldest first."""
    attempts = (attempt for event in history.all(Recalled) for attempt in event.attempts)
    recalled = [
        Precedent(-number, change, attempt.outcome == "worked", "It crashed." * (attempt.outcome == "crashed"))
        for number, attempt in enumerate(attempts, 1)
        if (change := without_outcome(attempt.description, attempt.score))
    ]
    return recalled + [
        Precedent(idea, history.trials[idea].idea.description, worked, "" if worked else _reason(last))
        for idea, last in deciding_trials(history).items()
        if (worked := outcome(last)) is not None
    ]


def _reason(trial: Trial) -> str:
    return trial.rejection or (str(trial.judgement.reason) if trial.judgement else "")
