"""Yield by category, the strategies and the next step, on the page of a study or of a log."""

from surefoot.core.history import History
from surefoot.core.study_history import StudyHistory
from surefoot.core.text import one_line
from surefoot.core.trial import MAIN_ISLAND
from surefoot.methods.strategy.events import StrategySet
from surefoot.methods.strategy.method import review_of
from surefoot.methods.strategy.report import next_steps, tuners_step
from surefoot.methods.strategy.review import Review, richest_first
from surefoot.methods.strategy.settings import StrategySettings
from surefoot.methods.strategy.strategy import Strategy, strategies
from surefoot.report.page.model import Cell, Role, Section, Table, estimates
from surefoot.report.words import number
from surefoot.study.study import Study

_ROWS = 15
_OUTCOMES: dict[str, Role] = {"worked": "kept", "failed": "discarded"}


def sections(study: Study) -> list[Section | None]:
    return [_yields(review_of(study.history, study.config, most=None)), _strategies(study.history)]


def next_step(study: Study) -> list[str]:
    """What to do, and then why."""
    if tuning := tuners_step(study):
        return [tuning]
    step = next_steps(review_of(study.history, study.config))[0]
    return [step.do, step.why]


def log_sections(history: History, noise: float | None) -> list[Section | None]:
    return [_yields(_log_review(history, noise))]


def log_next_step(history: History, noise: float | None) -> list[str]:
    step = _log_review(history, noise).steps()[0]
    return [step.do, step.why]


def _log_review(history: History, noise: float | None) -> Review:
    return Review(history, StrategySettings().patience, noise, most=None)


def _yields(review: Review) -> Section | None:
    groups = richest_first(review)
    if len(groups) < 2:
        return None
    rows = [[Cell(g.category, "word"), len(g.tried), g.runs, len(g.wins), number(g.gain_per_run, 2)] for g in groups]
    chart = estimates([(g.category, g.gain_per_run or 0.0, g.low, g.high) for g in groups], "real gain a run")
    gained = any(group.wins for group in groups)
    lead = "The real gain for each run spent, with its 90% interval." if gained else "No category has gained yet."
    table = Table(["Category", "Ideas", "Runs", "Real gains", "Gain a run"], rows)
    return Section("yields", "Yield by category", lead, chart if gained else None, [table], half=True)


def _strategies(history: StudyHistory) -> Section | None:
    written = history.all(StrategySet)
    islands = dict.fromkeys(event.island for event in written)
    found = sorted((each for name in islands for each in strategies(history, name)), key=lambda s: s.written.first)
    rows = [_strategy(each) for each in found[-_ROWS:]]
    notes = [f"These are the latest {len(rows)} of {len(written):,}."] if len(rows) < len(written) else []
    table = Table(["From trial", "What to try, and why", "Outcome"], rows)
    lead = "A new one is set when the search stalls."
    return Section("strategies", "Strategies", lead, tables=[table], notes=notes) if rows else None


def _strategy(strategy: Strategy) -> list[object]:
    island = "" if strategy.written.island == MAIN_ISLAND else f"{strategy.written.island}: "
    outcome = strategy.end.outcome if strategy.end else "in force"
    words = one_line(f"{island}{strategy.step.do} {strategy.step.why}", 400)
    return [strategy.written.first, Cell(words, "prose"), Cell(outcome, "badge", role=_OUTCOMES.get(outcome, "open"))]
