"""Where a study stands."""

from dataclasses import asdict, dataclass, field
from typing import Any

from surefoot.core.gate import Outcome
from surefoot.core.run import Direction
from surefoot.core.study_event import AgentCalled, SittingBegan, Ticked
from surefoot.core.study_history import StudyHistory
from surefoot.gate.run_time import run_times
from surefoot.gate.statistics.digits import score_digits
from surefoot.study.activity import Now


@dataclass(frozen=True)
class RoleCost:
    """Tokens and dollars are None when any call's are unknown. `known_usd` is the part that is known."""

    calls: int
    seconds: float
    input_tokens: int | None
    output_tokens: int | None
    usd: float | None
    known_usd: float


@dataclass(frozen=True)
class Status:
    """`baseline` and `best` are the honest estimates, and `gain_interval` bounds the gain between them at 95%.

    `state` is running, paused, waiting, finished, stopped, interrupted or failed. `trials` includes the baseline, and
    `keeps` does not. `cost_usd` is None when the price of any call is unknown. `fixed_seed` says that the noise is
    unknown because no seed could be varied. `baseline_seconds` and `best_seconds` are how long one run of each takes.
    `digits` is how many significant digits a score is shown with.
    """

    study: str
    state: str
    branch: str | None
    metric: str
    direction: Direction
    baseline: float | None
    best: float | None
    provisional: bool
    gain_interval: tuple[float, float] | None
    noise: float | None
    digits: int
    fixed_seed: bool
    baseline_seconds: float | None
    best_seconds: float | None
    incumbent: int | None
    holdout_baseline: float | None
    holdout_best: float | None
    runs: int
    trials: int
    keeps: int
    active_seconds: float
    measuring_share: float | None
    cost_usd: float | None
    cost_by_role: dict[str, RoleCost]
    stop_reason: str | None
    now: Now
    details: dict[str, Any] = field(default_factory=dict)  # what the study's methods add

    def as_json(self) -> dict[str, Any]:
        keys = asdict(self)
        return {**keys.pop("details"), **keys}


def summarise(name: str, history: StudyHistory, outcome: Outcome, branch: str | None, now: Now) -> Status:
    holdouts = history.holdout_scores
    state, (before, after) = now.state, run_times(history)
    return Status(
        study=name,
        state=state,
        branch=branch,
        metric=history.metric,
        direction=history.direction,
        baseline=outcome.baseline,
        best=outcome.best,
        provisional=outcome.provisional,
        gain_interval=None if outcome.low is None or outcome.high is None else (outcome.low, outcome.high),
        noise=outcome.noise,
        digits=score_digits(history),
        fixed_seed=outcome.fixed_seed,
        baseline_seconds=before,
        best_seconds=after,
        incumbent=history.incumbent.id if history.incumbent else None,
        holdout_baseline=holdouts.get(history.baseline.id) if history.baseline else None,
        holdout_best=holdouts.get(history.incumbent.id) if history.incumbent else None,
        runs=history.spent,
        trials=len(history.trials),
        keeps=len(history.keeps),
        active_seconds=round(history.seconds + now.uncounted_seconds, 3),
        measuring_share=_measuring_share(history, now),
        cost_usd=None if history.unpriced_calls else history.usd,
        cost_by_role=_costs(history),
        stop_reason=history.ended.reason if history.ended else "was killed" if state == "interrupted" else None,
        now=now,
    )


def _measuring_share(history: StudyHistory, now: Now) -> float | None:
    """The share of the slots' time that runs took, with those that were lost and those under way."""
    slots, offered = 1, 0.0
    for event in history.events:
        if isinstance(event, SittingBegan):
            slots = event.slots
        elif isinstance(event, Ticked):
            offered += slots * event.seconds
    offered += slots * now.uncounted_seconds
    under_way = (job for job in now.jobs if job.kind == "measure" and job.job not in history.queued)
    taken = history.compute - sum(run.seconds for run in history.holdouts) + sum(job.seconds for job in under_way)
    return min(1.0, taken / offered) if offered and history.runs else None


def _costs(history: StudyHistory) -> dict[str, RoleCost]:
    by_role: dict[str, list[AgentCalled]] = {}
    for call in history.all(AgentCalled):
        by_role.setdefault(call.role, []).append(call)
    return {role: _cost(calls) for role, calls in by_role.items()}


def _cost(calls: list[AgentCalled]) -> RoleCost:
    def total(name: str) -> float | None:
        amounts = [getattr(call.usage, name) for call in calls]
        return None if None in amounts or any(call.usage.partial for call in calls) else sum(amounts)

    tokens_in, tokens_out = total("input_tokens"), total("output_tokens")
    return RoleCost(
        calls=len(calls),
        seconds=round(sum(call.seconds for call in calls), 3),
        input_tokens=None if tokens_in is None else int(tokens_in),
        output_tokens=None if tokens_out is None else int(tokens_out),
        usd=total("usd"),
        known_usd=sum(call.usage.usd or 0.0 for call in calls),
    )
