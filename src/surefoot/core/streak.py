"""The failures since the task last worked, which may not be the fault of the trials that had them."""

from dataclasses import dataclass, replace
from typing import Literal, Self

from surefoot.core.run import Run

LONG = 4  # failures in a row


@dataclass(frozen=True, slots=True)
class Setback:
    """A `run` with no score, a failed `build` or check, a `copy` of such a trial, or a trial that the ledger `refused`.

    It came when the study had leased `jobs` jobs. A `cause` is in words, and alike failures share a `signature`.
    """

    kind: Literal["run", "build", "copy", "refused"]
    trial: int
    jobs: int
    sitting: int
    cause: str
    signature: str
    run: Run | None = None


@dataclass(frozen=True, slots=True)
class Streak:
    """A score shows that the task worked when its run began, so failures since that moment are still `suspects`.

    The first `broken_off` of them came before that run ended. `false_alarms` counts long streaks that a score ended.
    `excused_at` is the number of jobs when failures were last excused, until a later job has a score.
    """

    suspects: tuple[Setback, ...] = ()
    broken_off: int = 0
    false_alarms: int = 0
    excused_at: int | None = None

    @property
    def in_a_row(self) -> list[Setback]:
        return [each for each in self.suspects[self.broken_off :] if each.kind != "refused"]

    @property
    def doubts_checks(self) -> bool:
        """Whether code that has passed the task's checks should face them again."""
        return self.excused_at is not None or any(each.kind == "build" for each in self.suspects)

    def after_score(self, job: int) -> "Streak":
        if not self.suspects and self.excused_at is None:
            return self
        suspects = tuple(each for each in self.suspects if each.jobs >= job)
        excused_at = self.excused_at if self.excused_at is not None and job <= self.excused_at else None
        return Streak(suspects, len(suspects), self.false_alarms + (len(self.in_a_row) >= LONG), excused_at)

    def after_failure(self, setback: Setback) -> Self:
        return replace(self, suspects=(*self.suspects, setback))

    def after_refusal(self, trial: int) -> Self:
        """The ledger refuses a trial by rejecting it, which at first looks like a failed build."""
        marked = (replace(each, kind="refused") if each.trial == trial else each for each in self.suspects)
        return replace(self, suspects=tuple(marked))

    def after_excuse(self, jobs: int) -> "Streak":
        return Streak(false_alarms=self.false_alarms, excused_at=jobs)
