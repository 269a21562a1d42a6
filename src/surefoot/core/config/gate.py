"""`[gate]` and `[limits]`: what counts as a keep."""

from typing import Literal

from surefoot.core.config.section import Section


class GateSettings(Section):
    rule: Literal["confident", "greedy"] = "confident"


class Limit(Section):
    """Bounds on another metric that a keep must respect."""

    min: float | None = None
    max: float | None = None
