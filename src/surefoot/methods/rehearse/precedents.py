"""Earlier attempts as a judge remembers them: the change, and whether it worked."""

from typing import NamedTuple

from surefoot.core.event import Duplicated, Judged, Kept, Recalled, TrialAdded, TrialRejected
from surefoot.core.history import History
from surefoot.core.readings import until_next
from surefoot.core.trial import Trial, Verdict
from surefoot.methods.rehearse.spoilers import without_outcome

_WORKED = {Verdict.STRONG_KEEP: True, Verdict.KEEP: True, Verdict.DISCARD: False, Verdict.CRASH: False}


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


def deciding_trials(history: History) -> dict[int, Trial]:
    """For each idea's first trial, the one that speaks for it: a keep that holds it, its last repair, or itself."""
    deciding: dict[int, Trial] = {}
    holds: dict[int, tuple[int, ...]] = {}
    for trial in history.trials.values():
        # A repair of a failure that was later excused is an idea of its own.
        repairs = trial.kind == "repair" and trial.parent is not None and not history.trials[trial.parent].scores
        if trial.sources or repairs:
            earlier = trial.sources or (trial.parent,)
            holds[trial.id] = tuple(idea for each in earlier if each is not None for idea in holds.get(each, (each,)))
            speaks = trial.kept or (repairs and not trial.rejection)
            deciding |= {
                idea: trial for idea in holds[trial.id] if speaks and idea in deciding and not deciding[idea].kept
            }
        elif trial.kind != "baseline":
            deciding[trial.id] = trial
    return deciding


def outcome(trial: Trial) -> bool | None:
    """Whether it worked, by the gate's verdict. None for a copy, and while that is open, as it is on the shelf."""
    if trial.same_as is not None:
        return None
    if trial.kept or trial.rejection:
        return trial.kept
    return _WORKED.get(trial.judgement.verdict) if trial.judgement else None


def _reason(trial: Trial) -> str:
    return trial.rejection or (trial.judgement.reason if trial.judgement else "")
