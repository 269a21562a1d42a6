"""`[cards]`, `[conversation]` and `[submissions]`: what passes from task to task. All are off by default."""

from surefoot.core.config.section import Section, Strings, Text


class CardSettings(Section):
    """Paths are relative to the folder of surefoot.toml, and may start with `~`."""

    read: Strings = ()  # card files, or folders of them
    write: Text | None = None  # the folder for this study's cards


class ConversationSettings(Section):
    """A stream sets this. The editor keeps one conversation, and its notes and earlier tasks lie in `folder`."""

    folder: Text
    resume: str = ""  # where the task before left off


class SubmissionSettings(Section):
    enabled: bool = False  # the agent goes on from its own last solution, and selects one at the end
