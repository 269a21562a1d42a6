"""A comparison and a stream, as a person reads them."""

from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path

from surefoot.core.text import one_line
from surefoot.engine.giving_up import gave_up
from surefoot.engine.study import Study
from surefoot.evidence.paired import FEWEST_SEEDS, Gain
from surefoot.report.words import counted, dollars, duration, number, rate_cells, table
from surefoot.streams.comparison import MEASURES, ArmResult, Comparison


def comparison_text(comparison: Comparison) -> str:
    lines = [*findings(comparison), "", _basis(comparison)]
    for budget in dict.fromkeys(arm.budget for arm in comparison.arms):
        arms = [arm for arm in comparison.arms if arm.budget == budget]
        lines += ["", f"Gains over {comparison.control}{_at(budget)}", *_gains(arms)]
        lines += ["", f"Each arm{_at(budget)}", *_arms(comparison, arms)]
    return "\n".join([*lines, *(["", *early] if (early := early_endings(comparison)) else [])])


def early_endings(comparison: Comparison) -> list[str]:
    """For each arm whose agent's failures ended a study, how often and the latest cause."""
    lines = []
    for arm in dict.fromkeys(arm.arm for arm in comparison.arms):
        if ended := [study for study in comparison.studies if study.cell.arm == arm and study.gave_up]:
            others = f" So did {counted(len(ended) - 1, 'other')} of that arm." if ended[1:] else ""
            lines.append(f"{ended[-1].cell.study} {ended[-1].gave_up}.{others}")
    return lines


def findings(comparison: Comparison) -> list[str]:
    """What the comparison shows, in a sentence for each arm and budget."""
    if comparison.seeds < FEWEST_SEEDS:
        return [f"Cannot tell from {counted(comparison.seeds, 'seed')}. It takes at least {FEWEST_SEEDS}."]
    return [_finding(arm, comparison.control) for arm in comparison.arms if arm.gains]


def stream_text(studies: Sequence[Study], cards: Path | None) -> str:
    header = ["task", "metric", "baseline", "best", "holdout", "valid runs", "repeated bugs", "runs", "cost", "result"]
    lines = ["The stream is finished.", *table(header, list(map(_task, studies)))]
    lines += [f"Study {study.name} {why}." for study in studies if (why := gave_up(study.history))]
    return "\n".join([*lines, f"Its cards are in {cards}"] if cards else lines)


def _task(study: Study) -> list[object]:
    status, layout = study.status(), study.context.layout
    scores = map(number, (status.baseline, status.best, status.holdout_best))
    result = (status.branch or layout.patch) if status.keeps else "no keep"
    return [
        one_line(layout.project.name),
        one_line(status.metric),
        *scores,
        *rate_cells(status.details["valid_run_rate"], status.details["repeated_bug_rate"]),
        status.runs,
        dollars(status.cost_usd),
        result,
    ]


def _finding(arm: ArmResult, control: str) -> str:
    found = {
        way: ", ".join(MEASURES[key] for key, gain in arm.gains.items() if gain.finding == way)
        for way in ("better", "worse")
    }
    parts = [f"{way} in {measures}" for way, measures in found.items() if measures]
    return f"{arm.arm} against {control}{_at(arm.budget)}: {'; '.join(parts) or 'cannot tell them apart'}."


def _basis(comparison: Comparison) -> str:
    left_out = ", the first not scored" if len(comparison.scored_tasks) < len(comparison.tasks) else ""
    return (
        f"{counted(comparison.seeds, 'seed')}, {counted(len(comparison.tasks), 'task')}{left_out}. "
        "Rewards are on the hidden test: 0 is trivial and 1 the reference.\n"
        "All the intervals hold together 95% of the time."
    )


def _at(budget: int | None) -> str:
    return f" at {budget} runs" if budget else ""


def _gains(arms: Sequence[ArmResult]) -> list[str]:
    rows = [[arm.arm, MEASURES[key], *_gain(gain)] for arm in arms for key, gain in arm.gains.items()]
    return table(["arm", "in", "gain", "interval", ""], rows)


def _gain(gain: Gain) -> list[str]:
    interval = "" if gain.low is None or gain.high is None else f"{gain.low:+.3f} to {gain.high:+.3f}"
    return [f"{gain.mean:+.3f}", interval, gain.finding]


def _arms(comparison: Comparison, arms: Sequence[ArmResult]) -> list[str]:
    labels = [
        *MEASURES.values(),
        *("spread of the final over seeds", "valid runs", "repeated bugs"),
        *("studies with no valid result", "studies that gave up"),
        *(f"studies that reach {comparison.target:g}", "that reach the control's final", "median runs to reach it"),
        *("runs in all", "time", "agent calls", "cost"),
    ]
    return table(["", *(arm.arm for arm in arms)], list(zip(labels, *map(_column, arms), strict=True)))


def _column(arm: ArmResult) -> list[object]:
    return [
        *(f"{mean:.3f}" for mean in astuple(arm.means)),
        "unknown" if arm.spread is None else f"{arm.spread:.3f}",
        *rate_cells(arm.valid_rate, arm.repeated_bug_rate),
        *(f"{arm.without_result} of {arm.studies}", f"{arm.gave_up} of {arm.studies}"),
        *(f"{arm.reached_target:.0%}", f"{arm.reached_control:.0%}", arm.runs_to_control or "not reached"),
        *(arm.cost.runs, duration(arm.cost.seconds), arm.cost.calls, dollars(arm.cost.usd)),
    ]
