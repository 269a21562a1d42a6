"""Telling a passing fault from one that would waste the night.

A new trial answers for the memory or the disk that ran out only if it took clearly more than the baseline, the
incumbent and its parent. The kernel's out-of-memory killer sends the same signal as `kill -9`, so one kill is the
machine's fault, and a second kill of the same new trial is the trial's.
"""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import takewhile
from math import inf

from surefoot.core.event import Event, RunRecorded, TrialAdded, TrialRejected
from surefoot.core.failures import DISK_FILLED, KILLED, LONG, MEMORY_KILL
from surefoot.core.job import AGENT_KINDS
from surefoot.core.run import Failure, Measurement, Run
from surefoot.core.study_event import AgentCalled, Faulted, JobClosed
from surefoot.core.study_history import StudyHistory
from surefoot.core.text import one_line
from surefoot.core.trial import Trial
from surefoot.schedule.cancelling import STOPPED_BY_USER

FAILED_JOBS = 5
REJECTED_TRIALS = 10
LOST_RUNS = 4
LOST_RUNS_A_TRIAL = 2
CUT_OFF = Failure("out of time", "environment", "cut off, so that the study ends within its budget")
SEVERAL_SCORES = "several scores"
_BASELINE_FIXES = {
    "no metric": "Print the score, or correct `metric` in surefoot.toml. For an unusual line, set `metric_pattern`.",
    "timeout": "Shorten the run, or raise `timeout` in surefoot.toml.",
}
_KILLED_TWICE = "out of memory: killed twice"
_MORE = 1.25  # times what working code took. Beyond it, a trial answers for what ran out
_FAR_MORE = 2  # the same, for a kill with no sign that the machine was short of memory
_SLACK_MB = 32  # a very short run has no figure for its memory
# Failed builds cost no run, but ten in a row end the sitting, and a run of the incumbent must come before that.
_BUILDS = 2 * LONG
_LOOK_BACK = 2000


def fault(history: StudyHistory, limited: Collection[str]) -> Faulted | None:
    """A reason to end the sitting, if its latest events hold one."""
    if history.fault:
        return None
    recent = history.this_sitting(_LOOK_BACK)
    reason = _bad_baseline(history) or _unknown_limit(history, limited) or _lost_runs(history, recent)
    return Faulted(reason) if reason else _failed_jobs(history, recent) or _rejected(history, recent)


def set_aside(history: StudyHistory, trial: int) -> bool:
    """Whether the machine has lost this trial so often that it should wait for the next sitting."""
    lost = sum(run.sitting == history.sitting.number for run in history.trials[trial].runs)
    return lost >= LOST_RUNS_A_TRIAL and history.trials[trial].kind != "baseline"


def builds_in_doubt(history: StudyHistory) -> bool:
    builds = sum(each.kind == "build" for each in history.streak.in_a_row)
    return builds >= _BUILDS and bool(history.incumbent and history.incumbent.scores)


def happened_before(trial: Trial, signature: str, but_in: int | None = None) -> bool:
    """Once may be anyone; twice is the trial, if it is a new one. A run in the sitting `but_in` does not count."""
    earlier = (run.failure.signature for run in trial.runs if run.failure and run.sitting != but_in)
    return signature in earlier and _is_new(trial)


def blamed(history: StudyHistory, trial: Trial, seen: Measurement) -> Measurement:
    """A run that was lost for want of memory or disk is a crash if its new code took clearly more than working code."""
    if not (seen.failure and seen.failure.signature in (KILLED, MEMORY_KILL, DISK_FILLED)):
        return seen
    failures = history.streak.in_a_row
    if trial.scores and len(failures) >= LONG and all(each.signature.startswith("out of") for each in failures):
        return replace(seen, status="crash")  # the incumbent has failed its check, which excuses them all
    if not (_is_new(trial) and (cause := _took_too_much(history, trial, seen, seen.failure.signature))):
        return seen
    return replace(seen, status="crash", failure=Failure(cause[0], "code", cause[1], seen.failure.traceback))


def _took_too_much(history: StudyHistory, trial: Trial, seen: Measurement, signature: str) -> tuple[str, str] | None:
    again = happened_before(trial, signature)
    if signature == KILLED and again:
        return _KILLED_TWICE, "killed twice with SIGKILL, most likely for using too much memory"
    working = (history.baseline, history.incumbent, None if trial.parent is None else history.trials[trial.parent])
    scored = (run for each in working if each for run in each.runs if run.score is not None)
    runs = [part for run in scored for part in run.cases or (run,)]
    if signature != DISK_FILLED:
        took, usual = seen.peak_memory_mb or 0, max((run.peak_memory_mb or 0 for run in runs), default=inf)
        message = f"killed for using too much memory: {took:,.0f} MB, where working code takes {usual:,.0f} MB"
        more = _FAR_MORE if signature == KILLED else 1 if again else _MORE
        return ("out of memory", message) if took > usual * more + _SLACK_MB else None
    took = seen.written_mb or 0
    usual = max((run.written_mb for run in runs if run.written_mb is not None), default=inf)
    message = f"filled the disk with {took:,.0f} MB of its own files, where working code writes {usual:,.0f} MB"
    return ("out of disk space", message) if took > usual * _MORE + 1 else None


def _is_new(trial: Trial) -> bool:
    return not trial.measured and trial.origin.purpose not in ("baseline", "recheck")


def _bad_baseline(history: StudyHistory) -> str | None:
    baseline = history.baseline
    if baseline is None or baseline.scores or not (baseline.measured or baseline.rejection):
        return None
    failure = baseline.runs[-1].failure if baseline.runs else None
    if failure and failure.signature == SEVERAL_SCORES:
        return failure.message
    message, tail = (failure.message, failure.traceback[-1500:].strip()) if failure else ("", "")
    cause = baseline.rejection or (message if tail in message else f"{message}\n{tail}")
    printed = f"{history.metric} was " in message  # as NaN, say
    fix = _BASELINE_FIXES.get(failure.signature if failure and not printed else "", "Fix that and run again.")
    return f"The baseline gave no score: {cause}\n{fix} `surefoot show 0` has the end of its log."


def _unknown_limit(history: StudyHistory, limited: Collection[str]) -> str | None:
    """A limit on a value that is never printed would discard every trial."""
    run = next((run for run in history.baseline.runs if run.score is not None), None) if history.baseline else None
    names = ["seconds", "peak_memory_mb", *run.metrics] if run else limited
    if not (unknown := [name for name in limited if name not in names]):
        return None
    return (
        f"[limits] names {unknown[0]}, which the baseline did not print, so nothing could be kept. "
        f"It gave: {one_line(', '.join(names), 400)}. Correct the name and run again."
    )


def _runs(recent: list[Event]) -> Iterator[Run]:
    return (event.run for event in recent if isinstance(event, RunRecorded) and event.run.purpose != "holdout")


def _lost_runs(history: StudyHistory, recent: list[Event]) -> str | None:
    passed = (CUT_OFF.signature, STOPPED_BY_USER.signature)
    runs = (run for run in _runs(recent) if not (run.failure and run.failure.signature in passed))
    lost = list(takewhile(lambda run: run.status == "lost", runs))
    # One suspend loses a run in every slot at once.
    if len(lost) < LOST_RUNS + history.sitting.slots - 1:
        return None
    cause = lost[0].failure.message if lost[0].failure else "no cause was given"
    return f"The machine lost {len(lost)} runs in a row: {cause}\nFix that and run again to resume."


def _failed_jobs(history: StudyHistory, recent: list[Event]) -> Faulted | None:
    """Each kind of job has its own streak. schedule/outages.py answers for the calls to the study's own agents."""
    called = {event.job for event in recent if isinstance(event, AgentCalled) and event.choice}
    streaks: Counter[str] = Counter()
    ended: set[str] = set()
    notes: dict[str, str] = {}
    for event in recent:
        if isinstance(event, JobClosed) and (kind := history.jobs[event.job].work.kind) not in ended:
            if event.outcome == "done" or event.job in called:
                ended.add(kind)
            elif event.outcome == "failed":
                streaks[kind] += 1
                notes.setdefault(kind, event.note)
    # A judge's failed call only costs a vote, and a round makes many at once.
    broken = [kind for kind, count in streaks.items() if count >= FAILED_JOBS * (8 if kind == "predict" else 1)]
    if not broken:
        return None
    cause = f"{streaks[broken[0]]} {broken[0]} jobs in a row failed. The last: {notes[broken[0]]}"
    advice = "They spent no runs. Try `surefoot doctor`, then run again to resume."
    return Faulted(f"{cause}\n{advice}", "agent" if broken[0] in AGENT_KINDS else "setup", cause)


def _rejected(history: StudyHistory, recent: list[Event]) -> Faulted | None:
    if builds_in_doubt(history):
        return None
    reasons: list[str] = []
    for event in recent:
        match event:
            case RunRecorded(run) if run.purpose == "search" and history.trials[run.trial].origin.by != "tuner":
                break
            case TrialRejected(number, reason) if _by_agent(history.trials[number]):
                reasons.append(reason)
            case TrialAdded(trial) if trial.rejection and _by_agent(trial):
                reasons.append(trial.rejection)
    if len(reasons) < REJECTED_TRIALS:
        return None
    cause = f"{len(reasons)} trials in a row were rejected. The last: {reasons[0]}"
    advice = "They spent no runs. Check `edit`, `protect`, `build` and `checks`, then run again to resume."
    return Faulted(f"{cause}\n{advice}", "agent", cause)


def _by_agent(trial: Trial) -> bool:
    return not (trial.derived or trial.handed_in) and trial.origin.by != "tuner"
