"""What the runs so far say about each recent trial. It depends on runs and keeps alone, never on verdicts."""

from dataclasses import dataclass

import numpy as np

from surefoot.core.history import History
from surefoot.core.trial import Trial
from surefoot.gate.statistics.effects import Belief, Effects
from surefoot.gate.statistics.levels import Levels, Pair, credibility, pair_up
from surefoot.gate.statistics.noise import Array, Noise, measure_noise
from surefoot.gate.statistics.window import Window

_HALF_LIFE = 60  # runs: good ideas get rarer as a study goes on
_PILE = 8  # fewer scores than this are no pile, and say little of the noise
_PASSES = 2  # the levels depend on the fit, and the fit on the levels


@dataclass(frozen=True, slots=True)
class Estimate:
    """A trial's effect: the chance that it is a gain, and its mean and `deviation`, shrunk for luck.

    `measured` is the gain before shrinking, with its standard `error`, from `runs` runs. `luck` is how far the
    reference's own runs seem to overstate its level.
    """

    probability: float
    gain: float
    deviation: float
    measured: float
    error: float
    runs: int
    luck: float


@dataclass(frozen=True, slots=True)
class Appraisal:
    """`against` names the trial that each is compared with. One with no estimate lacks noise or a reference run."""

    window: Window
    noise: Noise | None
    against: dict[int, int]
    estimates: dict[int, Estimate]


def appraise(history: History, stated_noise: float | None, linear: bool) -> Appraisal:
    window = Window(history)
    return appraise_with(window, measure_noise(window, stated_noise), linear)


def appraise_with(window: Window, noise: Noise | None, linear: bool) -> Appraisal:
    history = window.history
    references = ((trial, _reference(trial, history, linear)) for trial in window.trials() if window.samples(trial.id))
    against = {trial.id: reference for trial, reference in references if reference is not None}
    pairs = pair_up(window, against, noise) if noise else []
    if noise is None or not pairs:
        return Appraisal(window, noise, against, {})
    effects, gains, spreads, luck = _fit(window, noise, pairs)
    chances, means, deviations = effects.summary(_beliefs(history, effects, pairs, gains, spreads))
    rows = np.array([chances, means, deviations, gains, effects.noise.typical * np.sqrt(spreads), luck]).T.tolist()
    estimates = {
        pair.trial: Estimate(min(chance, 1.0), mean, deviation, gain, error, pair.runs, lucky)
        for pair, (chance, mean, deviation, gain, error, lucky) in zip(pairs, rows, strict=True)
    }
    return Appraisal(window, effects.noise, against, estimates)


def _reference(trial: Trial, history: History, linear: bool) -> int | None:
    """In a line, the kept trial that this one grew from. In a tree, or with no such trial, the incumbent."""
    ancestor = trial.parent if linear or trial.kept else None
    while ancestor is not None and not history.trials[ancestor].kept:
        ancestor = history.trials[ancestor].parent
    if ancestor is not None and (trial.kept or any(run.score is not None for run in history.trials[ancestor].runs)):
        return ancestor
    return None if trial.kept or history.incumbent is None else history.incumbent.id


def _fit(window: Window, noise: Noise, pairs: list[Pair]) -> tuple[Effects, Array, Array, Array]:
    trials = [window.history.trials[pair.trial] for pair in pairs]
    ideas = np.array([not trial.derived for trial in trials])
    witnesses = ideas * [float(trial.parent == pair.against) for trial, pair in zip(trials, pairs, strict=True)]
    count, witnesses = witnesses.sum(), credibility(pairs, witnesses, noise)
    trust = witnesses.sum() / count if count else 1.0
    recency = np.exp2([(pair.when - window.now) / _HALF_LIFE for pair in pairs])
    ties = recency * witnesses * min(1, witnesses.sum() / _PILE)
    levels = Levels.of(pairs, witnesses)
    effects = prior = Effects.expected(noise, levels.raw_gains)
    for _ in range(_PASSES):
        gains, spreads = levels.gains(effects)
        effects = prior.fitted(gains, spreads, recency * ideas, ties, trust)
    return effects, gains, spreads, gains - levels.raw_gains


def _beliefs(history: History, effects: Effects, pairs: list[Pair], gains: Array, spreads: Array) -> Belief:
    """A combination starts from what is known of its sources, which are older and so come first."""
    beliefs = effects.beliefs(gains, spreads)
    places = {pair.trial: place for place, pair in enumerate(pairs)}
    for trial, place in places.items():
        sources = history.trials[trial].sources
        if not sources or history.trials[trial].kept:
            continue
        if all(each in places and _direct(history, pairs[places[each]]) for each in (trial, *sources)):
            known = [beliefs.of(places[source]) for source in sources]
            combined = effects.together(known, beliefs.of(place), gains[place], spreads[place])
            for values, column in zip(beliefs, combined, strict=True):
                values[:, place] = column
    return beliefs


def _direct(history: History, pair: Pair) -> bool:
    """Whether the pair's gain is that of the trial's own change."""
    return history.trials[pair.trial].parent == pair.against
