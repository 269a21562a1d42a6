"""The history of a study that Surefoot runs: its trials, and also its jobs, sittings and spending."""

from copy import copy
from typing import Self

from surefoot.core.event import Event, IslandRetired, Judged, RunRecorded, TrialAdded, TrialRejected, Withdrawn
from surefoot.core.history import History
from surefoot.core.job import Edit, Job
from surefoot.core.study_event import (
    AgentCalled,
    AgentsWaiting,
    Closing,
    Configured,
    Exhausted,
    Faulted,
    JobClosed,
    JobLeased,
    SittingBegan,
    SittingEnded,
    Steered,
    StudyStarted,
    Ticked,
)


class StudyHistory(History):
    def __init__(self, started: StudyStarted) -> None:
        self.started = started
        self.jobs: dict[int, Job] = {}
        self.open_jobs: dict[int, Job] = {}
        self.made_by: dict[int, int] = {}  # trial -> the job that made it
        self.unmeasured: dict[int, None] = {}  # trials that still need their first run, oldest first
        self.to_redo: list[int] = []  # withdrawn trials whose ideas go back to the editor
        self.retired: dict[str, str] = {}  # island -> why
        self.seconds = 0.0
        self.usd = 0.0
        self.unpriced_calls = 0
        self.closing: Closing | None = None
        self.exhausted: Exhausted | None = None
        self.ended: SittingEnded | None = None
        # These three, like everything in `this_sitting`, are forgotten on a resume.
        self.waiting: AgentsWaiting | None = None
        self.fault: Faulted | None = None
        self.steered = "continue"
        self._sitting_starts_at = 0
        super().__init__(started.metric, started.direction, [started])

    @property
    def sitting(self) -> SittingBegan:
        return self.last(SittingBegan) or SittingBegan(number=0, pid=0)

    def this_sitting(self, most: int) -> list[Event]:
        """The latest events since the coordinator began, newest first."""
        return self.events[max(self._sitting_starts_at, len(self.events) - most) :][::-1]

    def frozen(self) -> Self:
        """A copy that later events leave alone, for a job to read on another thread."""
        twin = copy(self)
        vars(twin).update({name: copy(value) for name, value in vars(self).items() if isinstance(value, list | dict)})
        twin._by_kind.update({kind: list(events) for kind, events in self._by_kind.items()})
        return twin

    def _fold(self, event: Event) -> None:
        match event:  # the commonest first
            case JobLeased():
                self._lease(event.job)
            case JobClosed():
                del self.open_jobs[event.job]
                if event.trial is not None:
                    self.made_by[event.trial] = event.job
            case AgentCalled():
                self.usd += event.usage.usd or 0.0
                self.unpriced_calls += event.usage.usd is None
            case Ticked():
                self.seconds += event.seconds
            case Judged() | RunRecorded() | TrialAdded() | TrialRejected() | Withdrawn():
                super()._fold(event)
                self._fold_queue(event)
            case _:
                super()._fold(event)
                self._fold_sitting(event)

    def _lease(self, job: Job) -> None:
        self.jobs[job.id] = self.open_jobs[job.id] = job
        if self.to_redo and isinstance(job.work, Edit):
            self.to_redo = [each for each in self.to_redo if self.trials[each].idea != job.work.idea]

    def _fold_queue(self, event: Event) -> None:
        match event:
            case TrialAdded() if not event.trial.rejection:
                self.unmeasured[event.trial.id] = None
            case RunRecorded() if event.run.status != "lost":
                self.unmeasured.pop(event.run.trial, None)
            case TrialRejected():
                self.unmeasured.pop(event.trial, None)
            case Withdrawn():
                self.unmeasured.pop(event.trial, None)
                self.to_redo += [event.trial] * event.redo

    def _fold_sitting(self, event: Event) -> None:
        match event:
            case SittingBegan():
                self.ended = self.waiting = self.fault = None
                self.steered = "continue"
                self._sitting_starts_at = len(self.events)
            case SittingEnded():
                self.ended = event
            case Configured():
                self.closing = self.exhausted = None
                self.retired = {}
            case IslandRetired(island, reason):
                self.retired[island] = reason
            case Exhausted():
                self.exhausted = event
            case Closing():
                self.closing = event
            case AgentsWaiting():
                self.waiting = event
            case Faulted():
                self.fault = self.fault or event
            case Steered(action):
                self.steered = action
