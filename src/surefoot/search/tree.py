"""A study's trials as a tree. None stands for its top, whose children are the baseline and the drafts."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from math import fsum

from surefoot.core.config import Config
from surefoot.core.study_history import StudyHistory
from surefoot.core.trial import Trial, Verdict
from surefoot.evidence.limits import breaches
from surefoot.search.repairs import open_moves


class Tree:
    """`values` holds each working trial's mean score, signed so that higher is better."""

    def __init__(self, history: StudyHistory, config: Config) -> None:
        self.children: dict[int | None, list[Trial]] = defaultdict(list)
        self.values: dict[int, float] = {}
        self.under_way = Counter(move.parent for move in open_moves(history))
        for trial in history.trials.values():
            self.children[trial.parent].append(trial)
            scores = trial.scores
            if scores and trial.verdict is not Verdict.CRASH:
                self.values[trial.id] = history.sign * fsum(scores) / len(scores)
        self.over_limit = {trial for trial in self.values if breaches(history.trials[trial], config.limits)}

    def width(self, parent: int | None) -> int:
        """Its children, counting those that are still being written."""
        return len(self.children[parent]) + self.under_way[parent]

    def best(self, among: Iterable[int]) -> int | None:
        """The top score, which a trial over a limit has only if every one is. The newest wins a tie."""
        working = (trial for trial in among if trial in self.values)
        return max(working, key=lambda trial: (trial not in self.over_limit, self.values[trial], trial), default=None)

    def branch(self, top: int) -> list[int]:
        """A trial and all that descend from it."""
        found = [top]
        for trial in found:
            found.extend(child.id for child in self.children[trial])
        return found
