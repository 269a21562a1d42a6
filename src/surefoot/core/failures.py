"""A study's failed trials, the streak of them since the task last worked, and the rates that stand beside its score."""

import re
from collections.abc import Collection, Mapping
from dataclasses import astuple, dataclass, replace
from operator import add
from typing import Any, Literal, Self

from surefoot.core.event import Event, Withdrawn
from surefoot.core.history import History
from surefoot.core.run import Run
from surefoot.core.trial import Trial
from surefoot.registry import hooks

# Failures of degree. Two with one signature need not share a cause, and a smaller dose of the same change may work.
LIMIT = re.compile(
    r"timeout$|too slow$|diverged$|no metric$|out of (?:memory|disk)|.* (?:timed out|gave no finite metric)$"
)
# What an executor says of a run that may have used up the machine. Earlier runs show whether it did.
KILLED, MEMORY_KILL, DISK_FILLED = "killed: SIGKILL", "killed for memory", "disk filled"
TOO_SLOW = "too slow"  # a new idea's run was ended, as it could no longer be kept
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


@dataclass(frozen=True)
class BranchPruned(Event):
    """By a method's `rule`, a trial was `refused` its run, or it ran and its branch `ended`. Neither is repaired."""

    rule: int
    trial: int
    how: Literal["refused", "ended"]


@dataclass(frozen=True, slots=True)
class Rates:
    """Each trial after the baseline counts once. `ran` includes those whose change was rejected in place of a run.

    A repeat is a bug whose signature an earlier trial had, whether it crashed, was a copy or was refused.
    """

    ran: int = 0
    valid: int = 0
    bugs: int = 0
    repeats: int = 0

    def __add__(self, other: "Rates") -> "Rates":
        return Rates(*map(add, astuple(self), astuple(other)))

    @property
    def valid_run_rate(self) -> float | None:
        return self.valid / self.ran if self.ran else None

    @property
    def repeated_bug_rate(self) -> float:
        return self.repeats / self.bugs if self.bugs else 0.0


def rates(history: History, island: str | None = None) -> Rates:
    """Of the whole study, or of one island, whose bug is a repeat wherever it was first seen."""
    refused = {trial: bug for read in hooks("events", "refused_bugs") for trial, bug in read(history).items()}
    tried = _tried(history)
    bugs = {trial.id: bug for trial in tried if (bug := refused.get(trial.id) or _new_bug(history, trial))}
    firsts = set({bug: trial for trial, bug in reversed(bugs.items())}.values())
    own = [trial for trial in tried if island in (None, trial.island)]
    buggy = {trial.id for trial in own} & bugs.keys()
    return Rates(len(own), sum(bool(t.scores or t.stopped) for t in own), len(buggy), len(buggy - firsts))


def _tried(history: History) -> list[Trial]:
    """The baseline is given, and a removal or a change that conflicts with a keep is the harness's doing. A copy of
    code that works is neither a run nor a failure.
    """
    withdrawn = {event.trial for event in history.all(Withdrawn)}
    made = (trial for trial in history.trials.values() if trial.kind not in ("baseline", "removal"))
    made = (t for t in made if t.same_as is None or not ((twin := history.trials[t.same_as]).scores or twin.stopped))
    return [t for t in made if t.measured or (t.rejection and not t.derived and t.id not in withdrawn)]


def _new_bug(history: History, trial: Trial) -> str | None:
    """A canary repeats a bug on purpose, and a failed repair still has the one that it was given."""
    signature = signature_of(trial if trial.same_as is None else history.trials[trial.same_as])
    if signature is None or trial.origin.purpose == "recheck" or LIMIT.match(signature):
        return None
    return None if signature in map(signature_of, failed_line(history, trial)[1:]) else signature


def signature_of(trial: Trial) -> str | None:
    run = first_failure(trial)
    return run.failure.signature if run and run.failure else None


def first_failure(trial: Trial) -> Run | None:
    """The run that says why a trial has no score. A fault of the machine says nothing, and a stop is no failure."""
    failed = (run for run in trial.runs if run.status not in ("lost", "stopped"))
    return None if trial.scores else next(failed, None)


def failed_line(history: History, trial: Trial) -> list[Trial]:
    """A trial and the unbroken line of trials with no score that it grew from, nearest first."""
    line = [trial]
    while (parent := line[-1].parent) is not None and not history.trials[parent].scores:
        line.append(history.trials[parent])
    return line


def still_standing(events: Mapping[type[Event], list[Any]], trials: Collection[int]) -> dict[type[Event], list[Any]]:
    """Of the methods' events that hold something against a trial, those that owe nothing to these excused ones."""
    return {kind: left for keep in hooks("events", "still_standing") for kind, left in keep(events, trials).items()}
