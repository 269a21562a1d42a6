"""What the ledger and the cards forget once failures have been excused."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from surefoot.core.event import Event
from surefoot.methods.cards.events import CardWeighed
from surefoot.methods.ledger.events import BranchPruned, RuleChanged, RuleOpened, RulesBriefed


def still_standing(events: Mapping[type[Event], list[Any]], trials: Collection[int]) -> dict[type[Event], list[Any]]:
    """Of the kinds that hold something against a trial, the events that owe nothing to those trials."""
    opened = events.get(RuleOpened, [])
    rules = {each.rule.id for each in opened if not each.rule.carried and each.rule.source.trial in trials}
    left: dict[type[Event], list[Any]] = {
        kind: [each for each in events.get(kind, []) if each.trial not in trials]
        for kind in (CardWeighed, RuleChanged, BranchPruned)
    }
    for kind in (RuleChanged, BranchPruned):
        left[kind] = [each for each in left[kind] if each.rule not in rules]
    left[RuleOpened] = [each for each in opened if each.rule.id not in rules]
    left[RulesBriefed] = [
        replace(each, rules=tuple(rule for rule in each.rules if rule not in rules))
        for each in events.get(RulesBriefed, [])
    ]
    return left
