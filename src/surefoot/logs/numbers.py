"""Numbers as people write them in cells."""

import math
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Decimal = Literal["point", "comma"]

_CELL = re.compile(r"\$?([-+]?(?:\d+(?:[.,' ]\d+)*\.?|[.,]\d+))(?:[eE]([-+]?\d{1,3}))?\s?(%|[^\W\d_]{1,8}(?:/\w+)?)?")
_FORMS: dict[Decimal, re.Pattern[str]] = {
    "point": re.compile(r"([-+]?(?:\d*|[1-9]\d{0,2}(?:[,' ]\d{3})+))(?:\.(\d*))?"),
    "comma": re.compile(r"([-+]?(?:\d*|[1-9]\d{0,2}(?:[.' ]\d{3})+))(?:,(\d*))?"),
}
_LONGEST = 60


@dataclass(frozen=True, slots=True)
class Number:
    """A finite value, the value of its last printed digit, and any unit written after it."""

    value: float
    resolution: float
    unit: str


def number(cell: str, decimal: Decimal = "point") -> Number | None:
    match = _match(cell)
    form = match and _FORMS[decimal].fullmatch(match[1])
    if not match or not form:
        return None
    whole, fraction, exponent = re.sub("[.,' ]", "", form[1]), form[2] or "", int(match[2] or 0)
    value = float(f"{whole}.{fraction}0e{exponent}")
    # Nothing that a loop measures is this large or small, and arithmetic on it would overflow.
    if not math.isfinite(value) or abs(value) > 1e100 or 0 < abs(value) < 1e-100:
        return None
    return Number(value, float(f"1e{min(exponent, 100) - len(fraction)}"), match[3] or "")


def is_number(cell: str) -> bool:
    return _match(cell) is not None


def is_garbled(cell: str) -> bool:
    """Whether a cell that gave no number seems to hold one, unlike `n/a`, `OOM` or a spreadsheet's `#DIV/0!`."""
    return any(character.isdigit() for character in cell) and not cell.startswith("#")


def decimal_marks(cells: Iterable[str]) -> set[Decimal]:
    """The marks that some cell proves: `0,5` proves a comma, and `1,234` proves nothing."""
    proven: set[Decimal] = set()
    for cell in cells:
        if match := _match(cell):
            fitting = [decimal for decimal, form in _FORMS.items() if form.fullmatch(match[1])]
            if len(fitting) == 1:
                proven.update(fitting)
    return proven


def _match(cell: str) -> re.Match[str] | None:
    if len(cell) > _LONGEST:
        return None
    return _CELL.fullmatch(unicodedata.normalize("NFKC", cell).replace("\N{MINUS SIGN}", "-").strip("*` "))
