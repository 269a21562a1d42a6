"""Reading a run's output as it streams."""

import re

from surefoot.core.config.task import Task
from surefoot.evidence.quantities import plain
from surefoot.runs.output.labels import label_of
from surefoot.runs.output.lines import Lines
from surefoot.runs.output.numbers import NOT_FINITE, NUMBER, split_at_values
from surefoot.runs.output.reading import Reading, Request, Tally
from surefoot.runs.output.routes import Router

_PATTERN_REACH = 1000
_CAPTURED = re.compile(rf"{NUMBER.pattern}(?![,._]?\d)|{NOT_FINITE}")


class OutputReader:
    """Reads names and numbers from any amount of output, in bounded memory, wherever a chunk cuts a line."""

    def __init__(self, task: Task | Request | None) -> None:
        self._request = request = task if isinstance(task, Request) else Request.of(task)
        self._pattern = _pattern_for(request)
        self._lines = Lines(request.metric)
        self._tally = Tally(request)
        self._router = Router(request, self._tally, scoring=not self._pattern)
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
        self._router.finish()
        return self._tally.reading(self._lines.tail(), source)

    def _read(self, text: str) -> None:
        self._router.read(text)
        if self._pattern:
            self._search(self._pattern, text)
        self._router.tidy()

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
    label = label_of(split_at_values(f"\n{request.metric}: ")[-1], ())
    if not request.metric or (label and plain(label.phrase) == plain(request.metric)):
        return None
    return re.compile(rf"""(?<![\w/]){re.escape(request.metric)}["']?[ \t]*[:=][ \t]*(\S+)""")
