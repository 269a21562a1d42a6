"""`[rehearse]`: proposing several ideas, and running the one predicted to do best."""

from surefoot.core.config.section import Section


class RehearseSettings(Section):
    enabled: bool = True
