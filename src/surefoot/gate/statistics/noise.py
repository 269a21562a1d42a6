"""How much one run's score varies, for each version of the code.

A trial's own repeats say most. Code that scores alike is usually alike in noise, so the trials that ran more than once
form a chain in order of score, and what each shows is passed along it, less surely with each step.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from statistics import fmean, median, median_low
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from surefoot.core.history import History
from surefoot.core.trial import Trial
from surefoot.gate.statistics.window import Sample, Window, has_fixed_seed, ties_on_a_fixed_seed

Array = NDArray[np.float64]

_GRID = 80  # candidates for the logarithm of the noise
_CANDIDATES = np.linspace(-2.5, 3, 11)  # those that the gate weighs, in deviations of that logarithm
_BIAS = 0.5  # the prior favours more noise, since too little is the costlier mistake
_CHANGE, _MOST_CHANGE, _FAR = 0.05, 0.4, 100  # the chance that other code differs in noise: 1% more a deviation
_CHANGE_SIZE = 2.0  # of such a change, in the logarithm
# Throughout a study, noise goes with one of these powers of the way left to go, with these chances.
_POWERS, _POWER_CHANCES = (0.0, 0.5, 1.0), np.array([0.25, 0.25, 0.5])
_JUMP, _SHIFT = 12, 25  # times the usual step between two runs of a trial
_RATIOS = np.linspace(-6, 3, 46)


@dataclass(frozen=True)
class Noise:
    """A belief about the standard deviation of one run: candidate `values`, and the log of each one's weight.

    It rests on `repeats` runs, and the nearest code that had any scored `distance` away. With `fixed_seed`, repeats tie
    only because no seed could be varied. Unless the noise is `stated`, it is then unknown, and the values are the
    score's last digit: good for telling which score is better, and for no claim.
    """

    values: Array
    log_weights: Array
    repeats: int
    distance: float = 0.0
    deterministic: bool = False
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


class _Link(NamedTuple):
    """A trial in the chain: its level, the usual size of its residuals, and their likelihood for each candidate."""

    level: float
    size: float
    trial: int
    likelihood: Array


class Noises:
    """The noise of each trial's code. It is None until some trial has run twice, unless the user has stated it."""

    def __init__(self, window: Window, stated: float | None, without: int | None = None) -> None:
        self._window, self._stated = window, stated
        size = max((abs(run.score) for run in window.runs[-3:] if run.score is not None), default=0.0)
        self._floor = max(window.resolution() / math.sqrt(12), min(size, 1e3) * 1e-13, 1e-30)
        series = [each for each in _series(window) if each[0] != without]
        self._series, self._fixed_seed = _telling(series, has_fixed_seed(window.history.incumbent))
        self._repeats = sum(len(samples) - 1 for _, samples in self._series)
        self._known: dict[int, Noise | None] = {}

    def of(self, trial: Trial | None) -> Noise | None:
        key = trial.id if trial else -1
        if key not in self._known:
            self._known[key] = self._measure(self._window.samples(key) if trial else [], key)
        return self._known[key]

    def without(self, trial: int) -> "Noises":
        """By the other trials' repeats, where it is this one's runs that are in question."""
        others = {each for each, _ in self._series} - {trial}
        return Noises(self._window, self._stated, trial) if others else self

    def _measure(self, samples: list[Sample], trial: int) -> Noise | None:
        stated, flat = self._stated, np.zeros(1)
        if stated is not None:
            values = np.array([max(stated, self._floor)])
            return Noise(values, flat, self._repeats, 0, stated == 0, self._fixed_seed, stated=True)
        if not self._series:
            return None
        if self._fixed_seed or _ties(self._series):
            return Noise(np.array([self._floor]), flat, self._repeats, 0, _ties(self._series), self._fixed_seed)
        return self._chain.noise_at(samples[-1].score if samples else None, trial)

    @cached_property
    def _chain(self) -> "_Chain":
        scores = tuple((trial, tuple(sample.score for sample in samples)) for trial, samples in self._series)
        return _chain_of(scores, self._floor)


class _Chain:
    """The trials that ran more than once, each with its scores. No noise is taken to be under the `floor`."""

    def __init__(self, series: Sequence[tuple[int, Sequence[float]]], floor: float) -> None:
        self._series, self._floor = series, floor
        self._repeats = sum(len(scores) - 1 for _, scores in series)
        self.noise_at = lru_cache(maxsize=128)(self._noise_at)

    def _noise_at(self, level: float | None, trial: int) -> Noise:
        """For a trial that last scored `level`. One with no score is taken to be like the best."""
        chain, logs = self._links, self._logs
        place = next((place for place, link in enumerate(chain) if link.trial == trial), None)
        if place is None:
            own = _Link(chain[-1].level if level is None else level, 0.0, trial, np.ones(_GRID))
            place = after = sum(link.level <= own.level for link in chain)
        else:
            own, after = chain[place], place + 1
        worse, better = self._passed
        belief = np.tile(own.likelihood * np.exp(_BIAS * (logs - logs[-1]) * (self._repeats > 1)), (len(_POWERS), 1))
        belief = belief * (self._step(worse[place - 1], chain[place - 1], own) if place else 1)
        belief = belief * (self._step(better[after], chain[after], own) if after < len(chain) else 1)
        belief = _POWER_CHANCES @ belief
        low, middle, high = np.interp([0.16, 0.5, 0.84], (np.cumsum(belief) - belief / 2) / belief.sum(), logs)
        chosen = np.maximum(middle + _CANDIDATES * (high - low) / 2, logs[0])
        distance = min(abs(link.level - own.level) for link in chain)
        return Noise(np.exp(chosen), np.interp(chosen, logs, np.log(belief + 1e-300)), self._repeats, distance)

    @cached_property
    def _sizes(self) -> list[Array]:
        sizes = [np.abs(residuals(scores)) for _, scores in self._series]
        # A share of a small test set ties by chance, however many digits are printed.
        grain = min((size for each in sizes for size in each if size > self._floor), default=0.0)
        return [np.where(each > self._floor, each, max(self._floor, 0.3 * grain)) for each in sizes]

    @cached_property
    def _logs(self) -> Array:
        sizes = np.concatenate(self._sizes)
        return np.linspace(math.log(max(self._floor, sizes.min() / 50)), math.log(sizes.max() * 50), _GRID)

    @cached_property
    def _links(self) -> list[_Link]:
        links = (
            _Link(median(scores), median_low(sizes), trial, _likelihood(sizes, self._logs))
            for (trial, scores), sizes in zip(self._series, self._sizes, strict=True)
        )
        return sorted(links, key=lambda link: link[:3])

    @cached_property
    def _passed(self) -> tuple[list[Array], list[Array]]:
        """For each link, what it and all worse ones say of its noise, and what it and all better ones say."""

        def along(chain: list[_Link]) -> list[Array]:
            beliefs = [np.tile(chain[0].likelihood, (len(_POWERS), 1))]
            for before, link in pairwise(chain):
                beliefs.append(self._step(beliefs[-1], before, link) * link.likelihood)
            return beliefs

        return along(self._links), along(self._links[::-1])[::-1]

    @cached_property
    def _changes(self) -> Array:
        return normalised(-np.abs(self._logs[:, None] - self._logs) / _CHANGE_SIZE)

    def _step(self, belief: Array, start: _Link, end: _Link) -> Array:
        """What a belief about one trial's noise says of another's. It has a row for each power."""
        logs, belief = self._logs, belief / belief.sum()
        before, after = (_way_left(link.level) for link in (start, end))
        scales = min(before, after) > 0 and before > 3 * start.size and start.level * end.level > 0
        unexplained = abs(end.level - start.level)
        if scales and abs(shift := math.log(after) - math.log(before)) > 0.1:
            rows = zip(_POWERS, belief, strict=True)
            belief, unexplained = np.array([np.interp(logs - power * shift, logs, row) for power, row in rows]), 0.0
        changed = belief * np.minimum(_CHANGE + unexplained / _FAR / np.exp(logs), _MOST_CHANGE)
        passed: Array = belief - changed + changed @ self._changes + 1e-12
        return passed


_chain_of = lru_cache(maxsize=8)(_Chain)  # most runs are first runs, which leave it as it was


def known_noise(history: History, stated: float | None) -> Noise | None:
    """That of the incumbent, for whatever is shown to a person or an agent. None too where a fixed seed hides it."""
    noise = Noises(Window(history, finals=True), stated).of(history.incumbent)
    return noise if noise and noise.known else None


def own_spread(values: Sequence[float], usual: float, change: float) -> float:
    """The deviation of values over the `usual` one, given the prior chance that theirs is another altogether."""
    if len(values) < 2:
        return 1.0
    prior = change * normalised(-np.abs(_RATIOS) / _CHANGE_SIZE) + (1 - change) * (np.abs(_RATIOS) < 1e-9)
    belief = prior * _likelihood(np.abs(residuals(values)) / usual, _RATIOS)
    return math.exp(belief @ _RATIOS / belief.sum())


def residuals(scores: Sequence[float]) -> list[float]:
    """Each score less the mean of those before it, scaled to have the variance of one run.

    Scores beyond a jump are passed over, so that an outlier or a shift spoils only one residual. Once four runs show
    it to be a shift, it spoils none.
    """
    usual, found = _usual_step(scores), []
    for count, score in enumerate(scores[1:], 1):
        steps = [score - each for each in scores[:count] if abs(score - each) <= _JUMP * usual]
        if steps or len(scores) < 4 or not shifted(scores, count):
            steps = steps or [score - scores[count - 1]]
            found.append(fmean(steps) * math.sqrt(len(steps) / (len(steps) + 1)))
    return found


def shifted(scores: Sequence[float], place: int) -> bool:
    """Whether the step to one of a trial's scores is far too large to be the noise that the other steps show."""
    return len(scores) > 2 and 0 < _SHIFT * _usual_step(scores) < abs(scores[place] - scores[place - 1])


def _usual_step(scores: Sequence[float]) -> float:
    return median_low(abs(after - before) for before, after in pairwise(scores))


def normalised(log_weights: Array) -> Array:
    weights = np.exp(log_weights - log_weights.max(axis=-1, keepdims=True))
    shares: Array = weights / weights.sum(axis=-1, keepdims=True)
    return shares


def run_density(deviations: Array) -> Array:
    """The density of a run's error, up to a constant: normal, but with a few runs of any size."""
    squares = np.minimum(np.abs(deviations), 1e100) ** 2
    density: Array = np.exp(-0.5 * np.minimum(squares, 200)) + 0.004 / (1 + squares / 9) ** 0.6
    return density


def _likelihood(sizes: Array, logs: Array) -> Array:
    return normalised(np.log(run_density(sizes / np.exp(logs)[:, None])).sum(axis=1) - len(sizes) * logs)


def _way_left(level: float) -> float:
    """To a loss of 0 or a share of 1, and 0 for other scores. Levels are signed so that higher is better."""
    return -level if level < 0 else max(1 - level, 0.0)


Series = list[tuple[int, list[Sample]]]  # a trial, and its runs under one set of conditions


def _series(window: Window) -> Series:
    history, found = window.history, defaultdict(list)
    ends = [trial.id for trial in (history.baseline, history.incumbent) if trial]
    for trial in sorted({*ends, *(run.trial for run in window.runs)}):
        for sample in window.samples(trial) if len(history.trials[trial].runs) > 1 else ():
            found[trial, sample.hardware, sample.fixed_seed].append(sample)
    return [(key[0], samples) for key, samples in found.items() if len(samples) > 1]


def _telling(series: Series, fixed_seed: bool) -> tuple[Series, bool]:
    """The repeats that speak for the incumbent, and whether they tie because its seed is fixed.

    An edit can fix or free the seed, and ties from before it then say nothing of the code after it.
    """
    alike, others = (
        [each for each in series if each[1][0].fixed_seed == side] for side in (fixed_seed, not fixed_seed)
    )
    hidden = fixed_seed and _ties(alike, least=1)
    return alike if hidden or _ties(others, least=1) else series, hidden


def _ties(series: Series, least: int = 2) -> bool:
    """Whether the latest repeats tie. A change over a resume, or one between ties, is the machine's."""
    steps = sorted(
        (b.when, a.score == b.score, a.sitting == b.sitting) for _, each in series for a, b in pairwise(each)
    )
    ties = [tied for _, tied, one_sitting in steps if tied or one_sitting][-6:]
    return sum(ties) >= max(least, 2 * ties.count(False))
