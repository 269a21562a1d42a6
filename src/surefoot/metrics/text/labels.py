"""The name that stands before a value."""

import re
from functools import lru_cache
from typing import NamedTuple

from surefoot.metrics.quantities import quantity, split_named
from surefoot.metrics.text.numbers import NAME_COLON

_LONGEST_NAME = 100

# These two match the text reversed, since a name is known by where it ends. The separator takes in any quote, bracket
# or `tensor(` before the value.
SEPARATOR = (
    r"""[ \t]*(?P<wrapping>(?:\((?:[\w.]{0,20}[A-Za-z])?|[\["'$#]){0,3})(?:[ \t]*(?P<sign>[:=])[ \t]*["']?|[ \t]+)"""
    r"|\[(?=[a-z])"
)
_WORDS = r"(?:[)\]][\w%/@ ]{1,12}[(\[] ?)?(?>(?:[\w@%^]++|(?<=\w)(?:[-./+']|  ?)(?=[\w%])|(?<=\d)\.)+)"
_LABEL = re.compile(rf"""(?>{SEPARATOR})(?P<words>{_WORDS})""")
_SOURCE_FILE = re.compile(r"\.(?:py|pyx|c|cc|cpp|cu|h|hpp|rs|go|js|sh)$")  # a warning's file:line
# An option of a command, the end of a path, or a part of a name such as `epoch=3-val_loss=0.41`.
_IN_AN_ARGUMENT = re.compile(
    r"""(?:(?<![^\s"'\[])(?:--[\w.-]++[ =]|(?:~|\.{0,2})/[\w./-]++=)|(?:^[-_]|\w[?&])[\w./-]++=)$"""
)
# Words before a name that are no part of it: a log level, or the unit of the number before.
_LEAD_IN = re.compile(
    r"^(?:.*\b(?:METRIC|RESULT|INFO|DEBUG|WARNING|(?i:done|finished|completed?)) +)?"
    r"(?:(?:[mnu]?s|secs?|min|it/s|s/it|[KMG]i?B|and|with|[Tt]he) +)*"
)


class Label(NamedTuple):
    """`phrase` is the name with any words before it. A colon or an equals sign makes it `explicit`."""

    name: str
    phrase: str
    explicit: bool
    opens_list: bool


def label_of(gap: str, wanted: tuple[str, ...]) -> Label | None:
    """The name that `gap` ends with."""
    end = gap if len(gap) <= _LONGEST_NAME else _end_of(gap, wanted)
    match = _LABEL.match(end[::-1])
    if not match:
        return None
    if _IN_AN_ARGUMENT.search(end):
        return None
    words = match["words"][::-1].split()
    if words[1:] and match.end() == len(end):
        del words[0]  # the unit of the number before
    opens_list = end.endswith("[")
    return _label(" ".join(words), bool(match["sign"]), opens_list or bool(match["wrapping"]), opens_list)


def _end_of(gap: str, wanted: tuple[str, ...]) -> str:
    """The text that can hold a name. A wanted name is found even at the end of a flood with no space in it."""
    end = gap[-2 * _LONGEST_NAME :]
    for name in wanted:
        flood, mention, rest = end.rpartition(name)
        if len(flood) > _LONGEST_NAME and flood[-_LONGEST_NAME:].isalnum():
            return f", {mention}{rest}"
    return re.sub(r"\s{8,}", " " * 8, gap[-1000:])[-2 * _LONGEST_NAME :] if "        " in end else end


@lru_cache(maxsize=4096)
def _label(words: str, explicit: bool, wrapped: bool, opens_list: bool) -> Label | None:
    phrase = _LEAD_IN.sub("", words.replace(NAME_COLON, ":"))
    subject, _, verb = phrase.rpartition(" ")
    if subject and verb in ("is", "was") and (explicit or quantity(subject.rpartition(" ")[2]).better):
        phrase = subject
    name = _name_in(phrase.split()) if phrase else ""
    if len(name) > _LONGEST_NAME or not any(map(str.isalpha, name)) or _SOURCE_FILE.search(name):
        return None
    if wrapped and not explicit and not quantity(name).counts:
        return None  # `loss (0.3)` is an aside, and `Epoch [3/10]` is not
    return Label(name, phrase, explicit, opens_list)


def _name_in(words: list[str]) -> str:
    """An identifier or a counter is a whole name, unless the word before says which one is meant."""
    last, previous = words[-1], words[-2].lower() if len(words) > 1 else ""
    if last.lower() in ("epoch", "step", "iter", "iteration") and previous not in ("best", "per", "last", "max"):
        return last if not quantity(previous).better else " ".join(words[-3:])
    if "_" in last or "/" in last:
        qualified = previous in ("best", "min", "max", "ema", "baseline", "previous") or previous.endswith("'s")
        if qualified or (split_named(previous) and not quantity(last).split):
            return " ".join(words[-2:])
        return last
    return " ".join(words[-6:])
