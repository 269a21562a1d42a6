"""The failure ledger: every rule as it stands, with its evidence. It is read from history and decides nothing."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from surefoot.core.errors import SurefootError
from surefoot.core.event import Duplicated
from surefoot.core.history import History
from surefoot.core.readings import until_next
from surefoot.methods.ledger.events import Occasion, Rule, RuleChanged, RuleOpened

_REPRODUCTIONS: tuple[Occasion, ...] = ("reproduced", "missed")
_FAILURES: tuple[Occasion, ...] = (*_REPRODUCTIONS, "recurred")


class Ledger:
    """It never changes once built. `rule_of` maps a failed trial to its rule."""

    def __init__(self, history: History) -> None:
        self.opened = {event.rule.id: event for event in history.all(RuleOpened)}
        self.changes: dict[int, list[RuleChanged]] = {rule: [] for rule in self.opened}
        self.rule_of = {e.rule.source.trial: e.rule.id for e in self.opened.values() if not e.rule.carried}
        for change in history.all(RuleChanged):
            self.changes[change.rule].append(change)
            if change.occasion in _FAILURES and change.trial is not None:
                self.rule_of[change.trial] = change.rule
        self.rules = {
            rule: replace(event.rule, terms=self.changes[rule][-1].terms) if self.changes[rule] else event.rule
            for rule, event in self.opened.items()
        }
        self.active = [rule for rule in self.rules.values() if rule.active]
        self.by_signature: dict[str, list[Rule]] = defaultdict(list)
        for each in self.rules.values():
            self.by_signature[each.signature].append(each)

    @cached_property
    def by_worth(self) -> list[Rule]:
        return ranked(self, self.active)

    def rule(self, number: int) -> Rule:
        if number not in self.rules:
            known = "`surefoot rules` lists them" if self.rules else "This study has none"
            raise SurefootError(f"There is no rule {number}. {known}.")
        return self.rules[number]

    def trials(self, rule: Rule, *occasions: Occasion) -> list[int]:
        """The trials that gave evidence of those kinds."""
        return [each.trial for each in self.changes[rule.id] if each.occasion in occasions and each.trial is not None]

    def reproductions(self, rule: Rule) -> list[int]:
        """Failures after the first that owe nothing to an earlier one."""
        return self.trials(rule, *_REPRODUCTIONS)

    def confidence(self, rule: Rule) -> float:
        """The chance that its change would fail again, by Laplace's rule of succession."""
        failures = 1 + len(self.reproductions(rule))
        return (failures + 1) / (failures + len(self.trials(rule, "contradicted")) + 2)


@until_next(RuleOpened, RuleChanged)
def ledger_of(history: History) -> Ledger:
    return Ledger(history)


def age(history: History) -> int:
    """The trials by which rules expire. A copy is not run, so it gives no rule a chance of being confirmed."""
    return len(history.trials) - len(history.all(Duplicated))


def in_scope(ledger: Ledger, history: History, parent: int | None, timeout: float) -> list[Rule]:
    """The active rules for a trial on `parent`, those most worth a place in a brief first."""
    if not ledger.active:
        return []
    above = {None, *(trial.id for trial in history.lineage(parent))}
    return [
        rule
        for rule in ledger.by_worth
        if (rule.terms.scope != "branch" or above.intersection(rule.terms.branches))
        and not (rule.signature == "timeout" and timeout > rule.source.timeout)
    ]


def ranked(ledger: Ledger, rules: Iterable[Rule]) -> list[Rule]:
    return sorted(rules, key=lambda rule: _worth(ledger, rule), reverse=True)


def _worth(ledger: Ledger, rule: Rule) -> tuple[bool, bool, bool, bool, float, int]:
    terms = rule.terms
    confirmed, general = terms.status == "confirmed", rule.nature != "limit"
    return terms.reviewed, confirmed, general, rule.nature == "library", ledger.confidence(rule), rule.id


def active_first(ledger: Ledger) -> list[Rule]:
    return [*ranked(ledger, ledger.active), *(rule for rule in ledger.rules.values() if not rule.active)]
