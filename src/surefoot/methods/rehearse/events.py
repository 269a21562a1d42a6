"""The journal's entries about a round: several ideas proposed, judged in pairs, and one chosen."""

from dataclasses import dataclass

from surefoot.core.event import Event
from surefoot.core.trial import Idea

Pair = tuple[int, int]  # indices into a round's ideas

NOTES_TOPIC = "judge's notes"
LATE_KEEPS = 3  # the published line between early and late


@dataclass(frozen=True)
class Proposed(Event):
    """`ideas` enter the round and `repeats` were dropped. With no ideas, the round is over.

    `keeps` counts the study's keeps so far. `reflects` says that the judge updates its notes first, and `runner_up`
    that the second idea runs too. `retrieval` names what finds the precedents, and a
    `warning` says why that is not the model.
    """

    round: int
    ideas: tuple[Idea, ...]
    repeats: tuple[str, ...] = ()
    keeps: int = 0
    reflects: bool = False
    runner_up: bool = False
    retrieval: str | None = None
    warning: str | None = None


@dataclass(frozen=True)
class Predicted(Event):
    """The judge's pick from each pair, whose ideas are in the order shown."""

    round: int
    pairs: tuple[Pair, ...]
    picks: tuple[int, ...]


@dataclass(frozen=True)
class Ranked(Event):
    """A round's ideas, the winner first. `votes` are (better, worse), from the `judged` pairs that were finished."""

    round: int
    ranking: tuple[int, ...]
    votes: tuple[Pair, ...] = ()
    judged: int = 0


@dataclass(frozen=True)
class JudgeNoted(Event):
    """A lesson or a summary that the judge wrote for itself, on seeing the precedents with these `numbers`."""

    memory: str
    text: str
    numbers: tuple[int, ...]
