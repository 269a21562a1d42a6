"""Work that is offered to the scheduler."""

from dataclasses import dataclass
from enum import IntEnum, auto
from statistics import fmean
from typing import Generic, TypeVar

from surefoot.core.history import History

W = TypeVar("W", covariant=True)


class Priority(IntEnum):
    """What a piece of work is for, the most urgent first. schedule/capacity.py says when each can be afforded."""

    CHECK = auto()  # a run of the incumbent after many failures
    REBASE = auto()  # moving a waiting trial to a newer incumbent
    EXTRA_FINAL = auto()  # one final run more than were wanted, for a last run that would otherwise go unused
    NOISE = auto()  # an early repeat, to measure the noise
    DECISIVE = auto()  # a run that the first keep waits for, which matters more than a final run
    CONFIRM = auto()  # a run that a win waits for
    REPEAT = auto()  # any other repeat or combination
    FINAL = auto()
    FIRST_RUN = auto()
    NEXT_STEP = auto()  # an agent's job for an idea that has begun
    IDEA = auto()
    HOLDOUT = auto()


@dataclass(frozen=True, slots=True)
class Candidate(Generic[W]):
    """`seconds` is how long the run that it leads to is expected to take, or 0 if it adds no run."""

    work: W
    priority: Priority
    seconds: float = 0.0


def run_seconds(history: History, trial: int | None = None) -> float:
    """How long a run of a trial's code is expected to take. Code that has no score yet is taken to be typical."""
    own = [] if trial is None else [run for run in history.trials[trial].runs if run.score is not None]
    return fmean([run.seconds for run in (own or history.runs)[-10:]] or [0.0])
