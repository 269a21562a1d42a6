"""A log's run-to-run noise, from the best evidence in it, and what a gain is worth against that noise."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist, fmean, median, pvariance
from typing import Literal

from surefoot.logs.log import Row, Segment
from surefoot.logs.near_ties import Step, near_tie_noise, repeats_exactly
from surefoot.logs.repeats import same_code

Source = Literal["stated", "repeats", "repeats and near-ties", "near-ties", "exact ties"]
LIKELY = 0.95  # the confidence at which a gain counts as real
_ENOUGH_REPEATS = 5
_NORMAL = NormalDist()
_NARROWEST = 1e-12  # of a score's size: differences below it are the arithmetic's own


@dataclass(frozen=True, slots=True)
class Noise:
    """The standard deviation of one run. `low` and `high` bound it at 90%, and it rests on `rows` rows."""

    value: float
    low: float
    high: float
    source: Source
    rows: int = 0

    @classmethod
    def stated(cls, value: float) -> "Noise":
        return cls(value, value, value, "stated")

    def confidence(self, gain: float, runs: int = 1, against: int = 1) -> float:
        """The chance that noise alone gives a smaller gain, between the means of `runs` and of `against` runs."""
        scale = math.sqrt(1 / runs + 1 / against)
        # Pearson and Tukey's weights average over a distribution from its 5%, 50% and 95% points.
        points = ((self.low, 0.185), (self.value, 0.63), (self.high, 0.185))
        return sum(weight * _NORMAL.cdf(gain / (noise * scale)) for noise, weight in points)


def estimate_noise(segment: Segment, stated: float | None = None) -> Noise | None:
    """None if the log cannot tell. A few repeats are sharpened by the near-ties, where the two agree."""
    floor = printed_step(segment.rows)
    if stated is not None:
        return Noise.stated(stated or floor / 100)  # with no noise, a gain of one digit is real
    repeats = _from_repeats(segment.rows, floor)
    if repeats and (repeats.rows > _ENOUGH_REPEATS or repeats.high == floor):
        return repeats
    ties = _from_ties(segment, floor)
    if repeats and ties and ties.source == "near-ties" and repeats.low <= ties.value <= repeats.high:
        return _combined(repeats, ties)
    return repeats or ties


def printed_step(rows: Sequence[Row]) -> float:
    """The value of a score's last printed digit. Some scores lose trailing zeros, so most of them decide."""
    steps = [max(row.resolution, _NARROWEST * abs(row.score)) for row in rows if row.score]
    return max(median(steps), 1e-100) if steps else _NARROWEST


def _from_repeats(rows: Sequence[Row], floor: float) -> Noise | None:
    groups = [[row.score or 0.0 for row in group] for group in same_code(rows) if len(group) > 1]
    count, freedom = sum(map(len, groups)), sum(len(group) - 1 for group in groups)
    squares = sum(len(group) * pvariance(group) for group in groups)
    if all(len(set(group)) == 1 for group in groups):  # a single tie may be a row that was written twice
        return Noise(floor, floor, floor, "exact ties", count) if freedom > 1 else None
    low, high = (math.sqrt(squares / _chi_square(share, freedom)) for share in (0.95, 0.05))
    return Noise(max(math.sqrt(squares / freedom), floor), max(low, floor), max(high, floor), "repeats", count)


def _chi_square(share: float, freedom: int) -> float:
    """A quantile: exact for one or two degrees of freedom, then Wilson and Hilferty's approximation."""
    if freedom == 1:
        return _NORMAL.inv_cdf((1 + share) / 2) ** 2
    if freedom == 2:
        return -2 * math.log(1 - share)
    spread = 2 / (9 * freedom)
    return freedom * (1 - spread + _NORMAL.inv_cdf(share) * math.sqrt(spread)) ** 3


def _from_ties(segment: Segment, floor: float) -> Noise | None:
    steps = [Step(gain, row.kept) for row, gain in segment.gains() if gain is not None or row.baseline]
    if repeats_exactly(steps, floor):
        return Noise(floor, floor, floor, "exact ties", sum(step.gain == 0 for step in steps))
    spread = near_tie_noise(steps, floor)
    if spread is None:
        return None
    close = sum(step.gain is not None and abs(step.gain) <= 3 * spread.value for step in steps)
    return Noise(spread.value, spread.low, spread.high, "near-ties", close)


def _combined(repeats: Noise, ties: Noise) -> Noise:
    """Weighted by precision on a log scale. The repeats are among the near-ties, so the interval does not narrow."""
    weights = [1 / math.log(1.01 * noise.high / noise.low) ** 2 for noise in (repeats, ties)]
    value = math.exp(fmean([math.log(repeats.value), math.log(ties.value)], weights))
    low, high = max(repeats.low, ties.low), min(repeats.high, ties.high)
    return Noise(value, min(low, value), max(high, value), "repeats and near-ties", max(repeats.rows, ties.rows))
