"""`[ledger]`: what the study learns from its crashes."""

from surefoot.core.config.section import Section


class LedgerSettings(Section):
    record: bool = True
    inject: bool = True
    prune: bool = True
