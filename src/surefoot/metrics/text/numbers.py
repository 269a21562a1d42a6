"""Numbers as programs print them."""

import math
import re
from functools import lru_cache

from surefoot.metrics.quantities import plain, quantity

MISSING = "\x01"  # stands for a value that was left out, or printed as None
# Digits inside a name (top5, Acc@1, top-1, layer/3) are not numbers. The look-behinds follow the first character
# because the regex engine skips ahead quickly only to a pattern that starts with a character class.
_REST = (
    r"(?<![\w@.].)(?<!\w-.)(?<![A-Za-z]/.)"
    r"(?:(?<=\.)[0-9]++|(?<!\.)(?:(?<=[0-9])|(?=\.?[0-9]))[0-9]*+(?>(?:,[0-9]{3}(?![0-9]))*)(?>(?:\.[0-9]++|\.(?=[eE]))?))"
    r"(?>(?:[eE][-+]?[0-9]++)?)"
)
NUMBER = re.compile(f"([-+.0-9]{_REST})")
_NUMBER_OR_MISSING = re.compile(f"([-+.0-9{MISSING}](?:{_REST}|(?<={MISSING})))")
NOT_FINITE = r"(?<![\w/.])[-+]?(?i:nan|inf(?:inity)?)(?![\w/])"
VALUE = re.compile(
    rf"((?=[-+.0-9nNiI\x01])(?:[-+.0-9]{_REST}|{MISSING}|(?<!\d,){NOT_FINITE}))"
)  # `loss=0.3,nan=0` has two names
SLOT = "\0"  # stands for a value in the shape of a line
_MAY_NOT_BE_FINITE = re.compile(r"nan\b(?<!\w...)"), re.compile(r"inf(?<!\w...)(?:inity)?\b")
# A hash, UUID or path that is some name's value. It is neither a number nor a part of the next name.
_HASH = r"""[ "']*+(?=[\de-]*+[a-df])(?!\d++[a-f]\b)[\da-f-]{7,}+"""
_PATH = r"""(?<==)["']?(?!-?\.?\d)[\w.~-]*+(?:(?>(?:/[\w.-]++){2,})|/[\w-]++\.[\w.]++)"""
_IDENTIFIER = rf"""(?:{_HASH}|{_PATH})(?![\w./-]|["']? *[:=]| +[-+.]?\d)"""
_BAR = r" +\d+%(?= \d+/\d+ \[)"  # tqdm's, where it has no room to draw one
_NONE = r"(?i:none|null|nil|n/?a|n\.a\.|<na>|undefined)(?![\w/-]|\.\w)"
_END = r"(?=[ \t]*+(?:[,;}\n]|\Z))"
NO_VALUE = rf"{_NONE}|[-\N{{EN DASH}}\N{{EM DASH}}?]{{1,3}}(?![^\s,;|│}}\"'])"
_ABSENT = rf"""(?<=[\w"')\] ].)[ \t]*+(?:["']?{_NONE}["']?(?! *[:=])|(?:{NO_VALUE}|""|''|){_END})"""
# `mAP@.5:.95` is one name. Its colon is hidden behind a letter that looks like one.
NAME_COLON = "\N{MODIFIER LETTER TRIANGULAR COLON}"
_RANGE = r"(?:(?<=[@_]\.5:)|(?<=[@_]0\.5:)|(?<=[@_]0\.50:)|(?<=[@_P]50:))(?=(?:0?\.)?(?:95\b|\d+ ?[:=])|\.\d)"
_AFTER_A_NAME = re.compile(
    rf"[:=](?! \d\d?+[^\da-f%-])(?:(?<=[50]:)(?P<range>{_RANGE})|(?! ?\d{{1,6}}+[^\da-f%-])"
    rf"(?:(?P<identifier>{_IDENTIFIER}|{_BAR})|{_ABSENT}))"
)
_SPACED_NONE = re.compile(r" (?<=[\w|│] ) *+(?:None|null|N/A|n/a)(?=[ \t]*+(?:[,;|│\n]|\Z)| \w+ [-.\d])")
_DIGITS = re.compile(r"[^.eE]*(?:\.(\d*))?(?:[eE]([-+]?\d{1,4}))?")


def split_at_values(text: str, metric: str = "") -> list[str]:
    """Text and values by turns. Looking for NaN and infinity is slower, so it is done only where there may be one."""
    text = _AFTER_A_NAME.sub(_marked, text)
    if " None" in text or " null" in text or "/A" in text or " n/a" in text:
        text = _SPACED_NONE.sub(f" {MISSING}", text)
    lower = text.lower()
    if (words := _word_for_a_value(metric)) and plain(metric).rpartition(" ")[2] in lower:
        text = words.sub(_marked_unless_a_measure, text)
    if metric and metric in text:
        text = _name_alone(metric).sub(_marked_after_a_field, text)
    finite = _NUMBER_OR_MISSING if MISSING in text else NUMBER
    return (VALUE if any(hint.search(lower) for hint in _MAY_NOT_BE_FINITE) else finite).split(text)


def _marked(match: re.Match[str]) -> str:
    sign = match[0][0]
    return {"range": NAME_COLON, "identifier": f"{sign}?"}.get(match.lastgroup or "", f"{sign} {MISSING}")


def _marked_unless_a_measure(word: re.Match[str]) -> str:
    """`loss: mse` is a setting."""
    said = word[1] or ""
    return word[0] if quantity(said).better and plain(said) not in ("error", "err") else f"{word[0][0]} {MISSING}"


@lru_cache(maxsize=8)
def _word_for_a_value(metric: str) -> re.Pattern[str] | None:
    """Any lone word in the metric's place, such as `failed`, or a gap there before the next field."""
    if not (last := plain(metric).rpartition(" ")[2]):
        return None
    after_name = rf"""(?![ \t]*+[-+.]?\d)(?:(?<=(?i:{last}).)|(?<=(?i:{last})["' ].))"""
    word = rf"""[ \t]*+(?!["']?{NOT_FINITE})((?:not? )?[^\s\d,;|(){{}}\[\]:={MISSING}]*+)(?:\[\]|\(None\))?"""
    next_field = r"(?<=\S)(?<![:=])[ \t]+(?:\(|- |[\w/]++[:=])"
    empty = r"(?=[ \t]+[\w/]++(?: [A-Za-z]++)?[:=])"
    return re.compile(rf"[:=]{after_name}(?:{word}(?=[ \t]*+(?:[,;|}}\n]|\Z)|{next_field})|{empty})")


@lru_cache(maxsize=8)
def _name_alone(metric: str) -> re.Pattern[str]:
    """The metric with no colon and no value: at the end of a line, before a dash, or before a table's empty cell."""
    return re.compile(rf"{re.escape(metric)}(?: ++[|│](?= +[|│] *\n)|(?= ?\n| -[ \n]| [,|]))")


def _marked_after_a_field(name: re.Match[str]) -> str:
    before = name.string[max(0, name.start() - 40) : name.start()]
    in_table = name[0][-1] in "|│" and re.search(r"(?:^|\n) *[|│] *\Z", before)
    return f"{name[0]} {MISSING}" if in_table or re.search(r"\s[\d./]+[:,]?(?: [|-])? \Z", before) else name[0]


def value_of(text: str) -> float:
    """NaN for what is not a number."""
    try:
        return float(text)
    except ValueError:
        return value_of(_without_commas(text)) if "," in text else math.nan


def resolution_of(text: str) -> float:
    """The value of the last printed digit."""
    digits = _DIGITS.fullmatch(_without_commas(text))
    if digits is None:
        return 0.0
    return float(f"1e{min(int(digits[2] or 0) - len(digits[1] or ''), 308)}")


def _without_commas(text: str) -> str:
    # No one groups thousands after a zero, so that comma is a decimal mark.
    return text.replace(",", "." if text.lstrip("+-").startswith("0,") else "")
