"""ML-Master's search: walk down the tree by UCT to a trial that has room for another child."""

from collections import Counter
from math import inf, log, sqrt
from random import Random

from surefoot.core.config import Config
from surefoot.core.job import Move
from surefoot.core.study_history import StudyHistory
from surefoot.search.repairs import Repairs
from surefoot.search.tree import Tree

_CRASH, _VALID, _NEW_BEST = -1, 1, 2


class MonteCarloSearch:
    def __init__(self, config: Config) -> None:
        self._config, self._repairs = config, Repairs(config)

    def next(self, history: StudyHistory, rng: Random) -> Move | None:
        settings, tree = self._config.search, Tree(history, self._config)
        due = {trial.id for trial in self._repairs.due(history)}
        tally = _Tally(history, tree, due)
        node: int | None = None
        while node not in due:
            choices = [child.id for child in tree.children[node] if child.id in tally.alive]
            room = settings.drafts if node is None else settings.width if node in tree.values else 0
            if tree.width(node) < room or not choices:
                return Move("draft", None) if node is None else Move("improve", node)
            node = max(choices, key=lambda child: (tally.bound(child, node, settings.exploration), rng.random()))
        return Move("repair", node)


class _Tally:
    """Visits and rewards, summed over each branch. A branch is `alive` while it holds a trial to build on or mend.

    Work under way is a visit with no reward yet, which sends parallel slots down different branches.
    """

    def __init__(self, history: StudyHistory, tree: Tree, due: set[int]) -> None:
        self.alive: set[int | None] = {*due, *tree.values}
        self._visits: Counter[int | None] = Counter(tree.under_way)
        self._rewards: Counter[int | None] = Counter(_rewards(history, tree))
        for trial in reversed(history.trials.values()):  # a child is always newer than its parent
            self._visits[trial.id] += 1
            self._visits[trial.parent] += self._visits[trial.id]
            self._rewards[trial.parent] += self._rewards[trial.id]
            if trial.id in self.alive:
                self.alive.add(trial.parent)

    def bound(self, child: int, parent: int | None, exploration: float) -> float:
        visits = self._visits[child]
        return self._rewards[child] / visits + exploration * sqrt(log(self._visits[parent]) / visits)


def _rewards(history: StudyHistory, tree: Tree) -> dict[int | None, int]:
    rewards: dict[int | None, int] = {}
    best = -inf
    for trial in history.trials.values():
        value = tree.values.get(trial.id)
        if value is None:
            rewards[trial.id] = _CRASH if trial.measured or trial.rejection else 0
        elif value > best and trial.id not in tree.over_limit:
            rewards[trial.id], best = _NEW_BEST, value
        else:
            rewards[trial.id] = _VALID
    return rewards
