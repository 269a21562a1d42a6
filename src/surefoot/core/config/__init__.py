"""The shape of surefoot.toml: one module for each section."""

from typing import Self

from pydantic import Field, ValidationInfo, field_validator

from surefoot.core.config.agent import Agents
from surefoot.core.config.briefs import BriefSettings
from surefoot.core.config.budget import Budget
from surefoot.core.config.gate import GateSettings, Limit
from surefoot.core.config.notify import NotifySettings
from surefoot.core.config.parallel import ParallelSettings
from surefoot.core.config.ray import RaySettings
from surefoot.core.config.sandbox import SandboxSettings
from surefoot.core.config.search import SearchSettings
from surefoot.core.config.section import Section
from surefoot.core.config.task import Task
from surefoot.core.config.tuner import TunerSettings
from surefoot.methods.cards.settings import CardSettings, ConversationSettings, SubmissionSettings
from surefoot.methods.islands.settings import Islands
from surefoot.methods.ledger.settings import LedgerSettings
from surefoot.methods.rehearse.settings import RehearseSettings
from surefoot.methods.strategy.settings import StrategySettings


class Config(Section):
    preset: str | None = None
    task: Task
    agent: Agents = Field(default_factory=Agents)
    budget: Budget = Field(default_factory=Budget)
    gate: GateSettings = Field(default_factory=GateSettings)
    limits: dict[str, Limit] = Field(default_factory=dict)
    search: SearchSettings = Field(default_factory=SearchSettings)
    tuner: TunerSettings = Field(default_factory=TunerSettings)
    sandbox: SandboxSettings = Field(default_factory=SandboxSettings)
    parallel: ParallelSettings = Field(default_factory=ParallelSettings)
    ray: RaySettings | None = None
    notify: NotifySettings = Field(default_factory=NotifySettings)
    briefs: BriefSettings = Field(default_factory=BriefSettings)
    rehearse: RehearseSettings = Field(default_factory=RehearseSettings)
    strategy: StrategySettings = Field(default_factory=StrategySettings)
    ledger: LedgerSettings = Field(default_factory=LedgerSettings)
    cards: CardSettings = Field(default_factory=CardSettings)
    conversation: ConversationSettings | None = None
    submissions: SubmissionSettings = Field(default_factory=SubmissionSettings)
    islands: Islands = Field(default_factory=dict)

    @field_validator("islands")
    @classmethod
    def _are_lines(cls, islands: Islands, info: ValidationInfo) -> Islands:
        if islands and (search := info.data.get("search")) and search.method != "linear":
            raise ValueError(f"each island is a linear search; remove the islands or the {search.method} method")
        return islands

    def on(self, island: str | None) -> Self:
        """The config with an island's own agent in place of the study's."""
        own = self.islands.get(island or "")
        return self.model_copy(update={"agent": own.agent or self.agent, "islands": {}}) if own else self
