"""What the text between two values says: a name for the one after it, and whether the one before it is a value at all.

The first gap of a line starts with a newline and the last one ends with one.
"""

import re
from typing import NamedTuple

from surefoot.metrics.quantities import SPLIT_KEY, split_named
from surefoot.metrics.text.labels import Label
from surefoot.metrics.text.numbers import SLOT
from surefoot.metrics.text.units import goes_on, unit_after

_NOT_A_VALUE = re.compile(rf"[:,']{SLOT}|[-._]\d|[A-Za-z]{{1,8}}\d+[A-Za-z]|x[\da-f]")  # a time, date, version or hash
# The rest of a file's name: its ending, a folder or another `name=value`.
IN_A_FILE_NAME = re.compile(
    rf"(?:[-_][\w=.{SLOT}-]*)?(?:\.[a-z]\w{{0,10}}+(?![:=])|/(?![\w{SLOT}])|/[a-z][\w-]*+[./])|[-_][A-Za-z][\w.-]*+="
)
_ENDS_A_PAIR = re.compile(rf"%?\s*+(?:$|[,;|()\[\]]|\.(?:\s|$)|[-+±]|[\w/@.-]++(?: [\w/@.-]++)? ?[ :=]\s*+{SLOT})")
_HEADING = re.compile(r"(?<![\w/.-])([A-Za-z]++)(?i:(?: set| results?| metrics)?\s*+(?:[:\]|>]|- )| epoch\b)")
_SPLIT_FIELD = re.compile(rf"""\b({SPLIT_KEY})["']?[ \t]*[:=][ \t]*+["']?([A-Za-z]++)(?![\w/.-])""", re.IGNORECASE)
# Quick tests on lower case, for a word that starts as a split's name does. They spare free text those two slow ones.
_SPLIT = "(?:tr|test|val|dev|learn)"
_MAY_HEAD = re.compile(rf"{_SPLIT}[a-z]{{0,7}}+(?: set| result| metrics| epoch|\s*+[-:\]|>])")
_MAY_STATE = re.compile(rf"""[:=][ \t"']*+e?{_SPLIT}""")
_BAR = re.compile(r"%\|(?:[\u2588-\u258f#]|  )")
_NESTING = re.compile(r"""(?:["']([^"']{1,60})["']\s*:\s*)?(\{)|\}""")


class Gap(NamedTuple):
    """All that reading a line needs from one gap, so that lines which differ only in free text have equal gaps.

    `braces` has the key of each object that opens, and None for each that closes. `splits` has fields such as
    `phase=val`. `in_list` is `, ` between two items, or else any comma or closing bracket that starts the gap.
    `unit` is that of the value before, and `link` the text by which that value goes on, as a duration or a fraction.
    """

    label: Label | None
    heading: str
    braces: tuple[str | None, ...]
    splits: tuple[tuple[str, str], ...]
    spoils_value: bool
    ends_pair: bool
    in_list: str
    unit: str
    link: str
    ends_line: bool
    starts_bar: bool


def gap_of(text: str, label: Label | None) -> Gap:
    last, lower = text.endswith("\n"), text.lower()
    start = text[:60] if last else text[:60] + SLOT
    unit, link = unit_after(start), goes_on(start)
    return Gap(
        None if link == start else label,
        _heading(text) if not last and _MAY_HEAD.search(lower[-200:]) else "",
        _braces(text) if not last and ("{" in text or "}" in text) else (),
        tuple(_SPLIT_FIELD.findall(text)) if _MAY_STATE.search(lower) else (),
        bool(_NOT_A_VALUE.match(start) or IN_A_FILE_NAME.match(start)),
        bool((link and "/" not in link) or _ENDS_A_PAIR.match(start.lstrip().removeprefix(unit) if unit else start)),
        ", " if text in (",", ", ") else text[:1] if text.startswith((",", "]")) else "",
        unit,
        link,
        text in ("\n", ".\n", "e\n", "e-\n"),
        _BAR.match(start) is not None,
    )


def _heading(text: str) -> str:
    """The split that is named ahead of the values, as in `Val: loss=0.3`."""
    # The last colon may be a name's own, as in CatBoost's `test: 0.68`.
    words = _HEADING.findall(text[-200:].rstrip(" \t").removesuffix(":"))
    return next(filter(split_named, reversed(words)), "")


def _braces(text: str) -> tuple[str | None, ...]:
    return tuple(key if opens else None for key, opens in _NESTING.findall(text))
