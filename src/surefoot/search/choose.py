"""The search that a config asks for."""

from surefoot.core.config import Config
from surefoot.core.search import Search
from surefoot.search.linear import LinearSearch


def make_search(config: Config) -> Search:
    return LinearSearch()
