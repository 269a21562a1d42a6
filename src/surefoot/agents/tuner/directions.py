"""Which way a strategy asks each setting to go."""

from collections.abc import Callable, Collection, Sequence

import numpy as np

from surefoot.agents.tuner.axis import Axis, Floats
from surefoot.core.agent import Hint
from surefoot.source.vocabulary import Phrases, learning_rate

BOLDER: Hint = "larger changes"
_LOOSENS = Phrases(r"subsample, colsample\w*, fraction, max features")  # less of these regularizes more
_ACCUMULATES = Phrases(r"accum\w*")
_WARMS_UP = Phrases(r"warm ?up")


def _rate(axis: Axis, key: str) -> int:
    return 1 if _WARMS_UP(key) else -learning_rate(key)


_WAYS: dict[Hint, Callable[[Axis, str], int]] = {
    "smaller model": lambda axis, key: -(axis.category in ("architecture", "embedding") and axis.cost > 0),
    "larger batches": lambda axis, key: axis.category == "efficiency" and not _ACCUMULATES(key),
    "more regularization": lambda axis, key: (axis.category == "regularization") * (-1 if _LOOSENS(key) else 1),
    "lower learning rate": _rate,
}


def ways(axes: Sequence[Axis], focus: Collection[str]) -> Floats:
    """For each axis: 1 for up, -1 for down and 0 for either."""
    asked = [way for hint, way in _WAYS.items() if hint in focus]
    return np.sign([float(sum(way(axis, axis.setting.number.key) for way in asked)) for axis in axes])
