"""`surefoot cliff`, as JSON and as text."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Any

from surefoot.core.agent import Usage
from surefoot.core.text import counted, printable
from surefoot.methods.rehearse.cliff.pairs import Series
from surefoot.methods.rehearse.cliff.voting import PairResult
from surefoot.methods.rehearse.events import LATE_KEEPS
from surefoot.report.shares import Share, grouped_share
from surefoot.report.words import dollars, share_text, table

_KEEPS = {"0": range(1), "1": range(1, 2), "2": range(2, 3), "3-5": range(3, 6), "6-10": range(6, 11)}
_KEEPS["11+"] = range(11, 10**9)
_DEPTHS = {"1-2": range(1, 3), "3-5": range(3, 6), "6-10": range(6, 11), "11-20": range(11, 21), "21-50": range(21, 51)}
_DEPTHS["51+"] = range(51, 10**9)


@dataclass(frozen=True)
class Findings:
    """`repeats` holds a result for each pair in each repeat. `usages` leave out answers that were stored."""

    judge: str
    memory: str
    retrieval: str | None
    series: Sequence[Series]
    repeats: Sequence[Sequence[PairResult]]
    skipped: Sequence[str]
    usages: Sequence[Usage] = ()
    unanswered: int = 0

    @property
    def usd(self) -> float | None:
        prices = [usage.usd for usage in self.usages if usage.usd is not None]
        return sum(prices, 0.0) if len(prices) == len(self.usages) else None


@dataclass(frozen=True)
class _Score:
    pairs: int
    coverage: Share | None
    accuracy: Share | None

    def as_json(self, prefix: str = "") -> dict[str, Any]:
        keys: dict[str, Any] = {"pairs": self.pairs}
        for name, found in {"coverage": self.coverage, "accuracy": self.accuracy}.items():
            keys |= {name: found and found.value, f"{name}_interval": found and [found.low, found.high]}
        return {prefix + key: value for key, value in keys.items()}


def cliff_json(found: Findings) -> dict[str, Any]:
    parts = {"": _score(found.repeats), "early_": _score(found.repeats, _early), "late_": _score(found.repeats, _late)}
    return {
        "judge": found.judge,
        "memory": found.memory,
        "retrieval": found.retrieval,
        "tasks": len(found.series),
        **{key: value for prefix, score in parts.items() for key, value in score.as_json(prefix).items()},
        "by_keeps": [{"keeps": label, **score.as_json()} for label, score in _by_keeps(found)],
        "by_kind": [{"kind": label, **score.as_json()} for label, score in _by_kind(found)],
        "by_depth": list(_by_depth(found)),
        "repeats": [_score([each]).as_json() | _score([each], _late).as_json("late_") for each in found.repeats],
        "calls": len(found.usages),
        "unanswered": found.unanswered,
        "cost_usd": found.usd,
        "skipped": list(found.skipped),
    }


def cliff_text(found: Findings) -> str:
    whole = {"all": _score(found.repeats), "early": _score(found.repeats, _early), "late": _score(found.repeats, _late)}
    scores = [*whole.items(), *((f"after {label} keeps", score) for label, score in _by_keeps(found)), *_by_kind(found)]
    rows = [[label, f"{each.pairs:,}", share_text(each.coverage), share_text(each.accuracy)] for label, each in scores]
    gains = [
        [each["depth"], f"{each['experiments']:,}", f"{each['worked']:.0%}", _size(each["median_gain"])]
        for each in _by_depth(found)
    ]
    retrieval = f", with {found.retrieval} retrieval" if found.retrieval else ""
    lines = [
        f"Judge {found.judge} on {counted(len(found.series), 'task')}. Its memory is {found.memory}{retrieval}.",
        f"Late is after {LATE_KEEPS} or more keeps. Chance is 50%, and intervals are 95%.",
        *table(["", "pairs", "coverage", "selective accuracy"], rows),
        *_spread(found),
        "",
        "Gains by depth",
        *table(["experiment", "count", "worked", "median gain"], gains),
    ]
    if found.usages:
        failed = f" {counted(found.unanswered, 'question')} got no answer, and so no vote." * bool(found.unanswered)
        lines += ["", f"Made {counted(len(found.usages), 'call')}. Cost: {dollars(found.usd)}.{failed}"]
    return printable("\n".join(lines))


def _late(result: PairResult) -> bool:
    return result.match.keeps >= LATE_KEEPS


def _early(result: PairResult) -> bool:
    return not _late(result)


def _score(repeats: Sequence[Sequence[PairResult]], wanted: Callable[[PairResult], bool] = lambda _: True) -> _Score:
    """Pairs that share their better idea are one group, and so are a pair's repeats."""
    groups: dict[int, list[bool | None]] = defaultdict(list)
    for result in (result for results in repeats for result in results if wanted(result)):
        groups[id(result.match.better)].append(result.right)
    return _Score(
        pairs=sum(map(len, groups.values())) // len(repeats),
        coverage=grouped_share([right is not None for right in group] for group in groups.values()),
        accuracy=grouped_share([right for right in group if right is not None] for group in groups.values()),
    )


def _by_keeps(found: Findings) -> Iterator[tuple[str, _Score]]:
    for label, keeps in _KEEPS.items():
        score = _score([[each for each in results if each.match.keeps in keeps] for results in found.repeats])
        if score.pairs:
            yield label, score


def _by_kind(found: Findings) -> Iterable[tuple[str, _Score]]:
    kinds = {
        "one worked": _score(found.repeats, lambda result: not result.match.worse.worked),
        "both worked": _score(found.repeats, lambda result: result.match.worse.worked),
    }
    return [(label, score) for label, score in kinds.items() if score.pairs]


def _by_depth(found: Findings) -> Iterator[dict[str, Any]]:
    for label, depths in _DEPTHS.items():
        if tried := [each for series in found.series for each in series.experiments if each.depth in depths]:
            gains = [each.gain for each in tried if each.worked and each.gain is not None]
            worked, usual = sum(each.worked for each in tried) / len(tried), median(gains) if gains else None
            yield {"depth": label, "experiments": len(tried), "worked": worked, "median_gain": usual}


def _size(gain: float | None) -> str:
    return "none" if gain is None else f"{100 * gain:.2g}%" if abs(gain) < 0.1 else f"{gain:.0%}"


def _spread(found: Findings) -> list[str]:
    values = [100 * share.value for each in found.repeats if (share := _score([each]).accuracy)]
    if len(values) < 2:
        return []
    low, high = min(values), max(values)
    return [
        f"Over {len(values)} repeats, accuracy ran from {low:.1f}% to {high:.1f}%: a spread of {high - low:.1f} points."
    ]
