"""The model of what ideas really do."""

from dataclasses import replace

import numpy as np
import pytest

from surefoot.gate.statistics.effects import Effects
from surefoot.gate.statistics.noise import Noise


def reordered(record, order):
    return replace(record, **{name: value[order] for name, value in arrays_of(record).items()})


def arrays_of(record):
    values = {name: getattr(record, name) for name in record.__dataclass_fields__}
    return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}


@pytest.mark.parametrize("seed", range(3))
def test_a_fit_does_not_depend_on_the_order_of_the_candidates(seed):
    random = np.random.default_rng(seed)
    gains, ones = random.normal(0, 3, 30), np.ones(30)
    prior = Effects.expected(Noise(np.geomspace(0.1, 10, 11), random.normal(size=11), repeats=2), gains, ties=False)
    order = random.permutation(len(prior.widths))
    shuffled = replace(reordered(prior, order), noise=reordered(prior.noise, order))
    first, second = (each.fitted(gains, ones, ones, ones, 1.0, 0.0).noise.log_weights for each in (prior, shuffled))
    assert second == pytest.approx(first[order])
