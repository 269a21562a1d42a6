"""The rules, on the page."""

from collections import Counter

from surefoot.core.text import counted, one_line
from surefoot.methods.ledger.ledger import Ledger, active_first
from surefoot.report.page.model import Cell, Section, Table
from surefoot.report.page.trials import link
from surefoot.study.study import Study

_ROWS = 15


def sections(study: Study) -> list[Section]:
    history = study.history
    ledger = Ledger(history)
    failures = Counter(ledger.rule_of.values())
    found = active_first(ledger)
    rows = [
        [
            rule.id,
            Cell(one_line(rule.terms.wording, 300), "prose"),
            Cell(one_line("; ".join(fix.description for fix in rule.terms.fixes)), "prose"),
            Cell(rule.terms.status, "word"),
            Cell(rule.terms.scope, "word"),
            failures[rule.id],
            Cell("carried over") if rule.carried else link(history.trials[rule.source.trial]),
        ]
        for rule in found[:_ROWS]
    ]
    table = Table(["Rule", "What fails", "Known fix", "Status", "Scope", "Failures", "First in trial"], rows)
    lead = f"What failed, so that it is not tried again. {counted(len(ledger.active), 'rule')} in force."
    notes = [f"`surefoot rules` lists all {len(found):,}."] if found[_ROWS:] else []
    return [Section("rules", "Rules", lead, tables=[table], notes=notes)] if rows else []
