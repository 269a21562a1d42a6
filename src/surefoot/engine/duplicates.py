"""Telling a trial whose code has been measured from a new one."""

from collections import Counter
from collections.abc import Collection, Iterator

from surefoot.core.event import Duplicated, Excused, IslandKept, Kept, RunRecorded
from surefoot.core.study_event import Configured
from surefoot.core.study_history import StudyHistory
from surefoot.core.trial import Trial
from surefoot.engine.faults import set_aside

_IN_A_ROW = 10
_FOR_EACH_SLOT = 3  # an agent that works ahead repeats itself until it hears the verdict
_LOOK_BACK = 5000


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


def only_repeating(history: StudyHistory) -> list[str]:
    """The islands whose agents have made nothing but copies for too long."""
    enough = _IN_A_ROW + _FOR_EACH_SLOT * (history.sitting.slots + history.sitting.ahead - 1)
    if len(history.all(Duplicated)) < enough:
        return []
    copies: Counter[str] = Counter()
    moved_on: set[str] = set()
    for event in reversed(history.events[-_LOOK_BACK:]):
        match event:
            case Duplicated(trial) if (island := history.trials[trial].island) not in moved_on:
                copies[island] += 1
            case RunRecorded(run) if run.purpose == "search":
                moved_on.add(history.trials[run.trial].island)
            case Kept(trial) | IslandKept(_, trial):
                moved_on.add(history.trials[trial].island)
            case Configured() | Excused():
                break
    return [island for island, count in copies.items() if count >= enough]


def _twins(history: StudyHistory, trial: Trial) -> Iterator[Trial]:
    """The gate's combinations and the ledger's canaries measure again on purpose, so they have none.

    Comments and layout make no difference to an edit that changes more than those. They may be the very point of
    any other edit, or of one that follows a failure.
    """
    if trial.sources or trial.kind == "baseline":
        return
    changes_logic = trial.parent is None or history.trials[trial.parent].logic not in ("", trial.logic)
    for twin in map(history.trials.__getitem__, history.by_logic.get(trial.logic, ())):
        if twin.id == trial.id or twin.rejection or twin.logic != trial.logic:
            continue
        if twin.code == trial.code or (changes_logic and (twin.scores or not twin.measured)):
            yield twin
