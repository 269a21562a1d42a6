"""A tree search's memory: how a move's parent and its other children did, and why any of them crashed."""

from dataclasses import dataclass

from surefoot.briefs.views import TrialLine, trial_line
from surefoot.core.history import History

_SIBLINGS = 8


@dataclass(frozen=True)
class FamilyView:
    parent: TrialLine | None
    siblings: tuple[TrialLine, ...]


def family_view(history: History, parent: int | None) -> FamilyView:
    siblings = [trial for trial in history.trials.values() if trial.parent == parent][-_SIBLINGS:]
    return FamilyView(None if parent is None else trial_line(history.trials[parent]), tuple(map(trial_line, siblings)))
