"""`[agent]`: who supplies ideas and edits."""

from typing import Annotated, Literal, Self, get_args
from urllib.parse import urlsplit

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt, field_validator, model_validator

from surefoot.core.agent import AgentKind, Role
from surefoot.core.config.section import Duration, Section, Strings, Text


class Price(Section):
    """Dollars for a million tokens. `cached` input costs as much as other input unless it is given."""

    input: NonNegativeFloat
    output: NonNegativeFloat
    cached: NonNegativeFloat | None = None


class AgentChoice(Section):
    """The config is journalled, so it names the variable that holds a key and never holds one."""

    use: Text | None = None
    command: Text | None = None
    timeout: Duration = 900
    model: Text | None = None
    web_search: bool = False
    args: Strings = ()
    price: Price | None = None
    pay_with: Literal["login", "key"] = "login"

    base_url: Text | None = None
    key_env: Annotated[str, Field(pattern=r"^[A-Z_][A-Z0-9_]*$")] | None = None
    edits: Literal["code", "settings", "menu"] = "code"
    corrections: NonNegativeInt = 2
    max_tokens: PositiveInt = 16384

    @property
    def kind(self) -> AgentKind:
        if self.command:
            return "command"
        if self.use in (None, "tuner"):
            return "tuner"
        return "model" if ":" in (self.use or "") else "program"

    @field_validator("use")
    @classmethod
    def _any_case(cls, use: str | None) -> str | None:
        """But for a model's own name, in which a service may mind the case."""
        if use is None:
            return None
        name, colon, model = use.strip().partition(":")
        return name.lower() + colon + model

    @field_validator("base_url")
    @classmethod
    def _plain_address(cls, url: str | None) -> str | None:
        if url is None:
            return None
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError('write the whole address, like "http://localhost:8080/v1"')
        if "@" in parts.netloc or parts.query:
            raise ValueError("leave passwords and keys out of the address; name their variable in `key_env`")
        return url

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

    @model_validator(mode="before")
    @classmethod
    def _inherit(cls, table: object) -> object:
        """A role's table that names no agent only adjusts the one that the role would have had."""
        if not isinstance(table, dict):
            return table
        filled, study = dict(table), {key: value for key, value in table.items() if key in AgentChoice.model_fields}
        for role in get_args(Role):
            own, editor = filled.get(role), filled.get("editor")
            if isinstance(own, dict) and not (own.get("use") or own.get("command")):
                filled[role] = (editor if role == "debugger" and isinstance(editor, dict) else study) | own
        return filled

    def for_role(self, role: Role) -> AgentChoice:
        own: AgentChoice | None = getattr(self, role)
        return own or (self.for_role("editor") if role == "debugger" else self)


class IslandAgent(Section):
    agent: Agents | None = None  # None: the study's
