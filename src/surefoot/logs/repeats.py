"""Which rows of a log ran the same code. A false match would pass an idea's effect off as noise, so doubt says no."""

import re
from collections.abc import Sequence

from surefoot.logs import words
from surefoot.logs.log import Row

_SEED = re.compile(r"(?:^|_)(?:random_)?seeds?(?:_?\d+)?(?:_(?:to_|from_)?\d+)*(?=_|$)")
_AGAIN = re.compile(
    r"(?:^|_)(?:re_?run|re_?test|repeat|replicate|replica|again|unchanged|no_changes?|same_code)(?:_\d+)?(?=_|$)"
)
_RETEST = re.compile(r"(?:^|_)re_?(?:run|test)(?=_|$)")
_INCUMBENT = re.compile("seed|best|incumbent|unchanged|no.change", re.IGNORECASE)
_FILLER = re.compile(
    r"(?:^|_)(?:a|the|of|to|for|with|only|new|different|another|second|third|change|check|confirm|measure|noise|floor"
    r"|variance|sensitivity|test|current|best|incumbent|run(?:_\d+)?)(?=_|$)"
)


def same_code(rows: Sequence[Row]) -> list[list[Row]]:
    """The scored rows, grouped. Most groups have one row.

    A commit alone proves nothing, since many loops record the incumbent's beside a discard. The words must agree.
    """
    scored = [row for row in rows if row.score is not None]
    telling = 2 * len({row.commit for row in scored}) > len(scored)
    groups: list[list[Row]] = []
    by_commit: dict[str, list[Row]] = {}
    by_idea: dict[str, list[Row]] = {}  # tried on the present incumbent, or the incumbent itself
    incumbent: list[Row] = []
    placeholders = len({(row.commit, row.description) for row in scored}) == 1
    last: list[Row] = []  # the group of the row before
    for row in scored:
        idea, marked = _idea(row)
        group = by_commit.get(row.commit, [])
        if group and not placeholders and _follows_on(row, last, own_commit=group is last):
            group = last
        elif not (group and _matches(idea, marked, _idea(group[0])[0], telling)):
            on_incumbent = not idea and _means_incumbent(row, after_keep=bool(groups) and groups[-1] is incumbent)
            group = (incumbent if on_incumbent else by_idea.get(idea, [])) if marked else []
        if not group:
            group = []
            groups.append(group)
        group.append(row)
        last = group
        if row.kept and group is not incumbent:
            incumbent, by_idea = group, {}
        if idea:
            by_idea[idea] = group
        if words.HASH.fullmatch(row.commit):
            by_commit.setdefault(row.commit, group)
    return groups


def _idea(row: Row) -> tuple[str, bool]:
    """The description without the words that announce a repeat, and whether it had any."""
    text = words.key(row.description)
    bare = _AGAIN.sub("", _SEED.sub("", text))
    idea = _FILLER.sub("", bare).strip("_")
    if re.fullmatch(r"baseline(?:_\d+)?", idea):
        return "baseline", True
    return idea, bare != text


def _follows_on(row: Row, last: Sequence[Row], own_commit: bool) -> bool:
    """Whether a row reruns the one just before it. `own_commit` says that no other code was logged with its commit."""
    if row.commit != last[-1].commit:
        return False
    idea, marked = _idea(row)
    if not idea:
        return marked and (own_commit or not _INCUMBENT.search(row.description))
    same_words = idea in (_idea(last[0])[0], _idea(last[-1])[0])
    return same_words or (own_commit and not last[0].baseline and bool(_RETEST.search(words.key(row.description))))


def _matches(idea: str, marked: bool, earlier: str, telling: bool) -> bool:
    """Whether a row repeats an earlier one with its commit. `telling` says that commits differ as a rule."""
    if idea == earlier:
        return marked or telling
    return marked and telling and not idea


def _means_incumbent(row: Row, after_keep: bool) -> bool:
    """A new seed is tried on the incumbent. A bare "rerun" after a discard could be of either."""
    return after_keep or _INCUMBENT.search(row.description) is not None
