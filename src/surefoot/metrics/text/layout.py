"""Which numbers on a line have names.

A line arrives as its shape: its text with `SLOT` in place of each value. Training prints a few shapes many times, so
each is worked out once. Shapes that differ only in free text have one layout, which is worked out once too.
"""

import re
from collections.abc import Callable
from functools import cache
from itertools import pairwise, takewhile
from typing import NamedTuple

from surefoot.metrics.quantities import plain, quantity, split_named, stated_split
from surefoot.metrics.text.gaps import Gap, gap_of
from surefoot.metrics.text.labels import Label
from surefoot.metrics.text.numbers import SLOT
from surefoot.metrics.text.units import is_timing

_LONGEST_LIST = 8
_ROUND = re.compile(rf"\s*+(?:\[{SLOT}\]\s|{SLOT}:\t)")  # XGBoost and LightGBM; CatBoost
_TABLE_ROW = re.compile(r"\s*+[|│┃]([^|│┃]++)[|│┃]([^|│┃]++)[|│┃]\s*+")
_TQDM_RATE = re.compile(rf"\[{SLOT}:{SLOT}[^\]]{{0,80}}(?:it/s|s/it)")
_KERAS_BAR = re.compile(rf"{SLOT}/{SLOT} \[[=>.]")
_PROSE = re.compile(r"(?:^| )(?:of|to|from|by|at|in|on|for|is|was|than|and|or|with|after|the|a|over|about)$")


class Layout(NamedTuple):
    """A `numbered` line starts with its boosting round. A bar is `redrawn`, and tqdm's values are `repeated` too."""

    gaps: tuple[Gap, ...]
    numbered: bool
    redrawn: bool
    repeated: bool


class Field(NamedTuple):
    """`name` has the keys of any objects around `label`. `heading` is the split that the line names elsewhere.

    An amount `in_parts` goes on past its slot. A value is `cut_off` if its line ends before its object does.
    """

    name: str
    slot: int
    label: Label
    heading: str = ""
    unit: str = ""
    in_parts: bool = False
    cut_off: bool = False


class Layouts:
    """The layouts of shapes, with the names that `label` finds. It remembers each gap until `forget` is called."""

    def __init__(self, label: Callable[[str], Label | None]) -> None:
        self._label = cache(label)
        self._gap = cache(lambda text: gap_of(text, self._label(text)))

    def of(self, shape: str) -> Layout | None:
        """None for a line with no name."""
        texts, numbered = texts_of(shape), _ROUND.match(shape) is not None
        if not numbered and not any(map(self._label, texts[:-1])):
            return None
        repeated = "%|" in shape or _TQDM_RATE.search(shape) is not None
        redrawn = repeated or "━" in shape or _KERAS_BAR.search(shape) is not None
        return Layout(tuple(map(self._gap, texts)), numbered, redrawn, repeated)

    def with_start(self, layout: Layout, shape: str, gaps: int) -> Layout:
        """A layout from elsewhere, with the names that `label` finds in its first `gaps`."""
        return layout._replace(gaps=(*map(self._gap, texts_of(shape)[:gaps]), *layout.gaps[gaps:]))

    def forget(self) -> None:
        self._label.cache_clear()
        self._gap.cache_clear()


def texts_of(shape: str) -> list[str]:
    """The text of each gap."""
    if row := _TABLE_ROW.fullmatch(shape):
        shape = f"{row[1].strip()}: {row[2].strip()}"
    return f"\n{shape}\n".split(SLOT)


def fields_of(layout: Layout, wanted: tuple[str, ...] = ()) -> list[Field]:
    """`name: 1` and `name=1` always count. `name 1` counts where the name or the line shows it to be no sentence."""
    gaps, counted = layout.gaps, layout.numbered
    found = [Field("iteration", 0, Label("iteration", "", False, False))] if counted else []
    heading = stated_split(field for gap in gaps for field in gap.splits)  # it speaks for its whole line
    parents: list[str] = []
    for slot, (before, after) in enumerate(pairwise(gaps)):
        heading, label = before.heading or heading, before.label
        for key in before.braces:
            if key is None:
                del parents[-1:]
            else:
                parents.append(key)
        if not label or not (label.explicit or _stands_alone(label.name, after, counted, wanted)):
            continue
        in_parts = bool(after.link) and _goes_on(label, gaps[slot + 1 : slot + 3], wanted)
        if (after.spoils_value and not in_parts) or (after.starts_bar and quantity(label.name).better):
            continue
        it = quantity(label.name)
        counted = counted or bool(it.counts)
        name = ".".join([*filter(None, parents[-3:]), label.name])
        if not found and " " in name and split_named(name.split()[0]):
            heading = name.split()[0]  # `Val Loss: 0.3 Acc: 0.9`
        cut_off = bool(parents) and after.ends_line
        field = Field(name, slot, label, "" if it.split or it.bookkeeping else heading, after.unit, in_parts, cut_off)
        found += _elements(field, gaps) if label.opens_list and after.in_list.startswith(",") else [field]
    return found


def _goes_on(label: Label, after: tuple[Gap, ...], wanted: tuple[str, ...]) -> bool:
    """`9/10` is a fraction for the metric and for accuracies, but not for `epoch` or `memory`.

    `1:05` is a duration under a name that says so, and `0:01:05` under a wanted name too.
    """
    if "/" in (link := after[0].link):
        it, is_metric = quantity(label.name), any(plain(label.name).endswith(plain(name)) for name in wanted[:1])
        return not it.counts and (it.better == "max" or is_metric)
    if link[0] != ":":
        return True
    return is_timing(label.name) or (after[1].link.startswith(":") and plain(label.name) in map(plain, wanted))


def _elements(first: Field, gaps: tuple[Gap, ...]) -> list[Field]:
    """A short list of results, such as a loss for each domain. Other lists are sizes and settings."""
    marks = [gap.in_list for gap in gaps[first.slot + 1 : first.slot + 1 + _LONGEST_LIST]]
    commas = len(list(takewhile(", ".__eq__, marks)))
    if marks[commas : commas + 1] != ["]"] or not quantity(first.name).better:
        return []
    label = first.label._replace(phrase="")
    return [Field(f"{first.name}[{n}]", first.slot + n, label, first.heading) for n in range(commas + 1)]


def _stands_alone(name: str, after: Gap, counted: bool, wanted: tuple[str, ...]) -> bool:
    if quantity(name).counts:
        return True
    if _PROSE.search(name.lower()):
        return False
    if counted or not after.ends_pair:
        return counted
    return bool(quantity(name.split()[-1]).better) or "_" in name or plain(name) in map(plain, wanted)
