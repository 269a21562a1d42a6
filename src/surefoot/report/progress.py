"""What `surefoot run` prints as it goes: a line for each result, and on a terminal what is under way."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from typing import Self

from rich.console import Console
from rich.live import Live
from rich.text import Text

from surefoot.core.event import Event, Kept, RunRecorded, TrialAdded, TrialRejected
from surefoot.core.gate import Measure
from surefoot.core.job import Job
from surefoot.core.run import Run
from surefoot.core.study_event import AgentsWaiting, Closing, JobClosed, SittingBegan, Steered, Warned
from surefoot.core.study_history import StudyHistory
from surefoot.core.text import one_line
from surefoot.engine.study import Study
from surefoot.report.status import clock, end_time
from surefoot.report.trial import log_tail
from surefoot.report.words import duration, number

_DOING = {
    "propose": "proposing",
    "predict": "judging",
    "edit": "editing",
    "reflect": "reflecting",
    "combine": "combining",
}
_LIVE_JOBS = 8
# The first estimate of the end comes from the baseline alone, and the second knows the agent's pace too.
_ESTIMATE_AFTER_RUNS = (1, 6)


class Progress:
    """A study's listener. Use it as a context manager."""

    def __init__(self, study: Study, estimates: bool = True) -> None:
        self._study, self._estimates = study, estimates
        self._console = Console(highlight=False, soft_wrap=True)
        self._live: Live | None = None
        self._exits = ExitStack()
        self._began: dict[int, float] = {}
        self._runs = 0

    def __enter__(self) -> Self:
        if self._console.is_terminal:
            self._live = self._exits.enter_context(Live(console=self._console, transient=True, auto_refresh=False))
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):
            self._exits.close()

    def __call__(self, history: StudyHistory, events: Sequence[Event]) -> None:
        # A closed terminal or pipe must not end the study.
        with suppress(OSError):
            for line, style in self._lines(history, events):
                if self._live:
                    self._console.print(Text(line, style))
                else:
                    print(line, flush=True)
            if self._live:
                self._live.update(self._under_way(history), refresh=True)

    def _lines(self, history: StudyHistory, events: Sequence[Event]) -> Iterator[tuple[str, str]]:
        ran = [event.run for event in events if isinstance(event, RunRecorded)]
        count = len(history.runs) - sum(run.purpose != "holdout" for run in ran)
        for event in events:
            if isinstance(event, RunRecorded):
                count += event.run.purpose != "holdout"
                yield self._run_line(history, event.run, count), ""
            elif isinstance(event, Kept):
                yield f"Kept trial {event.trial}: {_reason(history, event.trial)}", "bold green"
            elif line := self._other_line(history, event):
                yield one_line(line, 600), "yellow" if isinstance(event, Warned | AgentsWaiting) else "dim"
        before, self._runs = self._runs, self._runs + len(ran)
        due = self._estimates and any(before < at <= self._runs for at in _ESTIMATE_AFTER_RUNS)
        if due and not history.fault and not history.ended and (estimate := end_time(self._study)):
            yield estimate, "dim"

    def _run_line(self, history: StudyHistory, run: Run, count: int) -> str:
        trial, limit = history.trials[run.trial], self._study.config.budget.run_limit
        place = "holdout" if run.purpose == "holdout" else f"{count}/{limit}" if limit else str(count)
        score = f"{history.metric} {number(run.score)}" if run.score is not None else run.status
        label = run.purpose if run.purpose in ("repeat", "final") else "" if run.purpose == "holdout" else trial.verdict
        cause = f" ({one_line(run.failure.message, 120)})" if run.failure else ""
        label = "" if trial.kind == "baseline" and run.purpose == "search" else label or ""
        return f"{place:>7}  trial {trial.id:<3} {score:<20} {label:<11} {one_line(trial.idea.description, 100)}{cause}"

    def _other_line(self, history: StudyHistory, event: Event) -> str | None:
        match event:
            case SittingBegan(credentials=credentials):
                agents = "; ".join(f"{agent} ({payer})" for agent, payer in credentials.items())
                verb = "Resuming" if history.runs else "Starting"
                return f"{verb} study {self._study.name}" + (f" with {agents}." if agents else ".")
            case TrialAdded(trial) if trial.rejection and not trial.sources:
                return f"Rejected trial {trial.id}, {one_line(trial.idea.description, 80)}: {trial.rejection}"
            case TrialRejected(trial_id, reason):
                return f"Rejected trial {trial_id}: {reason}"
            case JobClosed(job, "failed", note):
                return f"Job {job} ({history.jobs[job].work.kind}) failed, and spent no run: {note}"
            case AgentsWaiting(until, reason):
                return f"The agent waits until {clock(until)}: {reason}"
            case Closing(reason):
                return f"No more ideas: the study {reason}."
            case Steered(action):
                return "Going on." if action == "continue" else f"Asked to {action}: finishing what is under way."
            case Warned(message):
                return message
        return None

    def _under_way(self, history: StudyHistory) -> Text:
        now = time.monotonic()
        self._began = {job: self._began.get(job, now) for job in history.open_jobs}
        jobs = list(history.open_jobs.values())[:_LIVE_JOBS]
        lines = [f"{duration(now - self._began[job.id]):>7}  {self._doing(job)}" for job in jobs]
        lines += filter(None, [end_time(self._study) if self._estimates else None])
        return Text("\n".join(one_line(line, self._console.width - 1) for line in lines), "dim")

    def _doing(self, job: Job) -> str:
        if not isinstance(job.work, Measure):
            return _DOING[job.work.kind]
        latest = log_tail(self._study.context.layout.log(job.id)).rpartition("\n")[2]
        return f"running trial {job.work.trial}: {latest}"


def _reason(history: StudyHistory, trial: int) -> str:
    judged = history.trials[trial].judgement
    return one_line(judged.reason, 300) if judged else ""
