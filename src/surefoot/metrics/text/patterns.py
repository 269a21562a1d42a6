"""The values that the user's own pattern finds."""

import re
from collections.abc import Iterator
from functools import lru_cache, partial

from surefoot.metrics.text.gaps import IN_A_FILE_NAME
from surefoot.metrics.text.numbers import MISSING, NO_VALUE, NOT_FINITE
from surefoot.metrics.text.units import amount
from surefoot.metrics.text.wording import Wording, wording_before

_REACH = 1000
_DIGITS = re.compile(r"\d+")


class Pattern:
    def __init__(self, pattern: str, metric: str) -> None:
        self._pattern = re.compile(pattern, re.MULTILINE)
        self._wording = lru_cache(maxsize=256)(partial(wording_before, name=metric))
        self._earlier = ""
        self._lead = ""  # the fixed text before the last value

    def read(self, text: str) -> Iterator[tuple[Wording, str, str, str]]:
        """Each value with its unit and line. The lines before `text` are searched again, as a pattern may span them."""
        end = seen = len(self._earlier)
        text = self._earlier + text
        for match in self._pattern.finditer(text):
            group = next((n for n, captured in enumerate(match.groups(), 1) if captured is not None), None)
            if group and match.end() > seen and match[group].strip():
                yield self._found(text, match, group)
                end, self._lead = match.end(), _DIGITS.split(text[match.start() : match.start(group)])[-1]
        # A pattern for digits passes over a last value that has none.
        if re.search(r"[^\W\d]{2}", self._lead):
            absent = re.compile(
                rf"{re.escape(self._lead)}(?<!\w.{{{len(self._lead)}}})(?:{NO_VALUE}|{NOT_FINITE}|$)", re.M
            )
            for match in absent.finditer(text, end):
                yield self._wording(_start_of_line(text, match.start())), MISSING, "", ""
        self._earlier = text[text.find("\n", max(0, len(text) - _REACH)) + 1 :] if text[_REACH:] else text

    def _found(self, text: str, match: re.Match[str], group: int) -> tuple[Wording, str, str, str]:
        captured, start = match[group].strip(), match.start(group)
        rest = text[start : start + 200].lstrip().partition("\n")[0]
        value = amount(captured, clock=True) or amount(captured.rstrip("."), clock=True) or (captured[:40], "")
        # The unit, or the rest of a duration, may lie past the group.
        whole = amount(rest, clock=":" in captured)
        if whole and (whole[0] == value[0] or rest[len(value[0]) :].lstrip()[:1].isalpha()):
            value = whole
        lead = _DIGITS.sub("", _start_of_line(text, match.start()))
        in_file_name = IN_A_FILE_NAME.match(rest.removeprefix(value[0]))
        line = _start_of_line(text, start) + rest
        return self._wording("checkpoint" if in_file_name else lead), *value, line


def _start_of_line(text: str, end: int) -> str:
    return text[max(0, end - 200) : end].rpartition("\n")[2]
