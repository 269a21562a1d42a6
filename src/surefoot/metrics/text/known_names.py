"""The names that are still read in a flood of lines that are all different, such as sampled text."""

import re
from collections.abc import Iterable
from functools import lru_cache

from surefoot.metrics.quantities import ERRORS, LOSSES, QUALITIES, plain, split_named
from surefoot.metrics.text.labels import SEPARATOR, Label, label_of

_USUAL = re.compile("|".join(f"{LOSSES} {ERRORS} {QUALITIES} epoch step iter iteration".split()))
# Reversed, like the separator: `val/top_acc` is a token, and `acc` its last word.
_TOKEN = re.compile(rf"(?>{SEPARATOR})\W*+(?P<token>(?=_*+(?P<word>[^\W_]*+))\w*+(?>(?:[-./]\w++)*))")


class KnownNames:
    """Every name that has been read, since a stale value would mislead; the wanted ones; and `val_acc` and its like."""

    def __init__(self, wanted: tuple[str, ...]) -> None:
        self._wanted = wanted
        self._spellings = [f" {plain(name)}" for name in wanted]
        self._wanted_words = tuple(spelling.rpartition(" ")[2] for spelling in self._spellings)
        self._may_matter = lru_cache(maxsize=8192)(self._may_end_a_name)
        self.may_be_wanted = lru_cache(maxsize=8192)(self._ends_like_a_wanted_name)
        self.names: set[str] = set()
        self._tokens: set[str] = set()

    def add(self, names: set[str]) -> None:
        self.names |= names
        self._tokens |= {end["token"] for name in names if (end := _TOKEN.match(f"{name}="[::-1]))}

    def keep(self, series: Iterable[str]) -> None:
        """Forget the names that are no part of the name of any of `series`."""
        remaining, names = "\n".join(series), self.names
        self.names, self._tokens = set(), set()
        self.add({name for name in names if name in remaining})

    def label_of(self, gap: str) -> Label | None:
        """Most gaps are turned away by their last token, which is quick to find."""
        end = _TOKEN.match(gap[::-1])
        if not end or not (end["token"] in self._tokens or self._may_matter(end["word"][:50])):
            return None
        label = label_of(gap, self._wanted)
        return label if label and self.has(label.name) else None

    def has(self, name: str) -> bool:
        if name in self.names:
            return True
        first, _, last = plain(name).removeprefix("final ").rpartition(" ")
        return bool(_USUAL.fullmatch(last) and (not first or split_named(first))) or self.may_be_wanted(name)

    def _ends_like_a_wanted_name(self, name: str) -> bool:
        """A heading or an outer key may supply the start of a wanted name, and a longer name may stand in for it."""
        spelling = f" {plain(name).removeprefix('final ')}"
        return any(wanted.endswith(spelling) or spelling.endswith(wanted) for wanted in self._spellings)

    def _may_end_a_name(self, reversed_word: str) -> bool:
        word = reversed_word[::-1].lower()
        return word == "is" or word.endswith(self._wanted_words) or _USUAL.fullmatch(word) is not None
