"""Patterns mean the same on every Python that Surefoot installs on."""

import re
from pathlib import Path

import pytest

import surefoot

POSSESSIVE_GROUP = re.compile(r"(?<!\\)\)(?:[*+?]|\{+[\d,]+\}+)\+")


@pytest.mark.parametrize(
    ("source", "found"),
    [("(?:ab)*+", True), ("(?:ab){{0,3}}+", True), ("(?>(?:ab)*)", False), (r"\)*+", False), ("[ab]++", False)],
)
def test_the_check_knows_a_possessive_group(source, found):
    assert bool(POSSESSIVE_GROUP.search(source)) == found


def test_no_group_has_a_possessive_quantifier():
    """Before 3.11.5, as on Debian 12, `(?:ab)*+` can swallow part of a failed try. Write `(?>(?:ab)*)`."""
    files = Path(surefoot.__file__).parent.rglob("*.py")
    lines = (f"{file.name}: {line}" for file in files for line in file.read_text().splitlines())
    assert list(filter(POSSESSIVE_GROUP.search, lines)) == []
