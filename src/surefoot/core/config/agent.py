"""`[agent]`: who supplies ideas and edits."""

from typing import Self

from pydantic import model_validator

from surefoot.core.agent import Role
from surefoot.core.config.section import Duration, Section, Strings, Text


class AgentChoice(Section):
    use: Text | None = None
    command: Text | None = None
    timeout: Duration = 900
    model: Text | None = None
    web_search: bool = False
    args: Strings = ()

    @model_validator(mode="after")
    def _one_agent(self) -> Self:
        if self.use and self.command:
            raise ValueError("set `use` or `command`, not both")
        return self


class Agents(AgentChoice):
    """The study's agent, and a table such as `[agent.judge]` for each role that has its own."""

    proposer: AgentChoice | None = None
    judge: AgentChoice | None = None
    editor: AgentChoice | None = None
    debugger: AgentChoice | None = None
    strategist: AgentChoice | None = None

    def for_role(self, role: Role) -> AgentChoice:
        own: AgentChoice | None = getattr(self, role)
        return own or (self.for_role("editor") if role == "debugger" else self)
