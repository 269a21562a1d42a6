"""`[strategy]`: curves in briefs, and changing course when the search stalls."""

from surefoot.core.config.section import Section


class StrategySettings(Section):
    enabled: bool = True
    curves: bool = True
