"""`surefoot steer`: explore or exploit, the evidence by category, and ranked next steps."""

from collections.abc import Sequence
from dataclasses import dataclass
from textwrap import fill
from typing import Any

from surefoot.core.text import counted, printable
from surefoot.core.trial import Verdict
from surefoot.methods.strategy.events import Mode, Step
from surefoot.methods.strategy.review import Review, richest_first
from surefoot.methods.strategy.yields import Yield
from surefoot.report.ranking import mean_score
from surefoot.report.words import better, number, paragraphs, span, table


@dataclass(frozen=True)
class Steering:
    """`asked` is the mode that the user chose, if any. `extra` lines go between the evidence and the steps."""

    source: str
    review: Review
    steps: Sequence[Step]
    asked: Mode | None = None
    extra: Sequence[str] = ()
    notes: Sequence[str] = ()

    @property
    def mode(self) -> Mode:
        return self.asked or self.review.mode

    @property
    def reason(self) -> str:
        review = self.review
        differs = f"as asked, though the evidence says {review.mode}: " if self.mode != review.mode else ""
        return differs + review.reason


def steering_text(steering: Steering) -> str:
    review = steering.review
    noise = "unknown, so every keep counts" if review.noise is None else f"{review.noise:.2g} a run"
    head = [
        f"{steering.source}: {counted(len(review.tried), 'idea')} on {review.history.metric} "
        f"({better(review.history.direction)}). Noise: {noise}.",
        f"{steering.mode.capitalize()}: {steering.reason}.",
    ]
    steps = [line for rank, step in enumerate(steering.steps, 1) for line in _step_lines(rank, step)]
    parts = [head, _evidence(review), steering.extra, ["Next steps", *steps], [f"Note: {n}" for n in steering.notes]]
    return paragraphs(parts)


def steering_lines(steering: Steering) -> str:
    return printable("\n".join(_headline(rank, step) for rank, step in enumerate(steering.steps, 1)))


def steering_json(steering: Steering) -> dict[str, Any]:
    review, history = steering.review, steering.review.history
    return {
        "strategy": steering.mode,
        "reason": steering.reason,
        "metric": history.metric,
        "direction": history.direction,
        "baseline": mean_score(history.baseline),
        "best": mean_score(history.incumbent),
        "noise": review.noise,
        "category_stats": {group.category: _stats(group) for group in review.yields},
        "diagnoses": [{"name": s.name, "finding": s.why, "remedy": s.do, "trials": s.cites} for s in review.diagnoses],
        "suggestions": [_suggestion(rank, step) for rank, step in enumerate(steering.steps, 1)],
        "notes": steering.notes,
    }


def _evidence(review: Review) -> list[str]:
    rows = [
        [
            group.category,
            len(group.tried),
            _crashes(group),
            len(group.wins),
            len(group.dry),
            number(group.gain_per_run, 2),
            span(group.low, group.high, 2),
        ]
        for group in richest_first(review)
    ]
    header = ["category", "trials", "crashes", "real gains", "trials since", "gain a run", "90% interval"]
    untried = [group.category for group in review.yields if not group.tried and group.category != "other"]
    return [*table(header, rows), *([f"  Not tried: {', '.join(untried)}."] if untried else [])] if rows else []


def _headline(rank: int, step: Step) -> str:
    return f"{rank}. [{step.mode.upper()}] {step.do}"


def _step_lines(rank: int, step: Step) -> list[str]:
    indent = " " * len(f"{rank}. ")
    return [
        fill(_headline(rank, step), 110, subsequent_indent=indent),
        *([fill(step.why, 110, initial_indent=indent, subsequent_indent=indent)] if step.why else []),
    ]


def _suggestion(rank: int, step: Step) -> dict[str, Any]:
    return {
        "rank": rank,
        "kind": step.mode.upper(),
        "title": step.do,
        "category": step.categories[0] if step.categories else "other",
        "reasoning": step.why,
        "stop": step.stop,
        "trials": step.cites,
    }


def _stats(group: Yield) -> dict[str, Any]:
    total, keeps, crashes = len(group.tried), sum(each.kept for each in group.tried), _crashes(group)
    return {
        "total": total,
        "keeps": keeps,
        "discards": total - keeps - crashes,
        "crashes": crashes,
        "success_rate_pct": round(100 * keeps / total, 1) if total else 0.0,
        "real_gains": len(group.wins),
        "runs": group.runs,
        "gain_per_run": group.gain_per_run,
        "interval": None if group.high is None else [group.low, group.high],
    }


def _crashes(group: Yield) -> int:
    return sum(each.trial.verdict is Verdict.CRASH and not each.kept for each in group.tried)
