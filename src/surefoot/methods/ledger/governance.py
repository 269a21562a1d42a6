"""How evidence, time and a changed environment move a rule between suspect, confirmed and gone."""

from dataclasses import fields, replace

from surefoot.core.event import Event
from surefoot.core.failures import BranchPruned, failed_line, first_failure
from surefoot.core.history import History
from surefoot.core.trial import Trial
from surefoot.methods.ledger.events import (
    CANARY,
    Ban,
    Counterexample,
    Environment,
    Finding,
    Occasion,
    Relocation,
    Repair,
    Rule,
    RuleChanged,
    RuleOpened,
    Scope,
    Suspicion,
    Terms,
)
from surefoot.methods.ledger.ledger import Ledger, age
from surefoot.methods.ledger.settings import LedgerSettings

_MOST_BANS, _MOST_FIXES = 5, 3


class Governance:
    """The decisions for one state of history."""

    def __init__(self, settings: LedgerSettings, history: History, ledger: Ledger) -> None:
        self._settings, self._history, self._ledger = settings, history, ledger
        self._now = len(history.trials)
        self._next_id = next(reversed(ledger.rules), 0) + 1
        self._expiry = age(history) + settings.lifetime

    def expiries(self) -> list[Event]:
        reason = "It was not confirmed in time."
        return [
            self._change(rule, "expired", reason, replace(rule.terms, status="expired"))
            for rule in self._ledger.active
            if rule.terms.expires is not None and rule.terms.expires <= age(self._history)
        ]

    def weigh(self, finding: Finding) -> list[Event]:
        if isinstance(finding, Suspicion):
            return self._suspicion(finding.rule)
        if (rule := self._ledger.rules.get(finding.rule)) is None:  # its failure was excused
            return []
        if isinstance(finding, Repair):
            return [self._fixed(rule, finding)]
        if not self._settings.govern or not rule.active:
            return []
        return (
            [self._contradicted(rule, finding)] if isinstance(finding, Counterexample) else self._moved(rule, finding)
        )

    def _suspicion(self, new: Rule) -> list[Event]:
        known = next(
            (rule for rule in self._ledger.by_signature.get(new.signature, [])[::-1] if _same(rule, new)), None
        )
        if new.carried:
            return [] if known else [self._open(new)]
        trial, number = self._history.trials[new.source.trial], self._next_id
        if not (trial.measured or trial.rejection):  # it was excused
            return []
        if known and known.terms.status not in ("overturned", "superseded"):
            return [self._again(known, new, trial), *self._ending(known.id, trial)]
        events: list[Event] = [self._open(new), *self._ending(number, trial)]
        if known:
            terms = replace(known.terms, status="superseded")
            events.append(self._change(known, "superseded", f"The error came back, as rule {number}.", terms))
        return events

    def _open(self, new: Rule) -> RuleOpened:
        terms = replace(new.terms, expires=self._expiry)
        if not self._settings.govern:
            bans = tuple(replace(ban, firm=True) for ban in terms.bans)
            terms = replace(terms, status="confirmed", scope="study", expires=None, bans=bans)
        return RuleOpened(replace(new, id=self._next_id, terms=terms), self._now)

    def _ending(self, rule: int, trial: Trial) -> list[Event]:
        """A timeout or an empty output leaves a debugger nothing to go on, and another is dear."""
        run = first_failure(trial)
        silent = run and run.status == "no_metric" and not (run.failure and run.failure.traceback.strip())
        dead = run and (run.status == "timeout" or silent)
        return [BranchPruned(rule, trial.id, "ended")] if dead and self._settings.prune else []

    def _again(self, rule: Rule, new: Rule, trial: Trial) -> RuleChanged:
        above = failed_line(self._history, trial)[1:]
        if trial.origin != CANARY and any(self._ledger.rule_of.get(each.id) == rule.id for each in above):
            return self._change(rule, "recurred", "A repair left the error in place.", rule.terms, trial.id)
        bans, repeated = _merged(rule.terms.bans, new.terms.bans)
        held_in = rule.terms.environments if rule.terms.status == "confirmed" else (rule.source.environment,)
        terms = replace(
            rule.terms,
            status="confirmed",
            scope=_widened(rule),
            expires=None,
            bans=bans,
            branches=tuple(dict.fromkeys([*rule.terms.branches, *new.terms.branches])),
            environments=tuple(dict.fromkeys([*held_in, new.source.environment])),
        )
        if rule.terms.status == "retired":
            terms = rule.terms
        if rule.terms.bans and not repeated:
            return self._change(rule, "missed", "The same error came from other lines.", terms, trial.id)
        reason = "A canary failed in the same way." if trial.origin == CANARY else "Another trial failed the same way."
        return self._change(rule, "reproduced", reason, terms, trial.id)

    def _fixed(self, rule: Rule, repair: Repair) -> RuleChanged:
        """A repair shows which lines were at fault. One that only added lines shows that none was, by itself."""
        bans = (replace(ban, lines=repair.culprit) if ban.trial == repair.failed else ban for ban in rule.terms.bans)
        terms = replace(
            rule.terms,
            scope=_widened(rule),
            bans=tuple(ban for ban in bans if ban.lines),
            fixes=tuple(dict.fromkeys([repair.fix, *rule.terms.fixes]))[:_MOST_FIXES],
            expires=rule.terms.expires and self._expiry,
        )
        return self._change(rule, "fixed", f"A repair worked: {repair.fix.description}", terms, repair.trial)

    def _contradicted(self, rule: Rule, example: Counterexample) -> RuleChanged:
        canary = self._history.trials[example.trial].origin == CANARY
        bans = tuple(ban for ban in rule.terms.bans if not set(ban.lines) <= set(example.lines))
        terms = replace(self._demoted(rule), bans=bans)
        if not bans and (canary or rule.terms.status == "suspect"):
            terms = replace(terms, status="overturned")
        reason = f"{'A canary' if canary else 'A trial'} gave a score with the failing change in place."
        return self._change(rule, "contradicted", reason, terms, example.trial)

    def _moved(self, rule: Rule, move: Relocation) -> list[Event]:
        if rule.terms.status != "confirmed" or move.environment in rule.terms.environments:
            return []
        before = rule.terms.environments[-1]
        names = [f.name for f in fields(Environment) if getattr(before, f.name) != getattr(move.environment, f.name)]
        terms = replace(self._demoted(rule), environments=(*rule.terms.environments, move.environment))
        return [self._change(rule, "moved", f"The environment changed: {', '.join(names)}.", terms)]

    def _demoted(self, rule: Rule) -> Terms:
        return replace(rule.terms, status="suspect", expires=self._expiry, reviewed=False)

    def _change(
        self, rule: Rule, occasion: Occasion, reason: str, terms: Terms, trial: int | None = None
    ) -> RuleChanged:
        return RuleChanged(rule.id, occasion, reason, terms, self._now, trial)


def _same(rule: Rule, new: Rule) -> bool:
    """A failure of degree is the same only under the same conditions: one change, to one trial, in one time limit."""
    if rule.nature != "limit":
        return True
    old, fresh = ([(ban.base, ban.lines) for ban in each.terms.bans] for each in (rule, new))
    return bool(old) and old == fresh and rule.source.timeout == new.source.timeout


def _widened(rule: Rule) -> Scope:
    """The user's choice of scope stands."""
    if rule.terms.scope != "branch" or rule.terms.reviewed or rule.nature == "limit":
        return rule.terms.scope
    return "environment" if rule.nature == "library" else "study"


def _merged(bans: tuple[Ban, ...], new: tuple[Ban, ...]) -> tuple[tuple[Ban, ...], bool]:
    """The bans after another failure, and whether it repeated one. Of two that nest, the smaller was enough to fail."""
    for fresh in new:
        for index, old in enumerate(bans):
            small, large = sorted((old, fresh), key=lambda ban: len(ban.lines))
            if set(small.lines) <= set(large.lines):
                return (*bans[:index], replace(small, firm=True), *bans[index + 1 :]), True
    return tuple(sorted((*new, *bans), key=lambda ban: not ban.firm))[:_MOST_BANS], False
