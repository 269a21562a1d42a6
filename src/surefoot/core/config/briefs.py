"""`[briefs]`: what agents are told."""

from surefoot.core.config.section import Section, Text


class BriefSettings(Section):
    folder: Text | None = None  # templates here replace the built-in ones of the same name
