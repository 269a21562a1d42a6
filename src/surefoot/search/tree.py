"""A study's trials as a tree. None stands for its top, whose children are the baseline and the drafts."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import zip_longest
from statistics import fmean
from typing import Self

from surefoot.core.config import Config
from surefoot.core.event import Rebased
from surefoot.core.study_history import StudyHistory
from surefoot.core.trial import Trial, Verdict
from surefoot.gate.limits import beyond_limits
from surefoot.search.repairs import open_moves


class Tree:
    """`values` holds each working trial's mean score, signed so that higher is better.

    `update` reads only the trials that have changed, so one thread alone may use it.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        self._clear(None, 0)

    def _clear(self, history: StudyHistory | None, rebased: int) -> None:
        self.children: dict[int | None, list[int]] = defaultdict(list)
        self.values: dict[int, float] = {}
        self.over_limit: set[int] = set()
        self._read: list[Trial] = []
        self._history, self._rebased = history, rebased
        self.under_way: Counter[int | None] = Counter()

    def update(self, history: StudyHistory) -> Self:
        rebased = len(history.all(Rebased))  # each gave a trial another parent
        if history is not self._history or rebased != self._rebased:
            self._clear(history, rebased)
        trials = list(history.trials.values())
        for trial in trials[len(self._read) :]:
            self.children[trial.parent].append(trial.id)
        for trial in [trial for trial, read in zip_longest(trials, self._read) if trial is not read]:
            self._weigh(trial, history)
        self._read, self.under_way = trials, Counter(move.parent for move in open_moves(history))
        return self

    def width(self, parent: int | None) -> int:
        """Its children, counting those that are still being written."""
        return len(self.children[parent]) + self.under_way[parent]

    def best(self, among: Iterable[int]) -> int | None:
        """The top score, which a trial over a limit has only if every one is. The newest wins a tie."""
        working = [(self.values[trial], trial) for trial in among if trial in self.values]
        allowed = [each for each in working if each[1] not in self.over_limit]
        return max(allowed or working)[1] if working else None

    def branch(self, top: int) -> list[int]:
        """A trial and all that descend from it."""
        found = [top]
        for trial in found:
            found.extend(self.children[trial])
        return found

    def _weigh(self, trial: Trial, history: StudyHistory) -> None:
        self.values.pop(trial.id, None)
        self.over_limit.discard(trial.id)
        if trial.scores and trial.verdict is not Verdict.CRASH:
            self.values[trial.id] = history.sign * fmean(trial.scores)
            if beyond_limits(trial, history, self._config):
                self.over_limit.add(trial.id)
