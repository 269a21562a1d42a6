"""The true level of the trial that another is compared with, at the time and on the hardware of that comparison.

A kept trial's own score was probably lucky. Many ideas built on it do little, so their scores pile up at its true
level, and they correct that luck at no cost in runs.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean, median
from typing import NamedTuple

import numpy as np

from surefoot.gate.statistics.effects import Effects
from surefoot.gate.statistics.noise import Array, Noise, normalised, run_density
from surefoot.gate.statistics.window import Sample, Window

_OFFSETS = np.linspace(-6, 6, 49)  # candidate levels, in deviations from the level that its own runs show
_GAINS = np.sinh(np.linspace(-4.5, 4.5, 121))
_HALF_LIFE = 40  # runs: the machine drifts, so the nearest runs count for most
_LEAST_WEIGHT = 0.25
_FALSE_PILE = 1e-4  # ideas can share a flaw, so no pile of them outweighs a few runs of the trial itself
_TOO_HIGH = (1.2, 2.0)  # standard errors

Stretch = tuple[Sample, ...]


class Pair(NamedTuple):
    """A trial's runs, and those of the trial `against` under the same conditions."""

    trial: int
    against: int
    score: float
    runs: int
    when: int
    stretch: Stretch


def stretches(samples: list[Sample], noise: Noise) -> list[Stretch]:
    """One trial's runs on one hardware, split where the level moved. A lone odd run is dropped."""
    found: list[Stretch] = []
    tolerance = noise.typical * (3.5 + 6 / noise.freedom) if len(samples) > 1 else 0

    def agrees(sample: Sample, stretch: Stretch) -> bool:
        return abs(sample.score - _level(stretch)) <= tolerance * math.sqrt(1 + 1 / len(stretch))

    for sample in samples:
        if found and agrees(sample, found[-1]):
            found[-1] += (sample,)
        elif len(found) > 1 and len(found[-1]) == 1 and agrees(sample, found[-2]):
            found[-2:] = [(*found[-2], sample)]
        else:
            found.append((sample,))
    return found


def pair_up(window: Window, against: Mapping[int, int], noise: Noise) -> list[Pair]:
    """A pair for each trial that shares hardware with its reference."""
    known: dict[tuple[int, str], list[Stretch]] = {}

    def nearest(reference: int, sample: Sample) -> Stretch | None:
        key = reference, sample.hardware
        if key not in known:
            known[key] = stretches([each for each in window.draws(reference) if each.hardware == key[1]], noise)
        return _nearest(known[key], sample) if known[key] else None

    pairs = []
    for trial, reference in against.items():
        matched = [(sample, stretch) for sample in window.draws(trial) if (stretch := nearest(reference, sample))]
        if matched:
            last, stretch = matched[-1]
            # Where a trial's own runs disagree beyond the noise, most of them speak for it, or else the worst.
            agreeing = stretches([sample for sample, other in matched if other is stretch], noise)
            own = max(agreeing, key=lambda each: (len(each), -_level(each)))
            pairs.append(Pair(trial, reference, _level(own), len(own), last.when, stretch))
    return pairs


def credibility(pairs: list[Pair], witnesses: Array, noise: Noise) -> Array:
    """How far each pair may speak for its reference's level and for the noise, from 1 down to 0.

    Luck flatters a kept trial, so ideas that do nothing pile up at or below its own runs. A pile well above them is
    one good idea, tried in many forms.
    """
    piles: dict[Stretch, list[float]] = {}
    for pair, witness in zip(pairs, witnesses, strict=True):
        if witness:
            piles.setdefault(pair.stretch, []).append(pair.score)
    heights = {
        own: (median(scores) - _level(own)) / (noise.typical * math.sqrt(1 / len(own) + 1.5 / len(scores)))
        for own, scores in piles.items()
    }
    trust: Array = np.interp([heights.get(pair.stretch, 0.0) for pair in pairs], _TOO_HIGH, (1.0, 0.0))
    return witnesses * trust


@dataclass(frozen=True, slots=True)
class Levels:
    """The evidence on each pair's reference. `near` weighs each other pair for it, and `own` each reference run."""

    raw_gains: Array
    runs: Array
    near: Array
    own: Array
    own_offsets: Array

    @classmethod
    def of(cls, pairs: list[Pair], witnesses: Array) -> "Levels":
        """`witnesses` marks the pairs that are one plain idea on their reference."""
        groups: dict[Stretch, int] = {}
        group = np.array([groups.setdefault(pair.stretch, len(groups)) for pair in pairs])
        centres = np.array([_level(stretch) for stretch in groups])
        scores, runs, when = np.array([(pair.score, pair.runs, pair.when) for pair in pairs]).T
        near = (group[:, None] == group) * _recency(when, when) * witnesses
        np.fill_diagonal(near, 0)
        references = [(index, each.score, each.when) for stretch, index in groups.items() for each in stretch]
        own_group, own_scores, own_when = np.array(references).T
        own = (group[:, None] == own_group) * np.maximum(_recency(when, own_when), _LEAST_WEIGHT)
        return cls(scores - centres[group], runs, near, own, own_scores - centres[own_group.astype(int)])

    def gains(self, effects: Effects) -> tuple[Array, Array]:
        """Each pair's gain over a level that its own runs had no part in, and that gain's variance over one run's."""
        unit = effects.noise.typical
        ideas = np.interp(self.raw_gains[:, None] / unit - _OFFSETS, _GAINS, effects.log_density(_GAINS * unit))
        own = np.log(run_density(self.own_offsets[:, None] / unit - _OFFSETS))
        chances = normalised(self.own @ own + np.log(normalised(self.near @ ideas) + _FALSE_PILE))
        offsets = chances @ _OFFSETS
        return self.raw_gains - unit * offsets, chances @ _OFFSETS**2 - offsets**2 + 1 / self.runs


def _recency(rows: Array, columns: Array) -> Array:
    weights: Array = np.exp2(-np.abs(rows[:, None] - columns) / _HALF_LIFE)
    return weights


def _level(stretch: Stretch) -> float:
    """The mean, without an extreme run that is far from the others."""
    if len(stretch) == 1:
        return stretch[0].score
    scores = [sample.score for sample in stretch]
    middle = median(scores)
    reach = 8 * median(abs(score - middle) for score in scores)
    return middle + fmean([score - middle for score in scores if abs(score - middle) <= reach])


def _nearest(found: list[Stretch], sample: Sample) -> Stretch:
    """The stretch that a run fell in. Between two, it is the one from its sitting, or else the harder to beat."""
    if len(found) == 1:
        return found[0]
    before = [stretch for stretch in found if stretch[0].when <= sample.when][-1:]
    after = [stretch for stretch in found if stretch[-1].when >= sample.when][:1]
    return max(before + after, key=lambda each: (any(run.sitting == sample.sitting for run in each), _level(each)))
