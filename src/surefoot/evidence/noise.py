"""How much one run's score varies, from the trials that ran more than once."""

import math
from dataclasses import dataclass
from statistics import fmean, median_high
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from surefoot.evidence.window import Window

Array = NDArray[np.float64]

_REPEATS = 40
_HALF_LIFE = 80  # runs
_HALF_DISTANCE = 25  # deviations: noise changes as the score does
_DRIFT_GAP = 60  # runs: a repeat this long after the last is half drift
_LEAST_WEIGHT = 2.5
_CANDIDATES = 15
_WIDE = np.exp(np.linspace(-4, 6, 101))


class Repeat(NamedTuple):
    """A run less the mean of its trial's earlier runs, scaled to have the variance of one run."""

    residual: float
    tied: bool
    level: float
    when: int
    gap: int
    resumed: bool


@dataclass(frozen=True, slots=True)
class Noise:
    """A belief about the standard deviation of one run: candidate `values`, and the log of each one's weight."""

    values: Array
    log_weights: Array
    repeats: tuple[Repeat, ...]
    deterministic: bool

    @property
    def weights(self) -> Array:
        return normalised(self.log_weights)

    @property
    def typical(self) -> float:
        return math.exp(self.weights @ np.log(self.values))

    @property
    def freedom(self) -> float:
        """The degrees of freedom of a sample deviation that is as uncertain as this belief."""
        spread = float(self.weights @ np.log(self.values / self.typical) ** 2)
        return 0.5 + 0.5 / spread if spread > 1e-9 else math.inf


def normalised(log_weights: Array) -> Array:
    weights = np.exp(log_weights - log_weights.max(axis=-1, keepdims=True))
    shares: Array = weights / weights.sum(axis=-1, keepdims=True)
    return shares


def run_density(deviations: Array) -> Array:
    """The density of a run's error, up to a constant: normal, but with a few runs from a much wider Cauchy law."""
    squares = deviations**2
    density: Array = np.exp(-0.5 * np.minimum(squares, 200)) + 0.01 / (1 + squares / 9)
    return density


def measure_noise(window: Window, stated: float | None) -> Noise | None:
    """None until some trial has run twice, unless the user has stated the noise."""
    repeats = _repeats(window)
    size = max((abs(run.score) for run in window.runs[-3:] if run.score is not None), default=0.0)
    floor = max(window.resolution() / math.sqrt(12), min(size, 1e3) * 1e-13, 1e-30)
    if stated is not None:
        return Noise(np.array([max(stated, floor)]), np.zeros(1), repeats, deterministic=stated == 0)
    if not repeats:
        return None
    if _deterministic(repeats):
        ties = tuple(repeat for repeat in repeats if repeat.tied)
        return Noise(*_belief(np.full(len(ties), floor), np.ones(len(ties)), floor), repeats, deterministic=True)
    sizes = np.abs([repeat.residual for repeat in repeats])
    # A share of a small test set ties by chance, however many digits are printed.
    grain = min((size for size in sizes if size > floor), default=0.0)
    sizes = np.where(sizes > floor, sizes, max(floor, 0.3 * grain))
    return Noise(*_belief(sizes, _relevance(window, repeats, sizes), floor), repeats, deterministic=False)


def _repeats(window: Window) -> tuple[Repeat, ...]:
    found = []
    trials = window.history.trials
    for trial in {run.trial for run in window.runs if len(trials[run.trial].runs) > 1}:
        samples = window.samples(trial)
        for index, sample in enumerate(samples):
            if earlier := [each for each in samples[:index] if each.hardware == sample.hardware]:
                count, last = len(earlier), earlier[-1]
                residual = fmean([sample.score - each.score for each in earlier]) * math.sqrt(count / (count + 1))
                tied, resumed = sample.score == last.score, sample.sitting != last.sitting
                found.append(Repeat(residual, tied, sample.score, sample.when, sample.when - last.when, resumed))
    return tuple(sorted(found, key=lambda repeat: (repeat.when, repeat.level))[-_REPEATS:])


def _deterministic(repeats: tuple[Repeat, ...]) -> bool:
    """Whether repeats tie. A change over a resume, or a rare one, is the machine's."""
    ties = [repeat.tied for repeat in repeats if repeat.tied or not repeat.resumed][-12:]
    return len(ties) >= 2 and fmean(ties) > 0.8


def _relevance(window: Window, repeats: tuple[Repeat, ...], sizes: Array) -> Array:
    """Old repeats count for less, and so do those of much worse code. Together they never count for nothing."""
    _, _, levels, ends, gaps, _ = np.array(repeats, dtype=float).T
    incumbent = window.history.incumbent
    samples = window.samples(incumbent.id) if incumbent else []
    distances = np.abs(levels - (samples[-1].score if samples else levels[-1])) / (1.5 * median_high(sizes))
    halvings = (window.now - ends) / _HALF_LIFE + np.minimum(distances / _HALF_DISTANCE, 6)
    weights = 0.5**halvings / (1 + (gaps / _DRIFT_GAP) ** 2)
    relevance: Array = np.minimum(1, weights * max(1, _LEAST_WEIGHT / weights.sum()))
    return relevance


def _belief(sizes: Array, weights: Array, floor: float) -> tuple[Array, Array]:
    """The posterior under a prior that is flat in the logarithm, on candidates that span nearly all of it."""

    def log_likelihood(values: Array) -> Array:
        return np.log(run_density(sizes / values[:, None]) / values[:, None]) @ weights

    wide = median_high(sizes) * _WIDE
    wide = wide[wide >= floor * (1 - 1e-9)]
    ends = np.searchsorted(np.cumsum(normalised(log_likelihood(wide))), [0.005, 0.997])
    low, high = np.log(wide[ends])
    values = np.exp(np.linspace(low, high, _CANDIDATES))
    return values, log_likelihood(values)
