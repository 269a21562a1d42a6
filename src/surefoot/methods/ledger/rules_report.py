"""`surefoot rules`: the list of rules, and one rule's whole history."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

from surefoot.core.failures import BranchPruned
from surefoot.core.history import History
from surefoot.core.text import one_line, printable
from surefoot.methods.ledger.brief import conditions
from surefoot.methods.ledger.events import USER, Rule, RulesBriefed
from surefoot.methods.ledger.ledger import Ledger, active_first
from surefoot.methods.ledger.patterns import shown
from surefoot.report.words import table

_BAN_LINES = 12


def rules_text(history: History) -> str:
    ledger = Ledger(history)
    return "\n".join(rule_table(history, ledger, active_first(ledger))) or "The ledger has no rules."


def rule_table(history: History, ledger: Ledger, rules: Sequence[Rule]) -> list[str]:
    failures = Counter(ledger.rule_of.values())
    briefs = Counter(rule for event in history.all(RulesBriefed) for rule in event.rules)
    pruned = Counter(event.rule for event in history.all(BranchPruned))
    rows = [
        [r.id, r.terms.status, r.terms.scope, failures[r.id], len(r.terms.fixes), briefs[r.id], pruned[r.id], _gist(r)]
        for r in rules
    ]
    return table(["rule", "status", "scope", "failures", "fixes", "briefs", "pruned", "wording"], rows)


def rule_json(history: History, ledger: Ledger, rule: Rule) -> dict[str, Any]:
    keys, terms = asdict(rule), asdict(rule.terms)
    del keys["terms"]
    return {
        **keys,
        **terms,
        "bans": [asdict(ban) | {"lines": shown(ban.lines)} for ban in rule.terms.bans],
        "confidence": ledger.confidence(rule),
        "opened_at": ledger.opened[rule.id].at,
        "reproductions": ledger.reproductions(rule),
        "worked_with_pattern": ledger.trials(rule, "contradicted"),
        "failed_without_pattern": ledger.trials(rule, "missed"),
        "briefs": [{"job": each.job, "role": each.role} for each in history.all(RulesBriefed) if rule.id in each.rules],
        "pruned": [
            {"trial": each.trial, "how": each.how} for each in history.all(BranchPruned) if each.rule == rule.id
        ],
        "history": [
            {"at": c.at, "occasion": c.occasion, "status": c.terms.status, "scope": c.terms.scope}
            | {"trial": c.trial, "by": c.by, "reason": c.reason}
            for c in ledger.changes[rule.id]
        ],
    }


def rule_text(history: History, ledger: Ledger, rule: Rule) -> str:
    keys = rule_json(history, ledger, rule)
    facts = {**_standing(rule, keys), **_source(rule), **_evidence(keys)}
    lines = [f"Rule {rule.id}: {rule.terms.wording}", ""]
    lines += [f"  {name:<16}{value}" for name, value in facts.items() if value]
    return printable("\n".join([*lines, *_code(rule), "", "History", *_history(ledger, rule)]))


def _gist(rule: Rule) -> str:
    """One timeout reads like another, but for what was tried."""
    tried = f"{one_line(rule.source.strategy, 40)}: " if rule.nature == "limit" and rule.terms.author != USER else ""
    return one_line(tried + rule.terms.wording, 90)


def _standing(rule: Rule, keys: dict[str, Any]) -> dict[str, str]:
    terms = rule.terms
    review = "reviewed by the user" if terms.reviewed else "not reviewed"
    below = _listed("the top of the tree" if top is None else f"trial {top}" for top in terms.branches)
    lasts = "the study" if terms.expires is None else f"until the study has {terms.expires} trials, copies aside"
    return {
        "status": f"{terms.status}, {review}, confidence {keys['confidence']:.0%}",
        "scope": f"branch, below {below}" if terms.scope == "branch" else terms.scope,
        "lasts": lasts if rule.active else "",
        "worded by": terms.author,
        "signature": rule.signature,
        "conditions": conditions(rule),
    }


def _source(rule: Rule) -> dict[str, str]:
    source = rule.source
    return {
        "source": f"study {source.study}, trial {source.trial}: {source.strategy}",
        "traceback hash": source.traceback_hash,
        "task": source.task,
        **asdict(source.environment),
        "model": source.model,
        "brief": "" if source.brief is None else f"surefoot show --study {source.study} --job {source.brief}",
        "budget": f"{source.budget}; {source.timeout:g} s a run",
    }


def _evidence(keys: dict[str, Any]) -> dict[str, str]:
    return {
        "reproduced in": _listed(f"trial {trial}" for trial in keys["reproductions"]),
        "worked with it": _listed(f"trial {trial}" for trial in keys["worked_with_pattern"]),
        "failed without": _listed(f"trial {trial}" for trial in keys["failed_without_pattern"]),
        "briefs, by job": _listed(f"{brief['job']} ({brief['role']})" for brief in keys["briefs"]),
        "pruned": _listed(f"trial {each['trial']} ({each['how']})" for each in keys["pruned"]),
    }


def _code(rule: Rule) -> list[str]:
    lines = []
    for ban in rule.terms.bans:
        origin = "" if ban.trial is None else f", from trial {ban.trial}"
        lines += ["", f"{'Banned' if ban.firm else 'Suspected'} lines{origin}"]
        lines += [f"  {line}" for line in shown(ban.lines[:_BAN_LINES])]
        lines += [f"  ... and {len(ban.lines) - _BAN_LINES} more"] if ban.lines[_BAN_LINES:] else []
    for fix in rule.terms.fixes:
        lines += ["", f"Known fix: {fix.description}", *(f"  {line}" for line in fix.added)]
    return lines


def _history(ledger: Ledger, rule: Rule) -> list[str]:
    opened = ledger.opened[rule.id]
    first = f"Carried over from study {rule.source.study}." if rule.carried else f"Trial {rule.source.trial} failed."
    rows = [[opened.at, "opened", opened.rule.terms.status, opened.rule.terms.scope, first]]
    for change in ledger.changes[rule.id]:
        who = "The user: " if change.by == USER else "" if change.trial is None else f"Trial {change.trial}: "
        rows.append([change.at, change.occasion, change.terms.status, change.terms.scope, who + change.reason])
    return table(["trials", "event", "status", "scope", "why"], rows)


def _listed(items: Iterable[str]) -> str:
    return ", ".join(items) or "none"
