"""Sending each named value to its series, in a time that depends little on what else is printed."""

from collections import deque
from collections.abc import Callable, Iterable
from functools import cache, partial

from surefoot.evidence.quantities import plain, quantity
from surefoot.runs.output.familiar import Familiar
from surefoot.runs.output.labels import label_of
from surefoot.runs.output.layout import Field, Layout, Layouts, fields_of
from surefoot.runs.output.numbers import SLOT, split_at_values
from surefoot.runs.output.reading import Request, Tally
from surefoot.runs.output.series import Series

# Where the value in each slot of a line goes.
_Route = list[tuple[Callable[[str], None], int]]

_REMEMBERED = 1 << 21  # characters of shapes
_ALLOWANCE = 3000  # of new shapes and new names, which take about 50 microseconds each
_REFILL = 1 / 20_000  # for each character
_SUMMARY_LINES = 200
_SUMMARY_VALUES = 200  # on one line


class Router:
    """New shapes are read in full until they have used up an allowance, and are then skimmed for familiar names.

    A shape that comes again draws on a second allowance, and both refill slowly, so a name that keeps coming is picked
    up. Without `scoring`, values that are printed under the metric's name are left out.
    """

    def __init__(self, request: Request, tally: Tally, *, scoring: bool) -> None:
        self._metric, self._tally, self._scoring = request.metric, tally, scoring
        self._wanted = request.wanted
        self._familiar = Familiar(self._wanted)
        self._in_full = Layouts(partial(label_of, wanted=self._wanted))
        self._skimming = Layouts(self._familiar.label_of)
        self._by_shape: dict[str, tuple[int, _Route]] = {}
        self._by_layout = cache(self._familiar_route)
        self._destinations = cache(self._series_for)
        self._skimmed: deque[tuple[str, list[str]]] = deque(maxlen=_SUMMARY_LINES)
        self._met: set[int] = set()  # the hashes of skimmed shapes
        self._for_new, self._for_repeats = float(_ALLOWANCE), _ALLOWANCE / 3
        self._remembered = 0

    def read(self, text: str) -> None:
        parts = split_at_values(text)
        values, known, at = parts[1::2], self._by_shape, 0
        for shape in SLOT.join(parts[::2]).split("\n"):
            if SLOT in shape:
                slots, route = known.get(shape) or self._new(shape, values, at)
                for append, slot in route:
                    append(values[at + slot])
                at += slots
        self._for_new = min(_ALLOWANCE, self._for_new + len(text) * _REFILL)
        self._for_repeats = min(_ALLOWANCE, self._for_repeats + len(text) * _REFILL)

    def tidy(self) -> None:
        """Call it after each `read`."""
        if dropped := self._tally.fold():
            self._familiar.keep(self._tally.names)
        if dropped or self._remembered > _REMEMBERED:
            self._forget()

    def finish(self) -> None:
        """A run ends with its summary, so the last lines that were skimmed are read for the names that they lost."""
        for shape, values in self._skimmed:
            if layout := self._in_full.of(shape):
                fields = [f for f in fields_of(layout, self._wanted) if not self._familiar.has(f.label.name)]
                for append, slot in self._route(layout, fields):
                    append(values[slot])
        self._skimmed.clear()

    def _new(self, shape: str, values: list[str], at: int) -> tuple[int, _Route]:
        slots, mark = shape.count(SLOT), hash(shape)
        self._remembered += len(shape) + 30 * slots
        if self._for_new > 0:
            self._for_new -= self._learn(shape, slots)
        elif self._for_repeats > 0 and mark in self._met:
            self._for_repeats -= self._learn(shape, slots)
        else:
            self._met.add(mark)
            if slots <= _SUMMARY_VALUES:
                self._skimmed.append((shape, values[at : at + slots]))
            return slots, self._skim(shape)
        return self._by_shape[shape]

    def _skim(self, shape: str) -> _Route:
        """The names before it on its line can settle what a wanted name means, as in `Val IoU: 0.3 Acc: 0.9`."""
        if not (layout := self._skimming.of(shape)):
            return []
        wanted = [
            at for at, gap in enumerate(layout.gaps) if gap.label and self._familiar.may_be_wanted(gap.label.name)
        ]
        return self._by_layout(self._in_full.with_start(layout, shape, wanted[-1]) if any(wanted) else layout)

    def _familiar_route(self, layout: Layout) -> _Route:
        return self._route(layout, (f for f in fields_of(layout, self._wanted) if self._familiar.has(f.label.name)))

    def _learn(self, shape: str, slots: int) -> int:
        """Work out a shape in full. Returns what that takes from an allowance."""
        layout = self._in_full.of(shape)
        fields = fields_of(layout, self._wanted) if layout else []
        self._by_shape[shape] = slots, self._route(layout, fields) if layout else []
        if names := {field.label.name for field in fields} - self._familiar.names:
            self._familiar.add(names)
            self._skimming.forget()
            self._by_layout.cache_clear()
        return 1 + len(names)

    def _route(self, layout: Layout, fields: Iterable[Field]) -> _Route:
        route: _Route = []
        for field in fields:
            for series in self._destinations(field.name, field.label.phrase, field.heading):
                series.redrawn |= layout.redrawn
                series.repeated |= layout.repeated
                route.append((series.pending.append, field.slot))
        return route

    def _series_for(self, name: str, phrase: str, heading: str) -> list[Series]:
        spellings = {plain(spelling) for spelling in (name, f"{heading} {name}", phrase)}
        spellings |= {spelling.removeprefix("final ") for spelling in spellings}
        metric, tally = self._metric, self._tally
        if not metric or plain(metric) not in spellings:
            return [tally.series(name, heading)]
        return [tally.scores, tally.series(metric, "" if quantity(metric).split else heading)] if self._scoring else []

    def _forget(self) -> None:
        self._by_shape.clear()
        self._met.clear()
        self._by_layout.cache_clear()
        self._destinations.cache_clear()
        self._in_full.forget()
        self._skimming.forget()
        self._remembered = 0
