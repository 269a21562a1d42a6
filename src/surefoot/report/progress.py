"""What `surefoot run` prints as it goes: a line for each result, and on a terminal what is under way."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from time import time
from typing import TYPE_CHECKING, Self

import click

from surefoot.core.event import (
    CaseRecorded,
    Duplicated,
    Event,
    Excused,
    Kept,
    RunRecorded,
    TakenBack,
    TrialAdded,
    TrialRejected,
)
from surefoot.core.run import Run
from surefoot.core.study_event import (
    AgentsWaiting,
    Closing,
    JobClosed,
    Noted,
    RunCancelled,
    SittingBegan,
    Steered,
    Warned,
)
from surefoot.core.study_history import StudyHistory
from surefoot.core.text import counted, one_line
from surefoot.core.trial import Trial, Verdict
from surefoot.gate.statistics.digits import score_digits
from surefoot.registry import hooks
from surefoot.report.live.now import end_line
from surefoot.report.words import clock, number
from surefoot.study.activity import expected_end
from surefoot.study.study import Study

if TYPE_CHECKING:
    from surefoot.report.terminal import Terminal

# The first estimate of the end comes from the baseline alone, and the second knows the agent's pace too.
_ESTIMATE_AFTER_RUNS = (1, 6)


class Progress:
    """A study's listener. Use it as a context manager."""

    def __init__(self, study: Study, estimates: bool = True) -> None:
        self._study, self._estimates = study, estimates
        self._terminal: Terminal | None = None
        self._runs = 0
        self._count: int | None = None
        self._shown: set[tuple[int, str]] = set()  # a case is recorded when it ends, and again with its set
        self._retests: set[int] = set()  # the trials that were last shown as RETEST

    def __enter__(self) -> Self:
        if sys.stdout.isatty():
            from surefoot.report.terminal import Terminal

            self._terminal = Terminal(self._study.context.layout)
        return self

    def __exit__(self, *_: object) -> None:
        if self._terminal:
            with suppress(OSError):
                self._terminal.close()

    def __call__(self, history: StudyHistory, events: Sequence[Event]) -> None:
        # A closed terminal or pipe must not end the study.
        with suppress(OSError):
            for line, style in self._lines(history, events):
                if self._terminal:
                    self._terminal.say(line, style)
                else:
                    click.echo(line)
            if self._terminal:
                self._terminal.show(history, self._estimate(history))

    def _estimate(self, history: StudyHistory) -> str:
        return end_line(expected_end(history, self._study.config.budget, time())) if self._estimates else ""

    def _lines(self, history: StudyHistory, events: Sequence[Event]) -> Iterator[tuple[str, str]]:
        ran = [event.run for event in events if isinstance(event, RunRecorded)]
        waits = [event.reason for event in events if isinstance(event, AgentsWaiting)]
        if self._count is None:
            self._count = history.spent - sum(len(run.made) for run in ran if run.purpose != "holdout")
        for event in events:
            if isinstance(event, RunRecorded | CaseRecorded):
                for run in event.run.made:
                    if (run.id, run.case) not in self._shown:
                        self._shown.add((run.id, run.case))
                        self._count += run.purpose != "holdout"
                        yield self._run_line(history, run, self._count, isinstance(event, RunRecorded)), ""
                if line := _skipped(history, event.run):
                    yield line, "dim"
            elif isinstance(event, Kept):
                yield f"Kept trial {event.trial}: {_reason(history, event.trial)}", "bold green"
            elif isinstance(event, TakenBack):
                yield f"Took back trial {event.trial}: {event.reason}", "bold yellow"
            elif isinstance(event, JobClosed) and event.note and any(event.note in reason for reason in waits):
                continue  # the line about the wait has said why
            elif line := self._other_line(history, event):
                yield one_line(line, 600), "yellow" if isinstance(event, Warned | AgentsWaiting) else "dim"
            else:
                told = (line for lines in hooks("report", "progress") for line in lines(history, event))
                yield from ((one_line(line, 600), "") for line in told)
        yield from ((line, "") for line in self._settled(history))
        before, self._runs = self._runs, self._runs + len(ran)
        due = any(before < at <= self._runs for at in _ESTIMATE_AFTER_RUNS)
        if due and (estimate := self._estimate(history)):
            yield estimate, "dim"

    def _run_line(self, history: StudyHistory, run: Run, count: int, judged: bool) -> str:
        trial, limit = history.trials[run.trial], self._study.config.budget.run_limit
        place = "holdout" if run.purpose == "holdout" else f"{count}/{limit}" if count <= (limit or 0) else str(count)
        score = f"{history.metric} {number(run.score, score_digits(history))}" if run.score is not None else run.status
        cause = f" ({one_line(run.failure.message, 120)})" if run.failure else ""
        cause = f" ({run.why_stopped})" if run.status == "stopped" else cause
        verdict = self._verdict(history, trial) if judged and trial.kind != "baseline" else ""
        verdict = "" if run.status == "timeout" else verdict  # the machine may yet prove to be at fault
        label = {"search": verdict, "holdout": ""}.get(run.purpose, run.purpose)
        if label == Verdict.RETEST:
            self._retests.add(trial.id)
        case = f"{run.case:<{max(map(len, history.started.cases))}}  " if run.case else ""
        idea = one_line(_idea(history, trial), 100)
        return f"{place:>7}  trial {trial.id:<3} {case}{score:<20} {label:<11} {idea}{cause}"

    def _verdict(self, history: StudyHistory, trial: Trial) -> str:
        """As the user should read it. A removal's own DISCARD would read as if the change were to go."""
        if trial.removes:
            return "ablation"
        again = any(runs_again(history, trial, self._study.config) for runs_again in hooks("report", "runs_again"))
        return Verdict.RETEST if again else trial.verdict or ""

    def _settled(self, history: StudyHistory) -> Iterator[str]:
        for trial in map(history.trials.__getitem__, sorted(self._retests)):
            if (verdict := self._verdict(history, trial)) not in ("", Verdict.RETEST):
                self._retests.remove(trial.id)
                if not trial.kept:
                    yield f"Trial {trial.id} is now {verdict}: {_reason(history, trial.id)}"

    def _other_line(self, history: StudyHistory, event: Event) -> str | None:
        match event:
            case SittingBegan(credentials=credentials):
                agents = "; ".join(f"{agent} ({payer})" for agent, payer in credentials.items())
                verb = "Resuming" if history.runs else "Starting"
                return f"{verb} study {self._study.name}" + (f" with {agents}." if agents else ".")
            case TrialAdded(trial) if trial.rejection and not trial.derived:
                return f"Rejected trial {trial.id}, {one_line(trial.idea.description, 80)}: {trial.rejection}"
            case TrialRejected(trial_id, reason):
                return f"Rejected trial {trial_id}: {reason}"
            case Duplicated(trial_id, _, reason):
                return f"Trial {trial_id} spends no run. {reason}"
            case Excused(trials=trials) if trials:
                return (
                    f"Not at fault, and to be run again: trial{'s' * (len(trials) > 1)} {', '.join(map(str, trials))}."
                )
            case JobClosed(job, "failed", note):
                return f"Job {job} ({history.jobs[job].work.kind}) failed, and spent no run: {note}"
            case AgentsWaiting(until, reason):
                return f"The agent waits until {clock(until)}: {reason}"
            case Closing(reason):
                return f"No more ideas: the study {reason}."
            case Steered(action):
                return "Going on." if action == "continue" else f"Asked to {action}: finishing what is under way."
            case RunCancelled(run):
                return f"Asked to stop run {run}."
            case Noted(text):
                return f"Your note: {text}"
            case Warned(message):
                return message
        return None


def _idea(history: StudyHistory, trial: Trial) -> str:
    left_out = "; ".join(history.trials[each].idea.description for each in trial.removes)
    return f"Without: {left_out}" if left_out else trial.idea.description


def _skipped(history: StudyHistory, run: Run) -> str | None:
    if not (run.cases and run.why_stopped and (left := len(history.started.cases) - len(run.cases))):
        return None
    return f"Skipped {counted(left, 'case')} of trial {run.trial}: {run.why_stopped}."


def _reason(history: StudyHistory, trial: int) -> str:
    judged = history.trials[trial].judgement
    return one_line(str(judged.reason), 300) if judged else ""
