"""`[cards]`: insights that pass from task to task. They are off by default."""

from pydantic import Field

from surefoot.core.config.section import MethodSections, Section, Strings, Text


class CardSettings(Section):
    """Paths are relative to the folder of surefoot.toml, and may start with `~`."""

    read: Strings = ()  # card files, or folders of them
    write: Text | None = None  # the folder for this study's cards


class Sections(MethodSections):
    cards: CardSettings = Field(default_factory=CardSettings)
