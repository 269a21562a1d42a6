"""The unit that follows a number, and the same amount in another unit."""

import math
import re
from collections.abc import Iterable
from functools import lru_cache

from surefoot.metrics.text.numbers import MISSING, NOT_FINITE, NUMBER, SLOT, value_of


def _sizes(*rows: tuple[float, str]) -> dict[str, float]:
    return {unit: size for size, units in rows for unit in units.split()}


_SECONDS = _sizes(
    (1e-9, "ns nsec nanoseconds"),
    (1e-6, "us \N{MICRO SIGN}s \N{GREEK SMALL LETTER MU}s usec microseconds"),
    (1e-3, "ms msec msecs millis millisecond milliseconds"),
    (1, "s sec secs second seconds"),
    (60, "m min mins minute minutes"),
    (3600, "h hr hrs hour hours"),
    (86400, "d day days"),
)
_COUNTS = {"": 1.0} | _sizes((1e3, "k K thousand"), (1e6, "M million"), (1e9, "B G billion"), (1e12, "T trillion"))
_BYTES = _sizes(
    (1, "B bytes"),
    *((1000.0**n, f"{letter}B {letter.lower()}b {letter.lower()}B") for n, letter in enumerate("KMGT", 1)),
    *((1024.0**n, f"{letter}iB") for n, letter in enumerate("KMGT", 1)),
)
_PREFIXES = {"m": 1e-3, "": 1.0, "k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12, "P": 1e15}
_FAMILIES = (
    _SECONDS | {unit.title(): size for unit, size in _SECONDS.items() if len(unit) > 2},
    _COUNTS,
    _BYTES,
    *(
        {prefix + base: size for prefix, size in _PREFIXES.items() for base in bases.split()}
        for bases in ("FLOPs FLOPS FLOP flops", "J", "W", "Wh", "Hz", "bps")
    ),
)
_KNOWN = "|".join(unit for family in _FAMILIES for unit in family if unit)

# Letters that touch a number are its unit. After a space they may be the next name, as in `0.5 min: 0.2`.
_UNIT = re.compile(
    rf"( ?%|[^\W\d_]{{1,12}}+(?>(?:/[a-z]++)?)(?!\w)| ?[(\[](?:{_KNOWN}|%)[)\]]"
    rf"| (?!(?:min|[^s]) [\d{SLOT}])(?:(?:{_KNOWN})(?>(?:/[a-z]++)?)|it/s)(?![\w/.-]?\w| ?[:=]))"
)
_TIME_UNIT = rf" ?({'|'.join(_SECONDS)})(?![^\W\d])(?:,? (?:and )?|:)?"
_PART = re.compile(rf"(\d+(?:\.\d+)?){_TIME_UNIT}")
_CLOCK = re.compile(r"(?:(\d+) days?, )?(?:(\d+):)?(\d+):([0-5]\d(?:\.\d+)?)(?![:\d])")
_GOES_ON = re.compile(rf"{_TIME_UNIT}[\d{SLOT}]|:{SLOT}| ?/ ?{SLOT}")
_FRACTION = re.compile(rf"{NUMBER.pattern} ?/ ?(\d++(?>(?:,\d{{3}})*))(?![\w/]|\.\d)")
_LEADING = re.compile(rf"{NUMBER.pattern}(?![,._:]?\d)|{NOT_FINITE}")
_WITH_A_UNIT = re.compile(
    rf"(?![\da-f]{{7}})(?:[-+]?[\d.]++(?: ?(?:%|x|(?:{_KNOWN})(?:/[a-z]+)?),? ?(?:and )?|:|(?= ?[±+(*]|$))){{1,5}}"
    r"(?: ?(?:±|\+/?-|\() ?[\d.].*|\*)?"
)
_TIMING = re.compile(r"(?i)time\b|time_|elapsed|duration|latency|took|wall|\bsec")


def unit_after(text: str) -> str:
    """The unit that `text` starts with, where it follows a number. Empty if there is none."""
    return unit[1].strip(" ()[]") if (unit := _UNIT.match(text)) else ""


def goes_on(text: str) -> str:
    """The start of `text`, if it may lead from one part of an amount to the next, as in `1m 5s`, `1:05` or `9/10`."""
    return link[0] if (link := _GOES_ON.match(text)) else ""


def is_size(unit: str) -> bool:
    """As in `0.8M` or `1.2 GB`."""
    return bool(unit) and (unit in _COUNTS or unit in _BYTES)


def is_timing(name: str) -> bool:
    return _TIMING.search(name) is not None


def is_amount(text: str) -> bool:
    """Whether the whole of `text` is a number with a known unit, a number with its spread, or a fraction."""
    return len(text) < 60 and bool(_WITH_A_UNIT.fullmatch(text) or _FRACTION.fullmatch(text))


def amount(text: str, *, clock: bool) -> tuple[str, str] | None:
    """The number that `text` starts with, and its unit. A duration in parts is given in seconds.

    Only with `clock` is `1:05` a duration.
    """
    if (fraction := _FRACTION.match(text)) and not unit_after(text[fraction.end() :]):
        return f"{value_of(fraction[1]) / (value_of(fraction[2]) or math.nan):.12f}", ""
    if shown := _CLOCK.match(text):
        return (_total(zip(shown.groups("0"), (86400, 3600, 60, 1), strict=True)), "s") if clock else None
    parts: list[tuple[str, float]] = []
    at = 0
    while (part := _PART.match(text, at)) and (not parts or _SECONDS[part[2]] < parts[-1][1]):
        parts.append((part[1], _SECONDS[part[2]]))
        at = part.end()
    if parts and text[at : at + 1].isdigit() and text[at - 1] != " ":
        return None  # `1h30` leaves its last unit to be guessed
    if len(parts) > 1:
        return _total(parts), "s"
    if first := _PART.match(text):
        return first[1], unit_after(text[first.end(1) :]) or first[2]
    number = _LEADING.match(text)
    return (number[0], unit_after(text[number.end() :])) if number else None


def _total(parts: Iterable[tuple[str, float]]) -> str:
    return f"{sum(float(number) * size for number, size in parts):.12g}"


@lru_cache(maxsize=256)
def factor(unit: str, to: str) -> float | None:
    """What turns a number of `unit` into one of `to`. None if that cannot be known, as from `%` to a bare number."""
    (top, _, per), (new_top, _, new_per) = unit.partition("/"), to.partition("/")
    if unit == to:
        return 1.0
    sizes = next((family for family in _FAMILIES if top in family and new_top in family), None)
    return sizes[top] / sizes[new_top] if sizes and per == new_per else None


def scaled(value: float, by: float) -> float:
    """Without the rounding error that would turn 1.2 s into 1199.9999 ms."""
    return value if by == 1 else float(f"{value * by:.12g}")


def converted(text: str, unit: str, to: str) -> str:
    """`text` as it is, if the units do not convert."""
    by = factor(unit, to)
    return text if by is None or by == 1 or text == MISSING else repr(scaled(value_of(text), by))
