"""The names of the numbers in one line.

A line arrives as its shape: the text with `SLOT` in place of each number. Training prints a few shapes many times, so
each is worked out once.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from surefoot.evidence.quantities import SPLIT_KEY, plain, quantity, split_named, stated_split
from surefoot.runs.output.numbers import NOT_FINITE

SLOT = "\0"
_LONGEST_NAME = 100

_VALUE = re.compile(f"({SLOT}|{NOT_FINITE})")
# Between a name and its value, with any quote, bracket or `tensor(` around the value.
_SEPARATOR = re.compile(
    r"""(?:["']?[ \t]*(?P<sign>[:=])[ \t]*|[ \t]+)(?:(?:[A-Za-z][\w.]{0,20})?\(|[\["'$#]){0,3}[ \t]*$|(?<=[a-z])\[$"""
)
# Matched against the text reversed, since a name is known by where it ends.
_NAME = re.compile(r"(?:[)\]][\w%/@ ]{1,12}[(\[] ?)?(?:[\w@%^]|(?<=\w)(?:[-./+']|  ?)(?=[\w%])|(?<=\d)\.)+")
_NOT_A_VALUE = re.compile(rf"[:,]{SLOT}|[-._]\d|[A-Za-z]{{1,8}}\d+[A-Za-z]|x[\da-f]")  # a time, date, version or hash
_ENDS_A_PAIR = re.compile(rf"%?\s*(?:$|[,;|()\[\]]|\.(?:\s|$)|[-+±]|(?:[\w/@.-]+ ?){{1,2}}[ :=]\s*{SLOT})")
_ROUND = re.compile(rf"\s*(?:\[{SLOT}\]\s|{SLOT}:\t)")  # XGBoost and LightGBM; CatBoost
_TABLE_ROW = re.compile(r"\s*[|│┃]([^|│┃]+)[|│┃]([^|│┃]+)[|│┃]\s*")
_TQDM_BAR = re.compile(rf"%\||\[{SLOT}:{SLOT}[^\]]*(?:it/s|s/it)")
_KERAS_BAR = re.compile(rf"━|{SLOT}/{SLOT} \[[=>.]")
_REST_OF_LIST = re.compile(rf"(?:, ?{SLOT}){{1,7}}\]")
_SOURCE_FILE = re.compile(r"\.(?:py|pyx|c|cc|cpp|cu|h|hpp|rs|go|js|sh)$")  # a warning's file:line
_HEADING = re.compile(
    r"(?<![\w/.-])([A-Za-z]+)(?:(?: set| results?| metrics)?\s*(?:[:\]|>]|- )| epoch\b)", re.IGNORECASE
)
_SPLIT_FIELD = re.compile(rf"""\b({SPLIT_KEY})["']?[ \t]*[:=][ \t]*["']?([A-Za-z]+)(?![\w/.-])""", re.IGNORECASE)
_NESTING = re.compile(r"""(?:["']([^"']{1,60})["']\s*:\s*)?\{|\}""")
# Words before a name that are no part of it: a log level, or the unit of the number before.
_LEAD_IN = re.compile(
    r"^(?:.*\b(?:METRIC|RESULT|INFO|DEBUG|WARNING|(?i:done|finished|completed?)) +)?"
    r"(?:(?:[mnu]?s|secs?|min|it/s|s/it|[KMG]i?B|and|with|[Tt]he) +)*"
)
_PROSE = re.compile(r"(?:^| )(?:of|to|from|by|at|in|on|for|is|was|than|and|or|with|after|the|a|over|about)$")


@dataclass(frozen=True, slots=True)
class Field:
    """`value` is the index of a slot, or the text of a NaN or an infinity.

    `heading` is the split that the line names further left, as in `Val: loss=0.3`. `phrase` is the name with any
    words before it.
    """

    name: str
    value: int | str
    phrase: str = ""
    heading: str = ""


def is_progress_bar(shape: str) -> bool:
    return repeats_values(shape) or _KERAS_BAR.search(shape) is not None


def repeats_values(shape: str) -> bool:
    """tqdm redraws a value until there is a new one."""
    return _TQDM_BAR.search(shape) is not None


def fields_of(shape: str, wanted: tuple[str, ...] = ()) -> list[Field]:
    """`name: 1` and `name=1` always count. `name 1` counts where the name or the line shows it to be no sentence."""
    if row := _TABLE_ROW.fullmatch(shape):
        shape = f"{row[1].strip()}: {row[2].strip()}"
    found = [Field("iteration", 0)] if _ROUND.match(shape) else []
    counted, heading = bool(found), _stated_split(shape)
    parents: list[str] = []
    for before, value, after in _values(shape):
        heading = _heading(before) or heading
        _nest(parents, before)
        label = _label(_end_of(before, wanted), value != 0)
        if label is None or _NOT_A_VALUE.match(after):
            continue
        name, phrase, explicit = label
        if explicit or _stands_alone(name, after, counted, wanted):
            it = quantity(name)
            counted = counted or bool(it.counts)
            name = ".".join([*filter(None, parents[-3:]), name])
            if not found and " " in name and split_named(name.split()[0]):
                heading = name.split()[0]  # `Val Loss: 0.3 Acc: 0.9`
            field = Field(name, value, phrase, "" if it.split or it.bookkeeping else heading)
            found += _elements(field, after) if before.endswith("[") and after.startswith(",") else [field]
    return found


def _values(shape: str) -> Iterator[tuple[str, int | str, str]]:
    """Each value, with the text since the one before and the start of what follows."""
    slot = end = 0
    for match in _VALUE.finditer(shape):
        before, end = shape[end : match.start()], match.end()
        yield before, slot if match[0] == SLOT else match[0], shape[end : end + 60]
        slot += match[0] == SLOT


def _elements(first: Field, after: str) -> list[Field]:
    """A short list of results, such as a loss for each domain. Other lists are sizes and settings."""
    rest = _REST_OF_LIST.match(after)
    if not rest or isinstance(first.value, str) or not quantity(first.name).better:
        return []
    return [Field(f"{first.name}[{n}]", first.value + n, "", first.heading) for n in range(rest[0].count(SLOT) + 1)]


def _end_of(before: str, wanted: tuple[str, ...]) -> str:
    """The text that can hold a name. A wanted name is found even at the end of a flood with no space in it."""
    end = before[-2 * _LONGEST_NAME :]
    for name in wanted:
        flood, mention, rest = end.rpartition(name)
        if len(flood) > _LONGEST_NAME and flood[-_LONGEST_NAME:].isalnum():
            return f", {mention}{rest}"
    return re.sub(r"\s{8,}", " " * 8, before[-1000:])[-2 * _LONGEST_NAME :] if "        " in end else end


@lru_cache(maxsize=4096)
def _label(before: str, follows_number: bool) -> tuple[str, str, bool] | None:
    """The name that `before` ends with, its phrase, and whether a colon or an equals sign follows it."""
    separator = _SEPARATOR.search(before, max(0, len(before) - 40))
    match = separator and _NAME.match(before[: separator.start()][::-1])
    if not separator or not match:
        return None
    words = match[0][::-1].split()
    if follows_number and match.end() == separator.start() and len(words) > 1:
        del words[0]  # the unit of the number before
    phrase = _LEAD_IN.sub("", " ".join(words)).removesuffix(" is" if separator["sign"] else "")
    name = _name_in(phrase.split()) if phrase else ""
    if len(name) > _LONGEST_NAME or not any(map(str.isalpha, name)) or _SOURCE_FILE.search(name):
        return None
    if not separator["sign"] and separator[0].strip() and not quantity(name).counts:
        return None  # `loss (0.3)` is an aside, and `Epoch [3/10]` is not
    return name, phrase, bool(separator["sign"])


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


def _stands_alone(name: str, after: str, counted: bool, wanted: tuple[str, ...]) -> bool:
    if quantity(name).counts:
        return True
    if _PROSE.search(name.lower()):
        return False
    known = quantity(name.split()[-1]).better or "_" in name or plain(name) in map(plain, wanted)
    return counted or bool(known and _ENDS_A_PAIR.match(after))


@lru_cache(maxsize=256)
def _heading_in(text: str) -> str:
    return next((word for word in reversed(_HEADING.findall(text)) if split_named(word)), "")


def _stated_split(shape: str) -> str:
    """A field such as `"split": "val"` speaks for its whole line, wherever it stands."""
    return stated_split(_SPLIT_FIELD.findall(shape))


def _heading(before: str) -> str:
    # The last colon may be a name's own, as in CatBoost's `test: 0.68`.
    return _heading_in(before[-200:].rstrip(" \t").removesuffix(":"))


def _nest(parents: list[str], before: str) -> None:
    if "{" in before or "}" in before:
        for brace in _NESTING.finditer(before):
            if brace[0] != "}":
                parents.append(brace[1] or "")
            elif parents:
                parents.pop()
