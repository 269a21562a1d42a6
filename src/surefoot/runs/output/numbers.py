"""Numbers as programs print them."""

import math
import re

# Digits inside a name (top5, Acc@1, top-1, layer/3) are not numbers. The look-behinds follow the first character
# because the regex engine skips ahead quickly only to a pattern that starts with a character class.
_NUMBER = (
    r"[-+.0-9](?<![\w@.].)(?<!\w-.)(?<![A-Za-z]/.)"
    r"(?:(?<=\.)[0-9]++|(?<!\.)(?:(?<=[0-9])|(?=\.?[0-9]))[0-9]*+(?:,[0-9]{3}(?![0-9]))*+(?:\.[0-9]++|\.(?=[eE]))?+)"
    r"(?:[eE][-+]?[0-9]++)?+"
)
NUMBER = re.compile(f"({_NUMBER})")
NOT_FINITE = r"(?<![\w/.])[-+]?(?i:nan|inf(?:inity)?)(?![\w/])"
VALUE = re.compile(rf"((?=[-+.0-9nNiI])(?:{_NUMBER}|(?<!\d,){NOT_FINITE}))")  # `loss=0.3,nan=0` has two names
SLOT = "\0"  # stands for a value in the shape of a line
_MAY_NOT_BE_FINITE = re.compile(r"nan\b(?<!\w...)"), re.compile(r"inf(?<!\w...)(?:inity)?\b")
# A hash, UUID or path that is some name's value. It is neither a number nor a part of the next name.
_HASH = r"""[ "']*+(?=[\de-]*+[a-df])(?!\d++[a-f]\b)[\da-f-]{7,}+"""
_PATH = r"""(?<==)["']?(?!-?\.?\d)[\w.~-]*+(?:(?:/[\w.-]++){2,}+|/[\w-]++\.[\w.]++)"""
_IDENTIFIER = re.compile(rf"""([:=])(?:{_HASH}|{_PATH})(?![\w./-]|["']? *[:=]| +[-+.]?\d)""")
_DIGITS = re.compile(r"[^.eE]*(?:\.(\d*))?(?:[eE]([-+]?\d{1,4}))?")


def split_at_values(text: str) -> list[str]:
    """Text and values by turns. Looking for NaN and infinity is slower, so it is done only where there may be one."""
    text = _IDENTIFIER.sub(lambda match: f"{match[1]}?", text)
    lower = text.lower()
    return (VALUE if any(hint.search(lower) for hint in _MAY_NOT_BE_FINITE) else NUMBER).split(text)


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
