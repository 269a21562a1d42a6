"""Finishing a study whose agent keeps failing, where stopping would hold up other studies."""

from collections.abc import Callable

from surefoot.core.errors import SurefootError
from surefoot.core.study_event import Closing, Faulted
from surefoot.core.study_history import StudyHistory
from surefoot.core.text import one_line
from surefoot.study.study import Study

# The search, the gate's closing runs, and the holdout alone if an agent failed again during those.
_SITTINGS = 3


def run_or_give_up(study: Study, run: Callable[[], object]) -> None:
    """After a fault of the agent, the study gets no more ideas and finishes with what it has. Other faults raise."""
    for sittings_left in reversed(range(_SITTINGS)):
        # The fault may be from before a kill, which must not earn the agent more tries.
        if fault := _agents_fault(study.history):
            study.record(_closing(study, fault))
        try:
            run()
            return
        except SurefootError:
            new = _agents_fault(study.history)
            if new is None or new is fault or not sittings_left:
                raise


def gave_up(history: StudyHistory) -> str | None:
    """Why, if it did."""
    return history.closing.reason if history.closing and history.closing.gave_up else None


def _agents_fault(history: StudyHistory) -> Faulted | None:
    return history.fault if history.fault and history.fault.blame == "agent" else None


def _closing(study: Study, fault: Faulted) -> Closing:
    history = study.history
    waiting = len(history.unmeasured)
    spare = 0 if gave_up(history) else waiting + study.scheduler.gate.reserve(history, waiting)
    earlier = history.closing.runs if history.closing else None
    limits = (len(history.runs) + spare, study.config.budget.run_limit, earlier)
    cause = one_line(fault.cause or fault.reason, 300).rstrip(".")
    return Closing(f"gave up: {cause}", min(limit for limit in limits if limit is not None), gave_up=True)
