"""What ideas really do, given what they measured: an empirical Bayes model of their effects.

An effect is zero, or comes from one of a few half-normal laws on either side of zero. The laws' shares are fitted to
the study's own trials (adaptive shrinkage, Stephens 2017), once for each candidate: a value of the noise, in a usual
study or on a plateau. Arrays are indexed by candidate, then trial, then law.
"""

import math
from dataclasses import dataclass, replace
from statistics import median
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from surefoot.gate.statistics.distributions import normal_below
from surefoot.gate.statistics.noise import Array, Noise

# Before any trial: a fifth of ideas do nothing and a quarter help. The smallest effects go either way alike.
_SIDES = np.array([0.0, 1, 1, 1, 1, -1, -1, -1, -1])
_WIDTHS = np.array([0, 1.5, 5, 18, 60, 1.5, 5, 18, 60])
_USUAL = np.array([0.2, 0.14, 0.08, 0.025, 0.005, 0.14, 0.24, 0.13, 0.04])
# Some studies are on a plateau, where next to nothing matters. Without this, their noise is taken for small effects.
_PLATEAU = np.where(_SIDES == 0, 0.92, _USUAL / 10)
_PLATEAU_ODDS = 0.2
_CLEAR_LOSS = np.array([0, 0, 0, 0, 0, 0, 0.5, 0.4, 0.1])
_ALL_BUT_NOTHING = 0.2  # of the ideas that do nothing, those that shift the random numbers and so do not tie
_PRIOR_TRIALS = 24
_WIDER_IDEAS = 0.1  # the chance that a study's ideas spread in a way that the prior does not foresee
_ROUNDS = 8
_ADDITIVE = 0.9  # the prior chance that changes do together about what they did apart
_TINY = 1e-300


class Belief(NamedTuple):
    """The posterior of effects for each candidate noise: chances of a gain and of no effect, mean and variance."""

    helps: Array
    zero: Array
    mean: Array
    variance: Array
    density: Array

    def of(self, index: int, scale: float = 1.0) -> "Belief":
        helps, zero, mean, variance, density = (values[:, index] for values in self)
        return Belief(helps, zero, scale * mean, scale**2 * variance, density)


@dataclass(frozen=True, slots=True)
class Effects:
    """The laws of effects, with the belief about noise that their fit leaves."""

    noise: Noise
    widths: Array
    shares: Array
    usual: NDArray[np.bool_]  # which candidates are in a usual study, and not on a plateau

    @classmethod
    def expected(cls, noise: Noise, gains: Array, ties: bool) -> "Effects":
        """The prior. Its unit is the noise, or follows the measured gains where those are far larger.

        Where an edit that does nothing `ties`, it is for the others.
        """
        sizes = np.abs(gains).tolist()
        odds = _USUAL * np.where(_SIDES == 0, _ALL_BUT_NOTHING if ties else 1, 1)
        usual = np.repeat([True, False], len(noise.values))
        shares = np.where(usual[:, None], odds / odds.sum(), _PLATEAU)
        log_weights = np.tile(noise.log_weights, 2) + np.where(usual, 0, math.log(_PLATEAU_ODDS))
        noise = replace(noise, values=np.tile(noise.values, 2), log_weights=log_weights)
        widths = np.maximum(noise.values, median(sizes) / 3)[:, None] * _WIDTHS
        widest = _WIDTHS.max() == _WIDTHS
        widths[:, widest] = np.maximum(widths[:, widest], max(sizes))
        return cls(noise, widths, shares, usual)

    def fitted(
        self, gains: Array, spreads: Array, weights: Array, tie_weights: Array, trust: float, stopped: float
    ) -> "Effects":
        """Fit the shares by EM. Scores that pile up around a parent's also say how large the noise is.

        Shares far from the prior's speak against a candidate too, but only as far as those scores are trusted.
        `stopped` trials have no score, and count as losses.
        """
        densities = _densities(gains, self._errors(spreads), self.widths)
        shares = prior = self.shares[:, :, None]
        for _ in range(_ROUNDS):
            counts = shares * (densities.swapaxes(1, 2) @ (weights[:, None] / (densities @ shares)))
            counts += stopped * _CLEAR_LOSS[:, None]
            shares = (counts + _PRIOR_TRIALS * prior) / (weights.sum() + stopped + _PRIOR_TRIALS)
        fit = np.log(densities @ shares)[:, :, 0] @ tie_weights
        fit += trust * _PRIOR_TRIALS * (prior * np.log(shares / prior)).sum(axis=(1, 2))
        noise = replace(self.noise, log_weights=self.noise.log_weights + self._or_wider_ideas(fit))
        return replace(self, noise=noise, shares=shares[:, :, 0])

    def _or_wider_ideas(self, fit: Array) -> Array:
        """Ideas can spread far more than the noise, but never less. So their spread says little against a small noise.

        In a usual study, each candidate has a part of the fit of the best that is at least twice as large.
        """
        values = self.noise.values
        larger = np.where(self.usual[:, None] & (values >= 2 * values[:, None]), fit, -np.inf).max(axis=1)
        either: Array = np.logaddexp(fit, larger + math.log(_WIDER_IDEAS))
        return either

    def log_density(self, gains: Array) -> Array:
        """How likely one run of a new idea is to measure each gain, averaged over the candidates."""
        weights = self.noise.weights
        widths = np.exp(weights @ np.log(self.widths + _TINY))
        errors = np.full((1, 1, 1), self.noise.typical**2)
        density: Array = _densities(gains, errors, widths[None])[0] @ (weights @ self.shares)
        return np.log(density)

    def beliefs(self, gains: Array, spreads: Array) -> Belief:
        errors = self._errors(spreads)
        parts = _densities(gains, errors, self.widths) * self.shares[:, None, :]
        pull = self.widths[:, None, :] ** 2 / (self.widths[:, None, :] ** 2 + errors)
        width = np.sqrt(pull * errors)
        # Within one law the posterior is a normal cut off at zero, `depth` deviations from its centre.
        depth = np.clip(_SIDES * gains[:, None] * np.sqrt(pull / errors), -3, 30)
        hazard = _normal(depth, 1.0) / normal_below(depth)
        means = _SIDES * np.maximum(_SIDES * gains[:, None] * pull + width * hazard, 0)
        variances = width**2 * np.clip(1 - hazard * (depth + hazard), 0.05, 1)
        return _mixed(parts, np.maximum(_SIDES, 0), 1 - np.abs(_SIDES), means, variances)

    def together(self, sources: list[Belief], alone: Belief, gain: float, spread: float) -> Belief:
        """The belief about a combination, from its own runs and its sources'. `alone` is that from its own runs."""
        errors = spread * self.noise.values**2
        zero = np.minimum(np.prod([source.zero for source in sources], axis=0), 0.999)
        total = np.sum([source.mean for source in sources], axis=0)
        mean = total / (1 - zero)
        variance = np.sum([source.variance for source in sources], axis=0) / (1 - zero) - zero * mean**2
        variance = np.maximum(variance, 0) + 0.1 * len(sources) ** 2 * self.noise.values**2 + (0.2 * mean) ** 2
        pull = variance / (variance + errors)
        centre, nothing = mean + pull * (gain - mean), np.zeros_like(mean)
        parts = (
            _ADDITIVE * zero * _normal(gain + nothing, errors),
            _ADDITIVE * (1 - zero) * _normal(gain - mean, variance + errors),
            (1 - _ADDITIVE) * alone.density,
        )
        helps = (nothing, normal_below(centre / np.sqrt(pull * errors)), alone.helps)
        zeros = (nothing + 1, nothing, alone.zero)
        moments = (nothing, centre, alone.mean), (nothing, pull * errors, alone.variance)
        return _mixed(*(np.array(columns).T for columns in (parts, helps, zeros, *moments)))

    def summary(self, belief: Belief) -> tuple[Array, Array, Array]:
        """The chance of a gain, and the effect's mean and deviation, over all candidates for the noise."""
        weights = self.noise.weights
        mean = weights @ belief.mean
        return weights @ belief.helps, mean, np.sqrt(weights @ (belief.variance + (belief.mean - mean) ** 2))

    def _errors(self, spreads: Array) -> Array:
        return self.noise.values[:, None, None] ** 2 * spreads[:, None]


def _densities(gains: Array, errors: Array, widths: Array) -> Array:
    """The density of a measured gain under each law: a half-normal effect plus a normal error is skew-normal."""
    widths = widths[:, None, :]
    variances = widths**2 + errors
    skew = _SIDES * gains[:, None] * (widths / np.sqrt(variances) / np.sqrt(errors))
    return 2 * _normal(gains[:, None], variances) * normal_below(skew) + _TINY


def _mixed(parts: Array, helps: Array, zero: Array, means: Array, variances: Array) -> Belief:
    density = parts.sum(axis=-1)
    shares = parts / density[..., None]
    mean = (shares * means).sum(axis=-1)
    variance = (shares * (variances + (means - mean[..., None]) ** 2)).sum(axis=-1)
    return Belief((shares * helps).sum(axis=-1), (shares * zero).sum(axis=-1), mean, variance, density)


def _normal(x: Array, variance: Array | float) -> Array:
    density: Array = np.exp(-0.5 * np.minimum(x * x / variance, 600)) / np.sqrt(2 * math.pi * variance)
    return density
