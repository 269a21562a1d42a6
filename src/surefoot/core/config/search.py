"""`[search]`: how the next trial is chosen."""

from typing import Literal

from pydantic import NonNegativeInt

from surefoot.core.config.section import Section


class SearchSettings(Section):
    method: Literal["linear", "greedy-tree", "mcts"] = "linear"
    seed: NonNegativeInt | None = None  # None: drawn when the study starts
    repairs: NonNegativeInt = 2
