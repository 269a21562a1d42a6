"""The journal's entries for the edits that are handed in, and what became of each."""

from dataclasses import dataclass
from typing import Literal

from surefoot.core.event import Continued, Event, Withdrawn
from surefoot.core.gate import Combine, Measure, Patch
from surefoot.core.history import History
from surefoot.core.job import Job
from surefoot.core.readings import until_next
from surefoot.core.study_event import JobLeased
from surefoot.core.study_history import StudyHistory
from surefoot.core.trial import Origin, Trial

BY_HAND, CARRIED = Origin("user", "try"), Origin("study", "carry")

LeftOut = Literal["merged", "conflicts", "protected"]


@dataclass(frozen=True)
class HandedIn(Event):
    """Patches to judge as one trial, from `first_job` on. Its place among these events is its number."""

    patches: tuple[Patch, ...]
    origin: Origin
    first_job: int


@dataclass(frozen=True)
class EditDecided(Event):
    """No more runs are made for that edit. If it has no trial, or was withdrawn, `note` says why."""

    edit: int
    note: str = ""
    withdrawn: bool = False


@dataclass(frozen=True)
class KeepsSorted(Event):
    """The last study's keeps have been handed in, but for these, each by its description."""

    left_out: tuple[tuple[str, LeftOut], ...] = ()


def kept_edits(history: StudyHistory) -> list[str]:
    """The user's own code, before it was put on the incumbent, for each edit by hand that is kept."""
    edits = [(trial_of(history, number), each) for number, each in enumerate(history.all(HandedIn))]
    return [each.patches[0].commit for trial, each in edits if each.origin == BY_HAND and trial and trial.kept]


@until_next(HandedIn, EditDecided)
def undecided(history: History) -> list[int]:
    """In the order that they are judged. Somebody waits for the user's own, so those come first."""
    decided, edits = {each.edit for each in history.all(EditDecided)}, history.all(HandedIn)
    return sorted(set(range(len(edits))) - decided, key=lambda edit: (edits[edit].origin != BY_HAND, edit))


def is_asked_for(history: History) -> bool:
    """Whether the user waits for a verdict."""
    return any(history.all(HandedIn)[edit].origin == BY_HAND for edit in undecided(history))


def unsorted(history: History) -> str | None:
    """The study whose keeps are yet to be handed in."""
    continued = history.last(Continued)
    return continued.study if continued and continued.keeps and not history.all(KeepsSorted) else None


def jobs_of(history: StudyHistory, edit: int) -> list[Job]:
    """Those that applied it to an incumbent."""
    handed = history.all(HandedIn)[edit]
    later = (each.job for each in history.all(JobLeased)[handed.first_job - 1 :])
    return [job for job in later if isinstance(job.work, Combine) and job.work.edit == edit]


def trial_of(history: StudyHistory, edit: int) -> Trial | None:
    """Its latest."""
    jobs = {job.id for job in jobs_of(history, edit)}
    return next((history.trials[trial] for trial, job in reversed(history.made_by.items()) if job in jobs), None)


def has_score(history: StudyHistory, edit: int) -> bool:
    trial = trial_of(history, edit)
    return bool(trial and measured_as(history, trial).scores)


def withdrawals(history: StudyHistory) -> list[Withdrawn]:
    """The trial of a withdrawn edit leaves the queue too."""
    if not any(history.trials[trial].handed_in for trial in history.unmeasured):
        return []
    works = [job.work for job in history.open_jobs.values()]
    made = (trial_of(history, each.edit) for each in history.all(EditDecided) if each.withdrawn)
    queued = (trial.id for trial in made if trial and trial.id in history.unmeasured)
    return [Withdrawn(trial, "the user's `try` was cut off") for trial in queued if Measure(trial) not in works]


def measured_as(history: History, trial: Trial) -> Trial:
    """A copy of code that has been measured has that trial's runs and verdict."""
    return trial if trial.same_as is None else history.trials[trial.same_as]
