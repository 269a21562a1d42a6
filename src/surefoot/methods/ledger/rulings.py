"""The user's decisions about a rule."""

from dataclasses import replace

from surefoot.core.errors import SurefootError
from surefoot.core.history import History
from surefoot.core.text import one_line
from surefoot.methods.ledger.events import USER, Occasion, RuleChanged, Scope, Terms
from surefoot.methods.ledger.ledger import Ledger, age


class Ruling:
    """Each method gives the entry to record. `lifetime` is that of a suspect rule."""

    def __init__(self, history: History, rule: int, lifetime: int) -> None:
        self._ledger, self._now, self._expiry = Ledger(history), len(history.trials), age(history) + lifetime
        self._rule = self._ledger.rule(rule)
        self._terms = self._rule.terms

    def confirm(self) -> RuleChanged:
        bans = tuple(replace(ban, firm=True) for ban in self._terms.bans)
        terms = replace(self._terms, status="confirmed", expires=None, bans=bans, reviewed=True)
        return self._change("confirmed", "It lasts for the study, and no canary tests it.", terms)

    def reword(self, text: str) -> RuleChanged:
        if not (wording := one_line(text, 500)):
            raise SurefootError("The wording is empty. Give the words that briefs should carry.")
        return self._change("reworded", wording, replace(self._terms, wording=wording, author=USER))

    def rescope(self, scope: Scope) -> RuleChanged:
        if scope == "branch" and not self._terms.branches:
            raise SurefootError(f"Rule {self._rule.id} has not failed in this study, so it has no branch. Use `study`.")
        terms = replace(self._terms, scope=scope, reviewed=True)
        return self._change("rescoped", f"From {self._terms.scope} to {scope}.", terms)

    def retire(self) -> RuleChanged:
        terms = replace(self._terms, status="retired", expires=None, reviewed=True)
        return self._change("retired", "It no longer reaches briefs or refuses trials.", terms)

    def roll_back(self) -> RuleChanged:
        """Undo the latest change that is not undone yet. The evidence stays on record."""
        steps = [("opened", self._ledger.opened[self._rule.id].rule.terms)]
        for change in self._ledger.changes[self._rule.id]:
            if change.occasion == "rolled back":
                steps = steps[:-1] or steps
            elif change.terms != steps[-1][1]:
                steps.append((change.occasion, change.terms))
        if len(steps) < 2:
            raise SurefootError(f"Rule {self._rule.id} stands as it was opened. To withdraw it, retire it.")
        # Otherwise the next decision would expire or demote it again at once.
        terms = replace(steps[-2][1], environments=self._terms.environments)
        terms = replace(terms, expires=terms.expires and max(terms.expires, self._expiry))
        return self._change("rolled back", f"To before `{steps[-1][0]}`.", terms)

    def _change(self, occasion: Occasion, reason: str, terms: Terms) -> RuleChanged:
        return RuleChanged(self._rule.id, occasion, reason, terms, self._now, by=USER)
