"""The strategy section of `status`, which ends with the next step."""

from surefoot.core.strategy import Step
from surefoot.core.text import one_line
from surefoot.core.trial import MAIN_ISLAND
from surefoot.engine.methods.strategy import review_of
from surefoot.engine.study import Study
from surefoot.engine.summary import Status
from surefoot.memory.review import Review
from surefoot.memory.strategy import Strategy, in_force, strategies, trials_under
from surefoot.report.words import table

_SHOWN = 5


def section(study: Study, status: Status) -> list[str]:
    history = study.history
    if status.state == "failed":
        return ["Next step: fix the fault that ended the study, then go on with `surefoot run`."]
    if not history.runs or (history.baseline and not history.baseline.scores):
        return ["Next step: measure the baseline." if history.baseline else "Next step: make a first draft."]
    review = review_of(history, study.config)
    step, *others = next_steps(review)
    lines = strategy_lines(review) + [other.why for other in others if other in review.diagnoses]
    return [*lines, f"Next step: {step.do} {step.why}".strip()]


def next_steps(review: Review) -> list[Step]:
    """The strategy in force comes first."""
    current = in_force(review.history, MAIN_ISLAND)
    if current is None:
        return review.steps()
    return [current.step, *(step for step in review.steps() if step.name != current.step.name)]


def strategy_lines(review: Review) -> list[str]:
    rows = [
        [each.number, each.written.author, _outcome(each, review), one_line(each.step.do, 70)]
        for each in strategies(review.history, MAIN_ISLAND)[-_SHOWN:]
    ]
    return ["Latest strategies", *table(["", "by", "outcome", "to try"], rows)] if rows else []


def _outcome(strategy: Strategy, review: Review) -> str:
    if strategy.end:
        return f"{strategy.end.outcome}: {strategy.end.note}"
    return f"open: {trials_under(strategy, review)} of {strategy.written.trials} trials"
