"""`[ledger]`: what the study learns from its crashes."""

from typing import Annotated

from pydantic import Field, PositiveInt

from surefoot.core.config.section import MethodSections, Section, Strings


class LedgerSettings(Section):
    record: bool = True
    inject: bool = True
    prune: bool = True

    govern: bool = True  # false is the control: every rule is confirmed at once, for the whole study, for good
    lifetime: PositiveInt = 30  # trials that a suspect rule lasts without new evidence
    canary_share: Annotated[float, Field(ge=0, le=0.5)] = 0.05  # of the runs so far
    carry_from: Strings = ()  # studies, by name or by folder, whose rules may apply here


class Sections(MethodSections):
    ledger: LedgerSettings = Field(default_factory=LedgerSettings)
