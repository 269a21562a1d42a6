"""What the strategist sees and answers, and what the proposer sees of curves and strategy."""

from dataclasses import dataclass, field

from surefoot.briefs.views import TrialLine, trial_line, user_notes
from surefoot.core.agent import Category, Hint
from surefoot.core.history import History
from surefoot.core.readings import recent_trials
from surefoot.core.text import one_line
from surefoot.core.trial import Trial
from surefoot.methods.strategy.diagnoses import summary_of
from surefoot.methods.strategy.events import Step
from surefoot.methods.strategy.review import WINDOW, Review
from surefoot.methods.strategy.strategy import Strategy, in_force, strategies, trials_under
from surefoot.methods.strategy.yields import Yield

CURVES = 10
FEWEST_TRIALS, MOST_TRIALS = 3, 12
_EARLIER = 6
_KEEPS = 10


@dataclass(frozen=True)
class CurveLine:
    trial: TrialLine
    verdict: str
    curve: str


@dataclass(frozen=True)
class CurvesView:
    """`parent` is there if it is too old to be among the `recent`."""

    parent: CurveLine | None
    recent: tuple[CurveLine, ...]


@dataclass(frozen=True)
class StrategyView:
    """`diagnoses` leaves out the one that the strategy already acts on."""

    strategy: Strategy | None
    trials_left: int
    diagnoses: tuple[Step, ...]
    streak: tuple[TrialLine, ...]
    yields: tuple[Yield, ...]


@dataclass(frozen=True)
class StrategistView:
    misses: int
    keeps: tuple[TrialLine, ...]
    recent: tuple[CurveLine, ...]
    yields: tuple[Yield, ...]
    diagnoses: tuple[Step, ...]
    options: tuple[Step, ...]
    earlier: tuple[Strategy, ...]
    notes: tuple[str, ...]
    may_go_back: bool
    trials: tuple[int, int] = (FEWEST_TRIALS, MOST_TRIALS)


@dataclass(frozen=True)
class StrategyReply:
    """A strategy for the next few trials."""

    why: str
    stop: str
    do: str
    trials: int
    categories: list[Category] = field(default_factory=list)
    leans: list[Hint] = field(default_factory=list)
    back_to: int | None = None


def curves_view(history: History, island: str, parent: int | None) -> CurvesView:
    recent = [line for line in _recent(history, island) if line.curve]
    older = parent is not None and all(line.trial.id != parent for line in recent)
    line = _curve_line(history, history.trials[parent]) if older and parent is not None else None
    return CurvesView(line if line and line.curve else None, tuple(recent))


def strategy_view(review: Review, island: str) -> StrategyView:
    strategy = in_force(review.history, island)
    return StrategyView(
        strategy=strategy,
        trials_left=strategy.written.trials - trials_under(strategy, review) if strategy else 0,
        diagnoses=tuple(step for step in review.diagnoses if not strategy or step.name != strategy.step.name),
        streak=tuple(trial_line(each.trial) for each in review.streak),
        yields=_telling(review) if strategy else (),
    )


def strategist_view(review: Review, island: str, may_go_back: bool) -> StrategistView:
    history = review.history
    kept = [
        *([history.baseline] if history.baseline else []),
        *map(history.trials.__getitem__, history.keeps[-_KEEPS:]),
    ]
    options = [step for step in review.strategies()[len(review.diagnoses) :] if may_go_back or step.back_to is None]
    return StrategistView(
        misses=len(review.misses),
        keeps=tuple(map(trial_line, kept)),
        recent=tuple(_recent(history, island)),
        yields=_telling(review),
        diagnoses=tuple(review.diagnoses),
        options=tuple(options),
        earlier=tuple(strategies(history, island)[-_EARLIER:]),
        notes=user_notes(history),
        may_go_back=may_go_back,
    )


def step_of(reply: StrategyReply, history: History, may_go_back: bool) -> Step:
    """Raises ValueError if the reply cannot be followed."""
    if not one_line(reply.do):
        raise ValueError("the strategy does not say what to try")
    target = history.trials.get(reply.back_to) if may_go_back and reply.back_to is not None else None
    if may_go_back and reply.back_to is not None and not (target and target.scores):
        raise ValueError(f"the strategy goes back to trial {reply.back_to}, which has no score")
    return Step(
        name="model",
        do=one_line(reply.do, 800),
        why=one_line(reply.why, 600),
        stop=one_line(reply.stop, 400),
        categories=tuple(dict.fromkeys(reply.categories)),
        leans=tuple(dict.fromkeys(reply.leans)),
        back_to=target.id if target and target is not history.incumbent else None,
    )


def _recent(history: History, island: str) -> list[CurveLine]:
    measured = [trial for trial in recent_trials(history, WINDOW, island) if trial.runs and trial.measured]
    return [_curve_line(history, trial) for trial in measured[-CURVES:]]


def _curve_line(history: History, trial: Trial) -> CurveLine:
    summary = summary_of(history, trial)
    return CurveLine(
        trial_line(trial), trial.verdict or "not judged yet", one_line(summary.text, 400) if summary else ""
    )


def _telling(review: Review) -> tuple[Yield, ...]:
    """The categories that were tried, unless there is nothing to compare."""
    tried = tuple(group for group in review.yields if group.tried)
    return tried if any(group.category != "other" for group in tried) else ()
