"""Every value printed under one name, summarised in bounded memory."""

import math
from array import array
from itertools import groupby

from surefoot.core.run import Curve, Direction
from surefoot.evidence.curves import thinned
from surefoot.runs.output.numbers import value_of


class Series:
    """Append texts to `pending` and call `fold`. Only the texts that are kept become numbers, which saves most time.

    `best` is tracked only for a series that is given a direction.
    """

    def __init__(self, capacity: int, direction: Direction | None = None) -> None:
        self.pending: list[str] = []
        self.redrawn = False  # by a progress bar
        self.repeated = False  # until there is a new value
        self.printed_as = ""  # if not under its whole name
        self.printed = 0
        self.last = ""
        self.best: str | None = None
        self.not_finite_for = 0
        self._capacity = capacity
        self._direction = direction
        self._values = array("d")
        self._points = 0
        self._stride = 1

    def fold(self) -> None:
        texts = self.pending
        if not texts:
            return
        streak = next((n for n, text in enumerate(reversed(texts)) if math.isfinite(value_of(text))), None)
        self.not_finite_for = self.not_finite_for + len(texts) if streak is None else streak
        if self._direction:
            finite = [text for text in (self.best or "", *texts) if math.isfinite(value_of(text))]
            self.best = (min if self._direction == "min" else max)(finite, key=value_of, default=None)
        self._sample([text for text, _ in groupby([self.last, *texts])][1:] if self.repeated else texts)
        self.printed += len(texts)
        self.last = texts[-1]
        texts.clear()

    def curve(self, name: str, most: int) -> Curve:
        """At most `most` finite values, with the first and the last among them."""
        values = list(self._values)
        if (self._points - 1) % self._stride:
            values.append(value_of(self.last))
        finite = list(filter(math.isfinite, values))
        points = len(finite) if self._stride == 1 else max(len(finite), self._points - self.not_finite_for)
        return Curve(name, thinned(finite, most), points)

    def _sample(self, texts: list[str]) -> None:
        while (self._points + len(texts)) // self._stride > self._capacity:
            self._values = self._values[::2]
            self._stride *= 2
        self._values.extend(map(value_of, texts[-self._points % self._stride :: self._stride]))
        self._points += len(texts)
