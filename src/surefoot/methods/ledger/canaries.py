"""Which ban has cost enough to be worth a run of its failing change."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

from surefoot.core.event import Duplicated
from surefoot.core.failures import BranchPruned
from surefoot.core.gate import Combine
from surefoot.core.study_history import StudyHistory
from surefoot.methods.ledger.events import CANARY, Rule, RulesBriefed
from surefoot.methods.ledger.ledger import Ledger

# Costs are in briefs that warned against the change. With a known fix, the idea behind it can still be tried.
_REFUSAL, _BRIEF_WITH_A_FIX = 5, 0.25
_COSTLY, _BACK_OFF = 10, 4
_RECENT_BRIEFS, _RECENT_COPIES = 500, 100
_CERTAIN = re.compile(r"(?:Syntax|Indentation|Tab|Name)Error\b")


def next_canary(history: StudyHistory, ledger: Ledger, share: float) -> Combine | None:
    """One at a time, and never more than `share` of the runs so far."""
    copies = _copies(history) if ledger.rules else []
    doubtful = [*_doubtful(ledger), *_insisted_on(history, ledger, copies)]
    if not doubtful:
        return None
    canaries = [trial for trial in history.trials.values() if trial.origin == CANARY]
    being_made = any(isinstance(job.work, Combine) and job.work.canary for job in history.open_jobs.values())
    if being_made or any(t.id in history.unmeasured for t in canaries) or len(canaries) + 1 > share * len(history.runs):
        return None
    tried = Counter(ledger.rule_of.get(canary.sources[0]) for canary in canaries)
    refused = Counter(pruned.rule for pruned in history.all(BranchPruned) if pruned.how == "refused")
    refused += Counter(ledger.rule_of.get(trial, 0) for trial in copies)
    briefed = Counter(rule for event in history.all(RulesBriefed)[-_RECENT_BRIEFS:] for rule in event.rules)
    cost, trial = max(
        (_cost(rule, refused[rule.id], briefed[rule.id]) / _BACK_OFF ** tried[rule.id], trial)
        for rule, trial in doubtful
    )
    return Combine(trial, (trial,), canary=True, origin=CANARY) if cost >= _COSTLY else None


def _copies(history: StudyHistory) -> list[int]:
    """The trial that each recent copy repeats. Like a refusal, a copy is a run that an agent wanted and did not get."""
    return [copy.same_as for copy in history.all(Duplicated)[-_RECENT_COPIES:]]


def _insisted_on(history: StudyHistory, ledger: Ledger, copies: list[int]) -> Iterator[tuple[Rule, int]]:
    """A copy never runs, so it cannot confirm or overturn a rule that rests on one failure."""
    for trial, count in Counter(copies).items():
        rule = ledger.rules.get(ledger.rule_of.get(trial, 0))
        if (
            rule is None
            or count < 2
            or rule.terms.status not in ("suspect", "expired")
            or _CERTAIN.match(rule.signature)
        ):
            continue
        if not any(each.origin == CANARY and each.sources == (trial,) for each in history.trials.values()):
            yield rule, trial


@lru_cache(maxsize=1)
def _doubtful(ledger: Ledger) -> list[tuple[Rule, int]]:
    return [(rule, trial) for rule in ledger.active if (trial := _to_retry(ledger, rule)) is not None]


def _to_retry(ledger: Ledger, rule: Rule) -> int | None:
    """The trial to run again. A suspect rule expires by itself, and some errors cannot be a passing fault."""
    terms = rule.terms
    certain = _CERTAIN.match(rule.signature) or (rule.nature == "library" and terms.fixes)
    if terms.status != "confirmed" or terms.reviewed or certain:
        return None
    failed = [*(ban.trial for ban in terms.bans), *ledger.reproductions(rule)]
    return next((trial for trial in failed if trial is not None), None)


def _cost(rule: Rule, refusals: int, briefs: int) -> float:
    # A failure of degree warns against nothing but itself, and is dear to repeat.
    each = 0 if rule.nature == "limit" else _BRIEF_WITH_A_FIX if rule.terms.fixes else 1
    return _REFUSAL * refusals + each * briefs
