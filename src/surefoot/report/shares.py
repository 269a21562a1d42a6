"""A share of successes with its 95% interval, where the cases may come in groups that rise and fall together."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import sqrt

_Z = 1.96


@dataclass(frozen=True, slots=True)
class Share:
    value: float
    low: float
    high: float


def share(hits: int, cases: int) -> Share | None:
    """For independent cases. None if there are none."""
    return _wilson(hits / cases, cases) if cases else None


def grouped_share(groups: Iterable[Sequence[bool]]) -> Share | None:
    """The interval is that of as many independent cases as would vary as much as these groups do."""
    counts = [(sum(group), len(group)) for group in groups if group]
    if not counts:
        return None
    cases = sum(size for _, size in counts)
    value = sum(hits for hits, _ in counts) / cases
    scatter = sum((hits - value * size) ** 2 for hits, size in counts) / cases**2
    if scatter < 1e-12:  # nothing shows that a group's cases are independent
        return _wilson(value, len(counts))
    return _wilson(value, min(cases, value * (1 - value) / scatter * (1 - 1 / len(counts))))


def _wilson(value: float, cases: float) -> Share:
    pull = _Z**2 / cases
    centre, reach = value + pull / 2, sqrt(pull * value * (1 - value) + pull**2 / 4)
    return Share(value, max(0.0, (centre - reach) / (1 + pull)), min(1.0, (centre + reach) / (1 + pull)))
