"""`[search]`: how the next trial is chosen."""

from pydantic import NonNegativeInt

from surefoot.core.config.section import Section


class SearchSettings(Section):
    seed: NonNegativeInt | None = None  # None: drawn when the study starts
    repairs: NonNegativeInt = 2
