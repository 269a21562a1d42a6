"""The order in which every view lists trials, flags, rules and categories."""

from collections.abc import Iterable
from statistics import fmean

from surefoot.core.history import History
from surefoot.core.trial import Trial
from surefoot.methods.ledger.events import Rule
from surefoot.methods.ledger.ledger import Ledger, ranked
from surefoot.methods.strategy.review import Review
from surefoot.methods.strategy.yields import Yield


def mean_score(trial: Trial | None) -> float | None:
    return fmean(scores) if trial and (scores := trial.scores) else None


def best_first(history: History) -> list[Trial]:
    """The trials with a score, led by the incumbent."""
    sign, incumbent = history.sign, history.incumbent
    scored = [
        (t is not incumbent, -sign * s, t.id) for t in history.trials.values() if (s := mean_score(t)) is not None
    ]
    return [history.trials[trial] for _, _, trial in sorted(scored)]


def kept_first(history: History, flagged: Iterable[int]) -> list[Trial]:
    """A flag on a keep matters most, and then the latest."""
    return sorted((history.trials[trial] for trial in flagged), key=lambda trial: (trial.kept, trial.id), reverse=True)


def active_first(ledger: Ledger) -> list[Rule]:
    return [*ranked(ledger, ledger.active), *(rule for rule in ledger.rules.values() if not rule.active)]


def richest_first(review: Review) -> list[Yield]:
    """The categories that were tried, by their gain for each run."""
    return sorted((group for group in review.yields if group.tried), key=lambda group: -(group.gain_per_run or 0))
