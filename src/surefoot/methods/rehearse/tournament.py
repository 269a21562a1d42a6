"""Counting a judge's votes on pairs of ideas, and asking for no more of them than can change the winner."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

from surefoot.methods.rehearse.events import Pair


@dataclass(frozen=True)
class Tournament:
    """`picks` maps a pair, in the order shown, to the judge's pick, or to None if the judge gave none.

    A pair votes for an idea that every order picks. The most votes win, and a tie goes to the idea proposed first.
    """

    size: int
    picks: Mapping[Pair, int | None]
    both_orders: bool = True

    @property
    def pairs(self) -> list[Pair]:
        return list(combinations(range(self.size), 2))

    def votes(self) -> list[Pair]:
        """(better, worse) for each pair that has voted."""
        return [
            (idea, rival)
            for pair in self.finished()
            for idea, rival in (pair, pair[::-1])
            if self._could_win(idea, pair)
        ]

    def finished(self) -> list[Pair]:
        return [pair for pair in self.pairs if not self._unasked(pair)]

    def ranking(self) -> list[int]:
        won = Counter(idea for idea, _ in self.votes())
        return sorted(range(self.size), key=lambda idea: -won[idea])

    def settled(self) -> bool:
        """Whether the leader wins whatever the judge goes on to say."""
        leader, won, reach = self.ranking()[0], Counter(idea for idea, _ in self.votes()), self._reach()
        return all((reach[idea], -idea) < (won[leader], -leader) for idea in range(self.size) if idea != leader)

    def remaining(self) -> list[Pair]:
        """Every showing that has no answer yet."""
        return [shown for pair in self.pairs for shown in self._unasked(pair)]

    def telling(self) -> list[Pair]:
        """One showing of each pair that the idea with the best prospects can still win. Empty once it is settled."""
        if self.settled():
            return []
        reach = self._reach()
        favourite = max(range(self.size), key=lambda idea: reach[idea])
        return [shown for pair in self.pairs if self._could_win(favourite, pair) for shown in self._unasked(pair)[:1]]

    def _showings(self, pair: Pair) -> tuple[Pair, ...]:
        return (pair, pair[::-1]) if self.both_orders else (pair,)

    def _unasked(self, pair: Pair) -> list[Pair]:
        return [shown for shown in self._showings(pair) if shown not in self.picks]

    def _could_win(self, idea: int, pair: Pair) -> bool:
        return idea in pair and all(self.picks.get(shown, idea) == idea for shown in self._showings(pair))

    def _reach(self) -> Counter[int]:
        """The most votes that each idea can end with."""
        return Counter(idea for pair in self.pairs for idea in pair if self._could_win(idea, pair))
