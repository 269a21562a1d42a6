"""The search that a config asks for."""

from collections.abc import Callable

from surefoot.core.config import Config
from surefoot.core.search import Search
from surefoot.search.backtracking import Backtracking
from surefoot.search.greedy_tree import GreedyTreeSearch
from surefoot.search.guidance import TuningGuidance
from surefoot.search.linear import LinearSearch
from surefoot.search.mcts import MonteCarloSearch

_SEARCHES: dict[str, Callable[[Config], Search]] = {
    "linear": LinearSearch,
    "greedy-tree": GreedyTreeSearch,
    "mcts": MonteCarloSearch,
}


def make_search(config: Config) -> Search:
    search = _SEARCHES[config.search.method](config)
    if config.search.backtrack:
        search = Backtracking(search, config)
    return TuningGuidance(search, config.budget) if config.search.tuning_guidance else search
