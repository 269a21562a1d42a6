"""How much of a study's budget is left, and when to stop starting ideas."""

from math import ceil, floor
from statistics import fmean

from surefoot.core.candidate import run_seconds
from surefoot.core.config.budget import Budget
from surefoot.core.gate import Gate
from surefoot.core.study_event import AgentCalled, Closing
from surefoot.core.study_history import StudyHistory
from surefoot.core.text import counted
from surefoot.core.trial import Trial, Verdict

# Closing runs are planned at this multiple of a typical run's time, so that they fit inside `hours`.
_TIME_MARGIN = 1.25
_PRICED_CALLS = 100


def runs_left(history: StudyHistory, budget: Budget, reserve: int) -> int | None:
    """The runs that the tightest budget allows beyond those recorded."""
    used = len(history.runs)
    limits = [budget.run_limit, history.closing.runs if history.closing else None]
    left = [limit - used for limit in limits if limit is not None]
    if budget.hours and history.seconds >= budget.hours * 3600:
        return 0
    if budget.hours and history.runs and not history.closing:
        left.append(_runs_in_time(history, budget.hours * 3600 - history.seconds, reserve))
    return max(0, min(left)) if left else None


def within_limits(history: StudyHistory, budget: Budget, under_way: int) -> bool:
    """Whether `runs` and `hours` themselves allow another run, whatever was planned for closing the study."""
    in_time = not budget.hours or history.seconds < budget.hours * 3600
    return in_time and (budget.run_limit is None or len(history.runs) + under_way < budget.run_limit)


def closing(history: StudyHistory, budget: Budget, gate: Gate, pending: int, preparing: int) -> Closing | None:
    """The decision to close the study, once a budget other than `runs` calls for it."""
    if history.closing or not history.runs:
        return None
    reserve = gate.reserve(history, pending + preparing)
    promised = len(history.runs) + pending + preparing
    if budget.hours:
        fit = _runs_in_time(history, budget.hours * 3600 - history.seconds, reserve)
        if fit <= reserve:
            runs = promised + reserve if history.sitting.slots > 1 else max(promised, len(history.runs) + fit)
            return Closing(_hours_used(budget.hours), runs)
    reason = _reached(history, budget, gate, preparing)
    return Closing(reason, promised + reserve) if reason else None


def why_finished(history: StudyHistory, budget: Budget) -> str:
    """What follows "it" in a study's closing sentence."""
    made, limit, closed = len(history.runs), budget.run_limit, history.closing
    if limit is not None and made > limit:
        return f"has made {counted(made, 'run')}, which is over its budget of {limit}"
    if made == limit and not (closed and closed.runs <= made):
        return f"used its budget of {counted(made, 'run')}"
    if closed:
        return closed.reason
    if budget.hours and history.seconds >= budget.hours * 3600:
        return _hours_used(budget.hours)
    return f"had nothing more to run after {counted(made, 'run')}"


def _hours_used(hours: float) -> str:
    return "used its hour" if hours == 1 else f"used its {hours:g} hours"


def spent_usd(history: StudyHistory) -> float:
    """A call that was cut off before its price was known counts as an average one."""
    if not history.unpriced_calls:
        return history.usd
    prices = [call.usage.usd for call in history.all(AgentCalled) if call.usage.usd]
    return history.usd + history.unpriced_calls * fmean(prices or [0.0])


def pays_for_a_call(history: StudyHistory, budget: Budget, under_way: int = 0) -> bool:
    """Whether `usd` covers one more call beside those under way, each at the usual price of the dearest role."""
    if not budget.usd:
        return True
    prices: dict[str, list[float]] = {}
    for call in history.all(AgentCalled)[-_PRICED_CALLS:]:
        if call.usage.usd:
            prices.setdefault(call.role, []).append(call.usage.usd)
    return spent_usd(history) + (under_way + 1) * max(map(fmean, prices.values()), default=0.0) <= budget.usd


def pays_for_another(history: StudyHistory, budget: Budget, preparing: int) -> bool:
    """Whether `usd` covers an idea beside those being made. Until one has been made, there is no telling."""
    if not budget.usd or not preparing:
        return True
    each = _usd_an_idea(history)
    return each is not None and spent_usd(history) + (preparing + 1) * each <= budget.usd


def seconds_left(history: StudyHistory, budget: Budget) -> float | None:
    """An estimate from the pace so far, or None before there is one."""
    estimates = [budget.hours * 3600 - history.seconds] if budget.hours else []
    limit = history.closing.runs if history.closing else budget.run_limit
    if limit and history.runs:
        estimates.append((limit - len(history.runs)) * _pace(history))
    return max(0.0, min(estimates)) if estimates else None


def _reached(history: StudyHistory, budget: Budget, gate: Gate, preparing: int) -> str | None:
    if history.exhausted:
        return f"ran out of ideas: {history.exhausted.reason.rstrip('.')}"
    if budget.usd and not (
        pays_for_a_call(history, budget)
        and spent_usd(history) + (preparing + 1) * (_usd_an_idea(history) or 0.0) <= budget.usd
    ):
        return f"used its budget of ${budget.usd:g}"
    if budget.target is not None:
        best = gate.outcome(history).best
        if best is not None and history.sign * (best - budget.target) >= 0:
            return f"reached its target of {budget.target:g}"
    if budget.patience and _missed_in_a_row(history, budget.patience):
        return f"went {counted(budget.patience, 'trial')} without a keep"
    return None


def _is_idea(trial: Trial) -> bool:
    return trial.origin.purpose in ("idea", "redo")


def _usd_an_idea(history: StudyHistory) -> float | None:
    ideas = sum(map(_is_idea, history.trials.values()))
    return spent_usd(history) / ideas if ideas else None


def _missed_in_a_row(history: StudyHistory, enough: int) -> bool:
    """A trial that may yet be kept breaks the row. Some retests never come, so only one a slot is waited for."""
    misses, excuses, last_keep = 0, history.sitting.slots, max(history.keeps, default=-1)
    for trial in reversed(history.trials.values()):
        if trial.id <= last_keep or misses >= enough:
            break
        if not _is_idea(trial):
            continue
        if trial.id in history.unmeasured:
            misses = 0
        elif trial.measured and excuses and trial.verdict in (None, Verdict.RETEST):
            misses, excuses = 0, excuses - 1
        else:
            misses += trial.measured
    return misses >= enough


def _pace(history: StudyHistory) -> float:
    """Seconds of active time for each run, the agent's time included."""
    slots = history.sitting.slots
    # The first runs were made with slots still empty, so they say little of the pace to come.
    measured = history.seconds / len(history.runs) if len(history.runs) >= slots else 0.0
    return max(measured, run_seconds(history) / slots, 1e-3)


def _runs_in_time(history: StudyHistory, seconds: float, reserve: int) -> int:
    if history.sitting.slots > 1:
        return _runs_in_rounds(history, seconds, reserve)
    closing_run = _TIME_MARGIN * min(run_seconds(history) + 0.25, _pace(history))
    spare = seconds - reserve * closing_run
    return reserve + floor(spare / _pace(history)) if spare >= 0 else max(0, floor(seconds / closing_run))


def _runs_in_rounds(history: StudyHistory, seconds: float, reserve: int) -> int:
    """However many slots there are, the last idea takes a whole run's time, and the closing runs wait for it."""
    slots, ahead = history.sitting.slots, history.sitting.ahead
    last_ideas = (slots + ahead) * _pace(history)
    rounds = ceil(reserve / slots) + (reserve > 0)  # one is for the shelf, which the final runs wait for too
    spare = seconds - last_ideas - rounds * _TIME_MARGIN * (run_seconds(history) + 0.25)
    return reserve + (slots + ahead + floor(spare / _pace(history)) if spare > 0 else 0)
