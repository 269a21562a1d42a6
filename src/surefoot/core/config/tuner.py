"""`[tuner]`: which settings the tuner may change, and how far."""

from surefoot.core.config.section import Section


class TunerSettings(Section):
    pass
