"""What the words around a value say: which statement printed it, and whether that reports it or only mentions it."""

import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from surefoot.core.run import LineKind
from surefoot.metrics.quantities import plain, quantity, split_named
from surefoot.metrics.text.gaps import Gap
from surefoot.metrics.text.layout import Field, Layout, texts_of
from surefoot.metrics.text.numbers import SLOT


class Rank(IntEnum):
    """A value is taken from the lowest rank of line that has its name, and never from a `SETTING`."""

    REPORT = 0  # names and values, or words that announce a result
    WORDED = 1  # other words
    TABLE = 2  # a column of a printed table
    ASIDE = 3  # words that recall a value or warn of one
    SETTING = 4  # `patience for val_loss: 5`


class Wording(NamedTuple):
    """`fields` are the other names and words on the line, which may differ between two prints of one `kind`."""

    kind: LineKind
    rank: Rank
    fields: tuple[str, ...] = ()


def _set_of(words: str) -> frozenset[str]:
    return frozenset(words.split())


_RESULT = _set_of(
    "final finished done complete completed end ended after trained result results summary metric metrics score"
    " scores overall total mean average avg cv oof fold last"
)
_SETTING = _set_of("patience threshold tolerance tol delta weight coefficient")
_WARNING = _set_of("warning warn userwarning runtimewarning")
_RECALLING = _set_of(
    "best lowest highest min max minimum maximum worst previous prev old initial before baseline reference teacher"
    " target goal expected std stdev stddev deviation variance saved saving restored restoring resumed resuming loaded"
    " loading checkpoint ckpt config configuration args arguments namespace hparams hyperparameters settings options"
    " python command cmd"
)
_ASIDE = _SETTING | _WARNING | _RECALLING
_PREPOSITIONS = _set_of("for of in on to from than")
_FILLERS = _set_of(
    "info debug root main rank the with and at is am pm utc it set jan feb mar apr may jun jul aug sep oct nov dec"
    " mon tue wed thu fri sat sun"
)
_MOST_WORDS = 12
_WORD = re.compile(r"[^\W\d_]{2,}")
# Fields whose value is text, which a trial may change. What an `event` or a `msg` says stays, as words of the line.
_SAYS = r"""(?!(?:event|type|kind|tag|msg|message|fold|stat|agg)["']?[:=])"""
_TEXT_FIELD = re.compile(
    rf"""(?<![\w/.-]){_SAYS}([\w/.-]++)["']? ?"""
    r"""(?:[:=] ?(?:"[^"]*+"(?!:)|'[^']*+'(?!:))|=[^\s,;|()]++|: ++[\w/.?-]++(?=[,;}\t]| [-| ]))"""
)
_LATER_TEXT_FIELD = re.compile(r"([\w/.-]++): [\w/.-]++(?= [\w/])|\([^()]*+\)")
_OPEN_KEY = re.compile(r"\b\w++=$")  # the name after it has taken its value, as in `model=gbm depth=3`
_PATH = re.compile(r"(?<!\S)(?=\S*?(?:/|\.[a-z]))\S++")
_TAG = re.compile(
    r"\[[^\[\]]*+\]|^[^\]\[]*+\]|\[[^\[\]]*+$|^.*\b(?:INFO|DEBUG)\b(?::[\w.]++:|[ |-]+[\w.:]++ +[-|])?", re.S
)
_BEST = re.compile(r"(?i)best(?: |_(?:epoch|step|iter))")
_SAID_AFTER = re.compile(
    r"\W*+(?:best )?(so far|at epoch|from epoch|epochs? (?:with|without|since|ago)|is (?:too|above|below))\b"
)


def wordings(shape: str, layout: Layout, fields: list[Field]) -> Iterator[Wording]:
    """One for each of the line's `fields`."""
    texts, by_slot = texts_of(shape), {field.slot: field for field in fields}
    counters = {plain(field.name) for field in fields if quantity(field.name).counts}
    counters |= {"bar"} if layout.redrawn else set()
    names = {plain(field.name) for field in fields}
    words: list[str] = []
    tags: list[str] = []
    leads: dict[int, tuple[list[str], list[str], list[str]]] = {}
    for slot, (text, gap) in enumerate(zip(texts, layout.gaps, strict=True)):
        field, text = by_slot.get(slot), _without_unit(text[-300:], gap)
        name = gap.label.name if gap.label else ""
        text = _without_name(text, name)
        text, said, tagged, keys = _taken_apart(text, first=not leads)
        names.update(map(plain, [name, *keys]))
        tags = [*tags, *tagged][:_MOST_WORDS]
        # `Best epoch: 7, val_loss: 0.4` is all about the best.
        about = _words(name) if not field else ["best"] if not leads and _BEST.match(name) else []
        words = [*words, *said, *_ASIDE.intersection(about)][-_MOST_WORDS:]
        if field:
            touching = re.search(r"\w $", text) is not None and field.label.phrase != name
            leads[slot] = words, tags, [*said[-2:]] if touching else []
        elif slot == len(texts) - 1:
            names.update(_unreadable(_words(_PATH.sub(" ", texts[-1][:300].removeprefix(gap.unit)))[:_MOST_WORDS]))
    places: Counter[LineKind] = Counter()
    others = tuple(sorted(names - {""}))[:100]
    first_counter = min((field.slot for field in fields if quantity(field.name).counts), default=len(texts))
    for field in fields:
        words, tags, qualifiers = leads[field.slot]
        recalled = (
            field.slot < first_counter and _SAID_AFTER.match(texts[field.slot + 1]) and not _names_next(field, by_slot)
        )
        words = [*words, "previous"] if recalled else words
        kind = kind_of(field.name, field.heading, [*tags, *words], counters)
        yield Wording(replace(kind, place=places[kind]), _rank(words, tags, qualifiers, bool(counters)), others)
        places[kind] += 1


def wording_before(text: str, name: str) -> Wording:
    """For a value that the user's pattern found, on a line that starts with `text`."""
    words = [word for word in _words(_PATH.sub(" ", _TEXT_FIELD.sub(" ", text))) if word in _ASIDE]
    return Wording(kind_of(name, "", words), Rank.ASIDE if words else Rank.REPORT)


def rank_of_longer_name(name: str, metric: str) -> Rank:
    """By the words that `name` has before the metric."""
    words = _words(name)[: -len(_words(metric)) or None]
    return rank if (rank := _rank(words, [], words[-2:], True)) > Rank.WORDED else Rank.REPORT


def kind_of(name: str, heading: str = "", words: Iterable[str] = (), counters: Iterable[str] = ()) -> LineKind:
    return LineKind(
        name=plain(name).removeprefix("final "),
        split=split_named(heading) or "",
        words=tuple(sorted(set(_unreadable([*words, *["final"] * plain(name).startswith("final ")])))),
        counters=tuple(sorted(counters)),
    )


def own_words(kind: LineKind) -> set[str]:
    """Those that do more than announce a result."""
    return {word for word in kind.words if word not in _RESULT and not split_named(word)}


def is_aside(kind: LineKind) -> bool:
    return not _ASIDE.isdisjoint(kind.words)


def recalls(kind: LineKind) -> bool:
    return not _RECALLING.isdisjoint(kind.words)


def _rank(words: list[str], tags: list[str], qualifiers: list[str], counted: bool) -> Rank:
    """`qualifiers` are the last of `words`, where they touch the name."""
    last = qualifiers[-1] if qualifiers else ""
    if last in _SETTING or (last in _PREPOSITIONS and qualifiers[0] in _SETTING):
        return Rank.SETTING
    if last == "final":
        return Rank.REPORT
    if not _ASIDE.isdisjoint([*words, *tags]) or (last in _PREPOSITIONS and qualifiers[0] not in _RESULT):
        return Rank.ASIDE
    unknown = [word for word in words if not split_named(word) and word not in _PREPOSITIONS]
    plainly = not unknown or not _RESULT.isdisjoint(unknown) or (counted and last not in unknown)
    return Rank.REPORT if plainly else Rank.WORDED


@lru_cache(maxsize=1024)
def _taken_apart(text: str, *, first: bool) -> tuple[str, tuple[str, ...], tuple[str, ...], tuple[str, ...]]:
    """The text before a name without its paths and text fields, its words, its tags and the names of those fields."""
    keys = _TEXT_FIELD.findall(text) if ":" in text or "=" in text else []
    text = _TEXT_FIELD.sub(" ", text) if keys else text
    text = _PATH.sub(" ", text if first else _LATER_TEXT_FIELD.sub(" ", text))
    return text, tuple(_words(_TAG.sub(" ", text))), tuple(_words(" ".join(_TAG.findall(text)))), tuple(keys)


def _names_next(field: Field, by_slot: dict[int, Field]) -> bool:
    """Whether the words after a value belong to the next, as in `0.5 (best so far: 0.4)`."""
    return field.slot + 1 in by_slot and not quantity(by_slot[field.slot + 1].name).counts


def _without_name(text: str, name: str) -> str:
    at = text.rfind(name.split()[0].partition(":")[0]) if name else -1
    return _OPEN_KEY.sub("", text[:at]) if at >= 0 else text


def _without_unit(text: str, gap: Gap) -> str:
    """The `min` of `(2 min)` is no word of the line. That of `epoch 2 min loss` is."""
    if gap.link == text + SLOT:
        return ""
    rest = text.removeprefix(f" {gap.unit}") if gap.unit else text
    return text.removeprefix(gap.unit) if rest == text or rest.lstrip()[:1].isalpha() else rest


def _words(text: str) -> list[str]:
    return [word for word in _WORD.findall(text.lower()) if word not in _FILLERS]


def _unreadable(words: Iterable[str]) -> Iterator[str]:
    """A kind is stored, and a line may hold a password or hidden data. So a short hash stands for an unusual word."""
    for word in words:
        usual = word in _RESULT or word in _ASIDE or split_named(word)
        yield word if usual else f"#{zlib.crc32(word.encode()) & 0xFFFF:04x}"
