"""`[conversation]` and `[submissions]`: an agent left to itself. Both are off by default."""

from pydantic import Field

from surefoot.core.config.section import MethodSections, Section, Text


class ConversationSettings(Section):
    """A stream sets this. The editor keeps one conversation, and its notes and earlier tasks lie in `folder`."""

    folder: Text
    resume: str = ""  # where the task before left off


class SubmissionSettings(Section):
    enabled: bool = False  # the agent goes on from its own last solution, and selects one at the end


class Sections(MethodSections):
    conversation: ConversationSettings | None = None
    submissions: SubmissionSettings = Field(default_factory=SubmissionSettings)
