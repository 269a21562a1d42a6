"""`[search]`: how the next trial is chosen."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt, model_validator

from surefoot.core.config.section import Section


class SearchSettings(Section):
    method: Literal["linear", "greedy-tree", "mcts"] = "linear"
    seed: NonNegativeInt | None = None  # None: drawn when the study starts
    repairs: NonNegativeInt = 2  # attempts in a row to mend one crash
    tuning_guidance: bool = False

    drafts: PositiveInt = 5  # a tree's roots, the baseline among them
    backtrack: bool = False
    repair_chance: Annotated[float, Field(ge=0, le=1)] = 0.5  # greedy-tree
    width: PositiveInt = 3  # mcts: the children that a trial gets before the search goes deeper
    exploration: NonNegativeFloat = 1.414  # mcts

    @model_validator(mode="after")
    def _has_branches(self) -> Self:
        if self.backtrack and self.method == "linear":
            raise ValueError('`backtrack` needs a tree; set method to "greedy-tree" or "mcts", or remove it')
        return self
