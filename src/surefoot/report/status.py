"""`surefoot status`, as text."""

from collections.abc import Callable, Iterable
from datetime import datetime
from statistics import fmean
from time import time

from surefoot.core.study_event import Warned
from surefoot.core.text import one_line, printable
from surefoot.core.trial import Trial
from surefoot.engine.budget import seconds_left
from surefoot.engine.study import Study
from surefoot.engine.summary import Status
from surefoot.evidence.flags import suspicious
from surefoot.evidence.limits import mean_value
from surefoot.evidence.pareto import pareto_front
from surefoot.report import ledger, rehearse, result, strategy
from surefoot.report.words import counted, dollars, duration, number, table

_RANKED = 8
_FLAGGED = 3
_DIFF_LINES = 16

Section = Callable[[Study, Status], list[str]]


def status_text(study: Study, against: str | None = None) -> str:
    status = study.status()
    sections: list[Section] = [
        headline,
        _ranking,
        lambda study, _: _front(study, against),
        _flags,
        rehearse.section,
        ledger.section,
        _cost,
        _warnings,
        result.taking_it,
        strategy.section,
    ]
    return paragraphs(section(study, status) for section in sections)


def closing_text(study: Study) -> str:
    status = study.status()
    parts = [headline(study, status), result.keeps(study.history), _flags(study, status), _cost(study, status)]
    more = "`surefoot report` writes all of this and more as one page."
    return paragraphs([*parts, [more, *result.taking_it(study, status)]])


def paragraphs(parts: Iterable[list[str]]) -> str:
    return printable("\n\n".join("\n".join(lines) for lines in parts if lines))


def headline(study: Study, status: Status) -> list[str]:
    counts = [counted(status.runs, "run"), counted(status.trials, "trial"), counted(status.keeps, "keep")]
    return [
        _state(study, status),
        f"{', '.join(counts)} in {duration(status.active_seconds)}.",
        *result.scores(status),
        *ledger.rates(status),
    ]


def end_time(study: Study) -> str | None:
    left = seconds_left(study.history, study.config.budget)
    return None if left is None else f"Expected to end at {clock(time() + left)}, in {duration(left)}."


def clock(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment):{'%H:%M' if abs(moment - time()) < 20 * 3600 else '%a %d %b %H:%M'}}"


def _state(study: Study, status: Status) -> str:
    waiting, name = study.history.waiting, f"Study {status.study}"
    if status.state == "running" and waiting and waiting.until > time():
        return f"{name} is running. Its agent waits until {clock(waiting.until)}: {waiting.reason}"
    if status.state == "running":
        return f"{name} is running. {end_time(study) or ''}".strip()
    if status.state == "failed":
        return f"{name} failed. {status.stop_reason}"
    if status.state == "paused":
        return f"{name} is paused. Go on with `surefoot pause --off`."
    if status.state == "finished":
        return f"{name} finished: it {status.stop_reason}."
    if status.state == "waiting" and any(job.expires for job in study.history.jobs.values()):
        return f"{name} is waiting for your own agent. Go on with `surefoot ask`."
    return f"{name} {status.stop_reason or 'has not run yet'}. Go on with `surefoot run`."


def _ranking(study: Study, status: Status) -> list[str]:
    history = study.history
    scored = [trial for trial in history.trials.values() if trial.scores]
    scored.sort(key=lambda trial: (trial.id != status.incumbent, -history.sign * fmean(trial.scores)))
    header = ["trial", status.metric, "runs", "verdict", "helps", "gain, 95%", "idea"]
    rows = [_ranked(trial, trial.id == status.incumbent) for trial in scored[:_RANKED]]
    return ["Best results (* is the incumbent)", *table(header, rows)] if rows else []


def _ranked(trial: Trial, incumbent: bool) -> list[object]:
    judged = trial.judgement
    helps = f"{judged.probability:.0%}" if judged and judged.probability is not None else ""
    interval = f"{number(judged.low, 2)} to {number(judged.high, 2)}" if judged and judged.low is not None else ""
    return [
        f"{trial.id}{'*' if incumbent else ''}",
        number(fmean(trial.scores)),
        len(trial.scores),
        trial.verdict or "",
        helps,
        interval,
        one_line(trial.idea.description, 60),
    ]


def _front(study: Study, against: str | None) -> list[str]:
    history, lines = study.history, []
    for name in [against] if against else study.config.limits:
        rows = [
            [
                trial.id,
                number(fmean(trial.scores)),
                number(mean_value(trial, name), 4),
                one_line(trial.idea.description, 60),
            ]
            for trial in pareto_front(history, name)[:_RANKED]
        ]
        if rows:
            lines += [f"Pareto front against {name}", *table(["trial", history.metric, name, "idea"], rows)]
        elif history.incumbent and history.incumbent.scores:
            seen = ", ".join(dict.fromkeys(["seconds", "peak_memory_mb", *history.incumbent.runs[-1].metrics]))
            lines.append(f"No run has a value for {name}. There are: {one_line(seen, 400)}")
    return lines


def _flags(study: Study, status: Status) -> list[str]:
    history, lines = study.history, []
    # One that was kept matters most.
    flagged = sorted(
        suspicious(history).items(), key=lambda flag: (history.trials[flag[0]].kept, flag[0]), reverse=True
    )
    for trial_id, reason in flagged[:_FLAGGED]:
        trial = history.trials[trial_id]
        diff = [line for line in study.diff(trial_id).splitlines() if line.startswith(("+", "-"))]
        lines.append(f"Check trial {trial_id} ({'kept' if trial.kept else 'not kept'}): {reason}.")
        lines += [f"    {line[:160]}" for line in diff[:_DIFF_LINES]]
        lines += [f"    ... see `surefoot show {trial_id}`"] if diff[_DIFF_LINES:] else []
    if others := flagged[_FLAGGED:]:
        lines.append(f"Also flagged: {one_line(', '.join(str(trial) for trial, _ in others))}.")
    return lines


def _cost(study: Study, status: Status) -> list[str]:
    history = study.history
    lines = [f"{agent}: {payer}" for agent, payer in history.sitting.credentials.items() if agent != "tuner"]
    if lines or status.cost_usd != 0:
        rows = [
            [
                role,
                cost.calls,
                _tokens(cost.input_tokens),
                _tokens(cost.output_tokens),
                duration(cost.seconds),
                _usd(cost.usd, cost.known_usd),
            ]
            for role, cost in status.cost_by_role.items()
        ]
        lines = [f"Agent cost: {_usd(status.cost_usd, history.usd)}", *lines]
        lines += table(["role", "calls", "tokens in", "tokens out", "time", "cost"], rows) if rows else []
    if status.measuring_share is not None:
        lines.append(f"Measuring took {status.measuring_share:.0%} of the time.")
    return lines


def _tokens(count: int | None) -> str:
    return "unknown" if count is None else f"{count:,}"


def _usd(total: float | None, known: float) -> str:
    return f"unknown, at least {dollars(known)}" if total is None and known else dollars(total)


def _warnings(study: Study, status: Status) -> list[str]:
    lines = [warning.message for warning in study.history.all(Warned)[-5:]]
    if changed := study.context.store.changed_since_snapshot():
        names = ", ".join(changed[:10]) + (f" and {len(changed) - 10} more" if changed[10:] else "")
        lines.append(f"Changed since the study began: {names}. It keeps its snapshot; `surefoot run --new` takes them.")
    return lines
