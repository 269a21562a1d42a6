"""Ending a new idea's run once it has taken too long to be kept."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from surefoot.core.failures import TOO_SLOW
from surefoot.core.gate import Measure
from surefoot.core.history import History
from surefoot.core.method import Method, Watcher
from surefoot.core.run import Failure, Measurement, Point
from surefoot.core.study_history import StudyHistory
from surefoot.gate.run_time import SHORT_RUN, TimeLimit


def may_end_early(history: History, work: Measure) -> bool:
    """Only an idea's first run. Every other run is made for its score."""
    trial = history.trials[work.trial]
    is_idea = not (trial.derived or trial.handed_in or trial.kind == "baseline")
    return work.purpose == "search" and is_idea and not trial.measured


class Overtime(Method):
    def __init__(self, limit: TimeLimit) -> None:
        self._limit = limit

    def watch(self, history: StudyHistory, work: Measure) -> Watcher | None:
        cutoff = self._limit.cutoff(history) if may_end_early(history, work) else None
        return None if cutoff is None else _Timer(cutoff)


@dataclass(frozen=True)
class _Timer:
    """It counts as a timeout, so the incumbent is run next, and the trial is excused if that is slow too."""

    limit: float

    def ends(self, seconds: float | None, curves: Mapping[str, Sequence[Point]]) -> bool:
        return seconds is not None and seconds > self.limit + SHORT_RUN

    def recorded(self, seen: Measurement, *, ended: bool) -> Measurement:
        message = f"The run was ended, since a keep may take only {self.limit:,.1f} s (`[gate] slowdown`)."
        return replace(seen, status="timeout", failure=Failure(TOO_SLOW, "code", message)) if ended else seen
