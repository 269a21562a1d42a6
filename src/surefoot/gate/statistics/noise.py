"""How much one run's score varies, from the trials that ran more than once."""

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from statistics import fmean, median_high, median_low
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from surefoot.core.history import History
from surefoot.core.trial import Trial
from surefoot.gate.statistics.window import Sample, Window, has_fixed_seed, ties_on_a_fixed_seed

Array = NDArray[np.float64]

_REPEATS = 40
_HALF_LIFE = 80  # runs
_FAR = 30  # deviations: code that scored this much worse may well have been noisier, by the factor below
_NOISIER = 3.5
_CHANCE_NOISIER = 0.15
_CHANCE_NOISIER_IF_HALVED = 0.8
_DRIFT_GAP = 60  # runs: a repeat this long after the last is half drift
_LEAST_WEIGHT = 2.5
_BIAS = 0.5  # the prior favours more noise, since too little is the costlier mistake
_JUMP = 25  # times a small step between two runs of a trial
_CANDIDATES = 11


class Repeat(NamedTuple):
    """A run less the mean of its trial's earlier runs, scaled to have the variance of one run."""

    residual: float
    tied: bool
    level: float
    when: int
    gap: int
    resumed: bool
    fixed_seed: bool


@dataclass(frozen=True)
class Noise:
    """A belief about the standard deviation of one run: candidate `values`, and the log of each one's weight.

    With `fixed_seed`, repeats tie only because no seed could be varied. Unless the noise is `stated`, it is then
    unknown, and the values are the score's last digit: good for telling which score is better, and for no claim.
    """

    values: Array
    log_weights: Array
    repeats: tuple[Repeat, ...]
    deterministic: bool
    fixed_seed: bool = False
    stated: bool = False

    @property
    def known(self) -> bool:
        return self.stated or not self.fixed_seed

    def must_tie(self, trial: Trial) -> bool:
        """Whether a trial draws random numbers, and would draw the same ones if it ran again."""
        return has_fixed_seed(trial) and (self.fixed_seed or self.deterministic or ties_on_a_fixed_seed(trial))

    def known_for(self, *trials: Trial) -> bool:
        return self.stated or not (self.fixed_seed or any(map(self.must_tie, trials)))

    @cached_property
    def weights(self) -> Array:
        return normalised(self.log_weights)

    @cached_property
    def typical(self) -> float:
        return math.exp(self.weights @ np.log(self.values))

    @cached_property
    def freedom(self) -> float:
        """The degrees of freedom of a sample deviation that is as uncertain as this belief."""
        spread = float(self.weights @ np.log(self.values / self.typical) ** 2)
        return 0.5 + 0.5 / spread if spread > 1e-9 else math.inf


def normalised(log_weights: Array) -> Array:
    weights = np.exp(log_weights - log_weights.max(axis=-1, keepdims=True))
    shares: Array = weights / weights.sum(axis=-1, keepdims=True)
    return shares


def run_density(deviations: Array) -> Array:
    """The density of a run's error, up to a constant: normal, but with a few runs of any size."""
    squares = deviations**2
    density: Array = np.exp(-0.5 * np.minimum(squares, 200)) + 0.004 / (1 + squares / 9) ** 0.6
    return density


def measure_noise(window: Window, stated: float | None) -> Noise | None:
    """None until some trial has run twice, unless the user has stated the noise."""
    repeats, fixed_seed = _telling(_repeats(window), has_fixed_seed(window.history.incumbent))
    size = max((abs(run.score) for run in window.runs[-3:] if run.score is not None), default=0.0)
    floor = max(window.resolution() / math.sqrt(12), min(size, 1e3) * 1e-13, 1e-30)
    if stated is not None:
        return Noise(np.array([max(stated, floor)]), np.zeros(1), repeats, stated == 0, fixed_seed, stated=True)
    if not repeats:
        return None
    if _deterministic(repeats):
        ties = tuple(repeat for repeat in repeats if repeat.tied)
        return Noise(
            *_belief(np.full(len(ties), floor), np.ones(len(ties)), np.zeros(len(ties)), floor),
            repeats,
            deterministic=True,
            fixed_seed=fixed_seed,
        )
    sizes = np.abs([repeat.residual for repeat in repeats])
    # A share of a small test set ties by chance, however many digits are printed.
    grain = min((size for size in sizes if size > floor), default=0.0)
    sizes = np.where(sizes > floor, sizes, max(floor, 0.3 * grain))
    return Noise(*_belief(sizes, *_relevance(window, repeats, sizes), floor), repeats, False, fixed_seed)


def known_noise(history: History, stated: float | None) -> Noise | None:
    """For what is shown to a person or an agent: None too where a fixed seed hides it."""
    noise = measure_noise(Window(history), stated)
    return noise if noise and noise.known else None


def _telling(repeats: tuple[Repeat, ...], fixed_seed: bool) -> tuple[tuple[Repeat, ...], bool]:
    """The repeats that speak for the incumbent, and whether they tie because its seed is fixed.

    An edit can fix or free the seed, and ties from before it then say nothing of the code after it.
    """
    alike = tuple(repeat for repeat in repeats if repeat.fixed_seed == fixed_seed)
    others = tuple(repeat for repeat in repeats if repeat.fixed_seed != fixed_seed)
    hidden = fixed_seed and _deterministic(alike, least=1)
    return alike if hidden or _deterministic(others, least=1) else repeats, hidden


def _repeats(window: Window) -> tuple[Repeat, ...]:
    series: dict[tuple[int, str], list[Sample]] = defaultdict(list)
    for trial in {run.trial for run in window.runs if len(window.history.trials[run.trial].runs) > 1}:
        for sample in window.samples(trial):
            series[trial, sample.hardware].append(sample)
    steps = [abs(after.score - before.score) for samples in series.values() for before, after in pairwise(samples)]
    jump = _JUMP * sorted(steps)[(len(steps) - 1) // 3] if steps else 0.0
    found = [_repeat(runs[index], runs[:index], jump) for runs in series.values() for index in range(1, len(runs))]
    return tuple(sorted(found, key=lambda repeat: (repeat.when, repeat.level))[-_REPEATS:])


def _repeat(sample: Sample, earlier: list[Sample], jump: float) -> Repeat:
    """Runs beyond a `jump` are passed over, so that an outlier or a shift spoils only one residual."""
    last = earlier[-1]
    steps = [step for each in earlier if abs(step := sample.score - each.score) <= jump] or [sample.score - last.score]
    residual = fmean(steps) * math.sqrt(len(steps) / (len(steps) + 1))
    tied, resumed = sample.score == last.score, sample.sitting != last.sitting
    return Repeat(residual, tied, sample.score, sample.when, sample.when - last.when, resumed, sample.fixed_seed)


def _deterministic(repeats: tuple[Repeat, ...], least: int = 2) -> bool:
    """Whether repeats tie. A change over a resume, or a rare one, is the machine's."""
    ties = [repeat.tied for repeat in repeats if repeat.tied or not repeat.resumed][-12:]
    return len(ties) >= least and fmean(ties) > 0.8


def _relevance(window: Window, repeats: tuple[Repeat, ...], sizes: Array) -> tuple[Array, Array]:
    """Each repeat's weight, which falls with age, and the chance that its code was noisier than the incumbent."""
    _, _, levels, ends, gaps, *_ = np.array(repeats, dtype=float).T
    incumbent = window.history.incumbent
    samples = window.samples(incumbent.id) if incumbent else []
    distances = np.abs(levels - (samples[-1].score if samples else levels[-1])) / (1.5 * median_high(sizes))
    weights = 0.5 ** ((window.now - ends) / _HALF_LIFE) / (1 + (gaps / _DRIFT_GAP) ** 2)
    weights = np.minimum(1, weights * max(1, _LEAST_WEIGHT / weights.sum()))
    noisier = _CHANCE_NOISIER * np.minimum(distances / _FAR, 1)
    shrunk = [bool(samples) and halved(level, samples[-1].score) for level in levels]
    return weights, np.where(shrunk, _CHANCE_NOISIER_IF_HALVED, noisier)


def halved(before: float, after: float) -> bool:
    """Whether a score has come over halfway to zero, as a loss does. Its noise has then most likely shrunk too."""
    return before * after > 0 and 2 * abs(after) < abs(before)


def _belief(sizes: Array, weights: Array, noisier: Array, floor: float) -> tuple[Array, Array]:
    """The posterior under a prior that is nearly flat in the logarithm, on candidates that span nearly all of it."""
    bias = _BIAS if len(sizes) > 1 else 0  # one repeat alone leaves a long tail already

    def log_likelihood(values: Array) -> Array:
        deviations = sizes / values[:, None]
        density = (1 - noisier) * run_density(deviations) + noisier * run_density(deviations / _NOISIER) / _NOISIER
        return np.log(density / values[:, None]) @ weights + bias * np.log(values)

    wide = np.geomspace(max(floor, median_low(sizes) / 30), median_high(sizes) * 300, 80)
    ends = np.searchsorted(np.cumsum(normalised(log_likelihood(wide))), [0.005, 0.997])
    low, high = np.log(wide[ends])
    values = np.exp(np.linspace(low, high, _CANDIDATES))
    return values, log_likelihood(values)
