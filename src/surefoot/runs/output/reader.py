"""Reading a run's output as it streams."""

import re
from collections.abc import Callable
from typing import NamedTuple

from surefoot.core.config.task import Task
from surefoot.evidence.quantities import plain, quantity
from surefoot.runs.output.layout import SLOT, Field, fields_of, is_progress_bar, repeats_values
from surefoot.runs.output.lines import Lines
from surefoot.runs.output.numbers import NOT_FINITE, NUMBER
from surefoot.runs.output.reading import Reading, Request, Tally
from surefoot.runs.output.series import Series

_REMEMBERED = 1 << 21  # characters of shapes
_PATTERN_REACH = 1000
_CAPTURED = re.compile(rf"{NUMBER.pattern}(?![,._]?\d)|{NOT_FINITE}")


class _Route(NamedTuple):
    """Where the numbers of one shape of line go. `fixed` holds its NaNs and infinities, which follow the slots."""

    slots: int
    sinks: list[tuple[Callable[[str], None], int]]
    fixed: list[str]


class OutputReader:
    """Reads names and numbers from any amount of output, in bounded memory and however it is cut into chunks."""

    def __init__(self, task: Task | Request | None) -> None:
        self._request = request = task if isinstance(task, Request) else Request.of(task)
        self._wanted = tuple(filter(None, (request.metric, request.curve)))
        self._pattern = _pattern_for(request)
        self._lines = Lines(request.metric)
        self._tally = Tally(request)
        self._routes: dict[str, _Route] = {}
        self._remembered = 0
        self._earlier = ""

    def feed(self, chunk: bytes) -> None:
        for text in self._lines.feed(chunk):
            self._read(text)

    @property
    def diverged(self) -> bool:
        """Whether the loss has become NaN and stayed so. A passing NaN does not count."""
        return self._tally.diverged()

    def finish(self, source: str = "the output") -> Reading:
        """`source` is what a `problem` calls the text."""
        self._read(self._lines.close())
        return self._tally.reading(self._lines.tail(), source)

    def _read(self, text: str) -> None:
        self._distribute(text)
        if self._pattern:
            self._search(self._pattern, text)
        if self._tally.fold() or self._remembered > _REMEMBERED:
            self._routes.clear()
            self._remembered = 0

    def _distribute(self, text: str) -> None:
        parts = NUMBER.split(text)
        numbers, routes, at = parts[1::2], self._routes, 0
        for shape in SLOT.join(parts[::2]).split("\n"):
            slots, sinks, fixed = routes.get(shape) or self._route(shape)
            if sinks:
                row = numbers[at : at + slots] + fixed
                for append, index in sinks:
                    append(row[index])
            at += slots

    def _route(self, shape: str) -> _Route:
        route = self._routes[shape] = _Route(shape.count(SLOT), [], [])
        self._remembered += len(shape) + 100
        fields = fields_of(shape, self._wanted)
        redrawn = bool(fields) and is_progress_bar(shape)
        repeated = redrawn and repeats_values(shape)
        for field in fields:
            if isinstance(field.value, str):
                route.fixed.append(field.value)
            index = field.value if isinstance(field.value, int) else route.slots + len(route.fixed) - 1
            for series in self._destinations(field):
                series.redrawn |= redrawn
                series.repeated |= repeated
                route.sinks.append((series.pending.append, index))
        return route

    def _destinations(self, field: Field) -> list[Series]:
        headed = f"{field.heading} {field.name}".lstrip()
        spellings = {plain(name) for name in (field.name, headed, field.phrase)}
        spellings |= {spelling.removeprefix("final ") for spelling in spellings}
        metric = self._request.metric
        if not metric or plain(metric) not in spellings:
            return [self._tally.series(field.name, field.heading)]
        if self._pattern:
            return []
        return [self._tally.scores, self._tally.series(metric, "" if quantity(metric).split else field.heading)]

    def _search(self, pattern: re.Pattern[str], text: str) -> None:
        """The lines before `text` are searched again, since a pattern may span several."""
        seen, text = len(self._earlier), self._earlier + text
        for match in pattern.finditer(text):
            group = next((n for n, captured in enumerate(match.groups(), 1) if captured is not None), None)
            if group and match.end() > seen and match[group].strip():
                number = _CAPTURED.match(match[group].strip())
                for series in (self._tally.scores, self._tally.series(self._request.metric)):
                    series.pending.append(number[0] if number else match[group][:40])
        self._earlier = (
            text[text.find("\n", max(0, len(text) - _PATTERN_REACH)) + 1 :] if text[_PATTERN_REACH:] else text
        )


def _pattern_for(request: Request) -> re.Pattern[str] | None:
    """The user's pattern, or one for a name that the general reader would cut short, such as `top 5 error`."""
    if request.pattern:
        return re.compile(request.pattern, re.MULTILINE)
    shape = NUMBER.sub(SLOT, request.metric)
    whole = any(plain(field.phrase) == plain(request.metric) for field in fields_of(f"{shape}: {SLOT}"))
    if whole or not request.metric:
        return None
    return re.compile(rf"""(?<![\w/]){re.escape(request.metric)}["']?[ \t]*[:=][ \t]*(\S+)""")
