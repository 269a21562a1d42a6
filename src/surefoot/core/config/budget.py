"""`[budget]`: when a study ends."""

from typing import Annotated

from pydantic import PositiveFloat, PositiveInt, Strict

from surefoot.core.config.section import Section

DEFAULT_RUNS = 100


class Budget(Section):
    """The first limit reached ends the study. `patience` counts trials since the last keep."""

    runs: Annotated[PositiveInt, Strict()] | None = None
    hours: PositiveFloat | None = None
    usd: PositiveFloat | None = None
    target: float | None = None
    patience: PositiveInt | None = None

    @property
    def run_limit(self) -> int | None:
        """A study that nothing else bounds gets a default number of runs."""
        return self.runs or (None if self.hours or self.usd else DEFAULT_RUNS)
