"""Telling a trial whose code has been measured from a new one."""

from collections.abc import Collection, Iterator

from surefoot.core.event import Duplicated, Excused, IslandKept, Kept, RunRecorded
from surefoot.core.study_event import Configured
from surefoot.core.study_history import StudyHistory
from surefoot.core.trial import Trial
from surefoot.schedule.faults import set_aside

ONLY_COPIES = "the agent keeps repeating code that was already measured"
_IN_A_ROW = 10
_FOR_EACH_SLOT = 3  # an agent that works ahead repeats itself until it hears the verdict


def original(history: StudyHistory, trial: Trial) -> Trial | None:
    """The trial that already shows how this code does. A failure says nothing of a later sitting, after a repair."""
    sitting = history.sitting.number
    for twin in _twins(history, trial):
        if twin.scores or any(run.status != "lost" and run.sitting == sitting for run in twin.runs):
            return twin
    return None


def awaits_twin(history: StudyHistory, trial: Trial, running: Collection[int]) -> bool:
    """Whether the same code is running or is ahead in the queue. Waiting holds a slot, and so spares agent calls."""
    return any(
        twin.id in running or (twin.id < trial.id and twin.id in history.unmeasured and not set_aside(history, twin.id))
        for twin in _twins(history, trial)
    )


def only_repeats(history: StudyHistory, island: str) -> bool:
    """Whether the island's agent has made nothing but copies for too long."""
    left = _IN_A_ROW + _FOR_EACH_SLOT * (history.sitting.slots + history.sitting.ahead - 1)
    for event in reversed(history.events):
        match event:
            case Duplicated(trial) if history.trials[trial].island == island:
                if not (left := left - 1):
                    return True
            case RunRecorded(run) if run.purpose == "search" and history.trials[run.trial].island == island:
                break
            case Kept(trial) | IslandKept(_, trial) if history.trials[trial].island == island:
                break
            case Configured() | Excused():
                break
    return False


def ended_on_copies(history: StudyHistory) -> bool:
    reasons = [*history.retired.values(), *([history.exhausted.reason] if history.exhausted else [])]
    return history.ended is not None and history.ended.state == "finished" and ONLY_COPIES in reasons


def _twins(history: StudyHistory, trial: Trial) -> Iterator[Trial]:
    """The gate's combinations and the ledger's canaries measure again on purpose, so they have none.

    Comments and layout make no difference to an edit that changes more than those. They may be the very point of
    any other edit, or of one that follows a failure.
    """
    if trial.derived or trial.kind == "baseline":
        return
    changes_logic = trial.parent is None or history.trials[trial.parent].logic not in ("", trial.logic)
    for twin in map(history.trials.__getitem__, history.by_logic.get(trial.logic, ())):
        if twin.id == trial.id or twin.rejection or twin.logic != trial.logic:
            continue
        if twin.code == trial.code or (changes_logic and (twin.scores or not twin.measured)):
            yield twin
