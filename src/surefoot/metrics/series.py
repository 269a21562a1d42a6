"""Every value printed under one name, summarised in bounded memory."""

import math
from array import array
from collections.abc import Callable
from functools import partial
from itertools import groupby

from surefoot.core.run import Curve
from surefoot.metrics.curves import thinned
from surefoot.metrics.text.numbers import MISSING, value_of
from surefoot.metrics.text.units import converted, factor, scaled
from surefoot.metrics.text.wording import Rank


class Series:
    """Add texts and call `fold`. Only the texts that are kept become numbers, which saves most time.

    It holds the values from the best rank of line that has had its name. `last` is empty if that one was missing.
    """

    def __init__(self, capacity: int) -> None:
        self.pending: list[str] = []
        self.redrawn = False  # by a progress bar
        self.repeated = False  # until there is a new value
        self.printed_as = ""  # if not under its whole name
        self._capacity = capacity
        self._start(Rank.ASIDE)

    def _start(self, rank: Rank) -> None:
        self.pending.clear()
        self.printed = 0
        self.last = ""
        self.not_finite_for = 0
        self._rank = rank
        self._unit: str | None = None  # of all that is held
        self._latest_other = (0, "")  # the count at the last value that came in another unit, and that unit
        self._values = array("d")
        self._points = 0
        self._stride = 1
        self._last_point = ""
        self._seen = 0

    def adder(self, unit: str, rank: Rank | None) -> Callable[[str], None]:
        """The quickest way to add the values from one place in a line. With no `rank` they count as the best so far."""
        if rank not in (None, Rank.REPORT) or (rank not in (None, self._rank) and self._has_values()):
            return partial(self.add, unit=unit, rank=rank)
        if rank is not None and rank < self._rank:
            self._start(rank)
        if self._unit is None:
            self._unit = unit
        return self.pending.append if unit == self._unit else partial(self.add, unit=unit, rank=rank)

    def add(self, text: str, unit: str = "", rank: Rank | None = Rank.REPORT) -> None:
        if rank is not None and rank != self._rank:
            if rank == Rank.SETTING or (rank > self._rank and self._has_values()):
                return
            if text != MISSING:
                self._start(rank)
        if unit != self._unit and (self._unit is None or not self._has_values()):
            self._unit = unit
        self.pending.append(text if unit == self._unit else converted(text, unit, self._unit or ""))
        if unit != self._unit:
            self._latest_other = self._seen + len(self.pending), unit

    @property
    def unit(self) -> str:
        """That of the last value."""
        count, unit = self._latest_other
        return unit if count and count == self._seen else self._unit or ""

    def value(self, unit: str | None = None) -> float:
        """The last value, in its own unit unless another is named. NaN if it does not convert."""
        known = unit is None or factor(self.unit, unit) is not None
        return scaled(value_of(self.last), self._factor(unit)) if known else math.nan

    def fold(self) -> None:
        if not self.pending:
            return
        texts = [text for text in self.pending if text != MISSING] if MISSING in self.pending else self.pending
        self.last = self.pending[-1].removeprefix(MISSING)
        self._seen += len(self.pending)
        if texts:
            self._take(texts)
        self.pending.clear()

    def curve(self, name: str, most: int, unit: str | None = None) -> Curve:
        """At most `most` finite values, with the first and the last among them."""
        values, by = list(self._values), self._factor(unit)
        if (self._points - 1) % self._stride:
            values.append(value_of(self._last_point))
        finite = list(filter(math.isfinite, values if by == 1 else (scaled(value, by) for value in values)))
        points = len(finite) if self._stride == 1 else max(len(finite), self._points - self.not_finite_for)
        return Curve(name, thinned(finite, most), points)

    def _has_values(self) -> bool:
        return bool(self._last_point) or any(text != MISSING for text in reversed(self.pending))

    def _factor(self, unit: str | None) -> float:
        return factor(self._unit or "", self.unit if unit is None else unit) or 1.0

    def _take(self, texts: list[str]) -> None:
        streak = next((n for n, text in enumerate(reversed(texts)) if math.isfinite(value_of(text))), None)
        self.not_finite_for = self.not_finite_for + len(texts) if streak is None else streak
        self._sample([text for text, _ in groupby([self._last_point, *texts])][1:] if self.repeated else texts)
        self.printed += len(texts)
        self._last_point = texts[-1]

    def _sample(self, texts: list[str]) -> None:
        while (self._points + len(texts)) // self._stride > self._capacity:
            self._values = self._values[::2]
            self._stride *= 2
        self._values.extend(map(value_of, texts[-self._points % self._stride :: self._stride]))
        self._points += len(texts)
