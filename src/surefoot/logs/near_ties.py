"""Run-to-run noise, estimated from a log that ran everything once.

Many ideas do nothing, so their scores pile up around the incumbent's true level, and the pile is as wide as the noise.
It sits below the incumbent's own score, since a keep tends to be a lucky run. Both facts go into one likelihood:

    gain over the incumbent = the idea's effect + this run's luck - the incumbent's luck

Luck is normal. An effect is zero, or a help or a harm of heavy-tailed size. The incumbent's luck is hidden state, which
a keep replaces. The shares and sizes of effects are unknown, and are averaged out over a grid.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from surefoot.gate.statistics.noise import Array

_STEP = 0.5
_LUCK = np.arange(-7, 8) * _STEP  # in standard deviations, as are all sizes here
_CHANCE = np.exp(-(_LUCK**2) / 2) / np.exp(-(_LUCK**2) / 2).sum()
_APART = np.arange(-14, 15) * _STEP  # the incumbent's luck less this run's
_PAIRS = np.subtract.outer(np.arange(15), np.arange(15)) + 14
_BLUR = np.zeros((len(_APART), len(_LUCK)))  # averages this run's luck out of a density over `_APART`
_BLUR[_PAIRS, np.arange(len(_LUCK))[:, None]] = _CHANCE
_HELPS = np.array([1.0, 4.0, 16.0])  # median sizes
_HARMS = np.array([1.0, 2.0, 4.0, 8.0, 24.0])
# A world gives a share of its ideas to no effect, to one size of help and to one size of harm.
_WORLDS = np.array(
    [
        [idle, *((1 - idle) * helping * helps), *((1 - idle) * (1 - helping) * harms)]
        for idle, helping in product((0.1, 0.25, 0.5, 0.9), (0.1, 0.35))
        for helps, harms in product(np.eye(len(_HELPS)), np.eye(len(_HARMS)))
    ]
)
_CANDIDATES = 28
_MOST_STEPS = 300  # noise changes as a search goes on, and older rows add little precision
_FEWEST_STEPS = 12
_WIDEST = 8.0  # an interval that spans more than this factor says nothing useful


@dataclass(frozen=True, slots=True)
class Step:
    """A run's gain over the incumbent's recorded score. A gain of None starts again from a new baseline."""

    gain: float | None
    kept: bool


@dataclass(frozen=True, slots=True)
class Spread:
    """A standard deviation, with a 90% interval."""

    value: float
    low: float
    high: float


def near_tie_noise(steps: Sequence[Step], floor: float) -> Spread | None:
    """The noise of one run, never below `floor`, the last printed digit. None if these steps cannot tell."""
    steps = steps[-_MOST_STEPS:]
    if _surplus_ties(steps, floor):  # a change that had no way to act, under a fixed seed, samples no noise
        steps = [step for step in steps if step.gain != 0]
    sizes = [abs(step.gain) for step in steps if step.gain is not None]
    # Where hardly anything lost, the losers were not written down, and the pile has no lower half.
    losers = sum(step.gain is not None and step.gain <= 0 for step in steps)
    if len(sizes) < _FEWEST_STEPS or 4 * losers < len(sizes) or not any(sizes):
        return None
    typical = float(np.median([size for size in sizes if size]))
    lowest = max(floor, typical / 100)
    candidates = np.geomspace(lowest, max(3 * typical, 2 * lowest), _CANDIDATES)
    fits = _log_likelihoods(steps, candidates)
    weights = np.exp(fits - fits.max()).sum(axis=1)
    shares = (weights.cumsum() - weights / 2) / weights.sum()
    low, value, high = np.exp(np.interp((0.05, 0.5, 0.95), shares, np.log(candidates))).tolist()
    below_the_grid = lowest > floor and low < candidates[1]
    return None if below_the_grid or high > _WIDEST * low else Spread(value, low, high)


def repeats_exactly(steps: Sequence[Step], floor: float) -> bool:
    """Whether so many runs tie to the last digit that the task looks deterministic."""
    return _surplus_ties(steps, floor) >= max(3, len(steps) / 10)


def _surplus_ties(steps: Sequence[Step], floor: float) -> int:
    """The exact ties, if they outnumber the misses by a digit or two, which rounding alone would make as common."""
    ties = sum(step.gain == 0 for step in steps)
    return ties if ties > sum(0 < abs(step.gain or 0) < 2.5 * floor for step in steps) else 0


def _log_likelihoods(steps: Sequence[Step], candidates: Array) -> Array:
    """For each candidate noise and each world, by filtering the incumbent's luck through the steps."""
    fresh = np.broadcast_to(_CHANCE, (len(candidates), len(_WORLDS), len(_LUCK)))
    belief, total = fresh, np.zeros(fresh.shape[:2])
    for step in steps:
        if step.gain is None:
            belief = fresh
            continue
        effects = _effect_density(step.gain / candidates[:, None, None] + _APART)
        belief = _handed_over(belief, effects) if step.kept else belief * (effects @ _BLUR)
        evidence = belief.sum(axis=2)
        total += np.log(evidence / candidates[:, None])
        belief = belief / evidence[..., None]
    return total


def _handed_over(belief: Array, effects: Array) -> Array:
    """The belief about a kept run's luck, since that run is the incumbent now."""
    joint: Array = np.einsum("cwi,cwij->cwj", belief, effects[..., _PAIRS]) * _CHANCE
    return joint


def _effect_density(effect: Array) -> Array:
    """In each world, averaged over a step of the grid. A size with median m has the density m / (m + size)²."""
    below, above = effect - _STEP / 2, effect + _STEP / 2
    nothing = np.maximum(1 - np.abs(effect) / _STEP, 0)
    helps = _mass(np.maximum(below, 0), np.maximum(above, 0), _HELPS[:, None])
    harms = _mass(np.maximum(-above, 0), np.maximum(-below, 0), _HARMS[:, None])
    kinds = np.concatenate([nothing, helps, harms], axis=1) / _STEP
    density: Array = _WORLDS @ (kinds + 1e-200)  # a wild score must not round the likelihood to zero
    return density


def _mass(start: Array, end: Array, median: Array) -> Array:
    mass: Array = median * (end - start) / (median + start) / (median + end)
    return mass
