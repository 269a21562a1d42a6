"""A written insight that is carried between tasks, and the journal's entries about cards."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from surefoot.core.event import Event


@dataclass(frozen=True, slots=True)
class Evidence:
    """A real trial. `result` is what its search runs gave, never a holdout."""

    study: str
    trial: int
    change: str
    result: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Card:
    """`name` is its file's. `settings` holds the values that `action` recommends, for an agent that cannot read."""

    name: str
    claim: str
    action: str
    confidence: float
    scope: str = ""
    fails_when: str = ""
    settings: dict[str, float] = field(default_factory=dict)
    evidence: tuple[Evidence, ...] = ()


@dataclass(frozen=True)
class CardsRead(Event):
    """The cards that `sources` held when the study first looked."""

    sources: tuple[str, ...]
    cards: tuple[Card, ...]


@dataclass(frozen=True)
class CardWeighed(Event):
    """A trial followed a card, which has this `confidence` from now on."""

    card: str
    trial: int
    held: bool
    confidence: float


@dataclass(frozen=True)
class CardsWritten(Event):
    """At the end of a study that had made `runs` runs."""

    runs: int
    cards: tuple[Card, ...]


def still_standing(events: Mapping[type[Event], list[Any]], trials: Collection[int]) -> dict[type[Event], list[Any]]:
    """A card is not weighed by trials whose failures were excused."""
    return {CardWeighed: [each for each in events.get(CardWeighed, []) if each.trial not in trials]}
