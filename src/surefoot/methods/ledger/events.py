"""A rule of the failure ledger, and the journal's entries about rules."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

from pydantic import Discriminator

from surefoot.core.agent import Role
from surefoot.core.event import Event
from surefoot.core.failures import BranchPruned
from surefoot.core.history import History
from surefoot.core.trial import Origin

CANARY = Origin("ledger", "recheck")

# A `library` error follows from what is installed. A `limit` is a failure of degree, such as a timeout.
Nature = Literal["code", "library", "limit"]
Scope = Literal["branch", "study", "task", "environment"]
RuleStatus = Literal["suspect", "confirmed", "expired", "overturned", "superseded", "retired"]
# Evidence, then what follows from time and place, then the user's decisions.
Occasion = Literal[
    "reproduced", "recurred", "missed", "fixed", "contradicted",
    "moved", "expired", "superseded",
    "confirmed", "reworded", "rescoped", "retired", "rolled back",
]  # fmt: skip
HARNESS, USER = "surefoot", "user"


@dataclass(frozen=True, slots=True)
class Environment:
    """Where a run took place. `libraries` and `data` are fingerprints."""

    image: str = ""
    libraries: str = ""
    hardware: str = ""
    data: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Source:
    """The failure that a rule came from. `strategy` is what was tried, and `brief` the job that tried it."""

    study: str
    trial: int
    strategy: str
    traceback_hash: str
    task: str
    environment: Environment
    model: str
    brief: int | None
    budget: str
    timeout: float


@dataclass(frozen=True, slots=True)
class Ban:
    """The lines that `trial` is taken to have failed by. `base` is the working trial that it changed, if any.

    Only a `firm` ban, whose lines have failed twice or which the user has confirmed, can refuse a trial.
    """

    trial: int | None
    base: int | None
    lines: tuple[str, ...]
    firm: bool = False


@dataclass(frozen=True, slots=True)
class Fix:
    """A repair that led to a score."""

    description: str
    added: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Terms:
    """All of a rule that can change.

    With the scope `branch`, it applies below the trials in `branches`, where None is the top of the tree. It `expires`
    when the study has that many trials, copies aside. `environments` are those that it has held in.
    """

    status: RuleStatus
    scope: Scope
    wording: str
    author: str = HARNESS
    reviewed: bool = False
    expires: int | None = None
    branches: tuple[int | None, ...] = ()
    bans: tuple[Ban, ...] = ()
    fixes: tuple[Fix, ...] = ()
    environments: tuple[Environment, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Rule:
    """One cause of failure. Its id is 0 until the ledger takes it. A `carried` rule comes from another study."""

    id: int = 0
    signature: str
    nature: Nature
    source: Source
    terms: Terms
    carried: bool = False

    @property
    def active(self) -> bool:
        return self.terms.status in ("suspect", "confirmed")


@dataclass(frozen=True, slots=True)
class Suspicion:
    """A failure, here or in another study, as the rule that it would be if it were new."""

    rule: Rule
    kind: Literal["suspicion"] = "suspicion"


@dataclass(frozen=True, slots=True)
class Repair:
    """`trial` got past the failure of `failed`. `culprit` holds the banned lines that had to go."""

    rule: int
    trial: int
    failed: int
    fix: Fix
    culprit: tuple[str, ...]
    kind: Literal["repair"] = "repair"


@dataclass(frozen=True, slots=True)
class Counterexample:
    """`trial` gave a score with all of `lines` in place."""

    rule: int
    trial: int
    lines: tuple[str, ...]
    kind: Literal["counterexample"] = "counterexample"


@dataclass(frozen=True, slots=True)
class Relocation:
    """A run took place where a confirmed rule has not been seen to hold."""

    rule: int
    environment: Environment
    kind: Literal["relocation"] = "relocation"


Finding = Suspicion | Repair | Counterexample | Relocation


@dataclass(frozen=True)
class Found(Event):
    """What a run and its code showed."""

    finding: Annotated[Finding, Discriminator("kind")]


@dataclass(frozen=True)
class FindingWeighed(Event):
    """The oldest finding that was still open has had its effect on the rules."""


@dataclass(frozen=True)
class RuleOpened(Event):
    """`at` counts the study's trials, here and below."""

    rule: Rule
    at: int


@dataclass(frozen=True)
class RuleChanged(Event):
    """`terms` hold from here on. `trial` is the evidence, if any."""

    rule: int
    occasion: Occasion
    reason: str
    terms: Terms
    at: int
    trial: int | None = None
    by: str = HARNESS


@dataclass(frozen=True)
class RulesBriefed(Event):
    job: int
    role: Role
    rules: tuple[int, ...]


def refused_bugs(history: History) -> dict[int, str]:
    """The signature that each refused trial would have crashed with."""
    bugs = {each.rule.id: each.rule.signature for each in history.all(RuleOpened) if each.rule.nature != "limit"}
    refusals = (each for each in history.all(BranchPruned) if each.how == "refused")
    return {each.trial: bugs[each.rule] for each in refusals if each.rule in bugs}


def still_standing(events: Mapping[type[Event], list[Any]], trials: Collection[int]) -> dict[type[Event], list[Any]]:
    """Of the kinds that hold something against a trial, the events that owe nothing to those trials."""
    opened = events.get(RuleOpened, [])
    rules = {each.rule.id for each in opened if not each.rule.carried and each.rule.source.trial in trials}
    left: dict[type[Event], list[Any]] = {
        kind: [each for each in events.get(kind, []) if each.trial not in trials]
        for kind in (RuleChanged, BranchPruned)
    }
    for kind in (RuleChanged, BranchPruned):
        left[kind] = [each for each in left[kind] if each.rule not in rules]
    left[RuleOpened] = [each for each in opened if each.rule.id not in rules]
    left[RulesBriefed] = [
        replace(each, rules=tuple(rule for rule in each.rules if rule not in rules))
        for each in events.get(RulesBriefed, [])
    ]
    return left
