"""The normal and Student's t distributions, which NumPy lacks. SciPy would add a second to every command."""

import math

import numpy as np
from numpy.typing import NDArray

_EDGES = np.linspace(0, math.pi / 2, 8001)
_LOWEST, _HIGHEST, _STEPS = -37, 9, 256  # the table's ends, where it is all but 0 and 1, and its steps to a deviation
_GRID = np.arange(_LOWEST * _STEPS, _HIGHEST * _STEPS + 2) / _STEPS
_LOGS = np.log([math.erfc(x) / 2 for x in (_GRID / -math.sqrt(2)).tolist()])
_SLOPES = np.diff(_LOGS)


def normal_below(x: NDArray[np.float64]) -> NDArray[np.float64]:
    """The normal distribution function, to within 2 parts in a million of its value, in the tail too.

    It interpolates a table of `math.erfc`, since a call for each element takes 30 times as long.
    """
    place = (np.clip(x, _LOWEST, _HIGHEST) - _LOWEST) * _STEPS
    step = place.astype(np.intp)
    return np.exp(_LOGS.take(step, mode="clip") + (place - step) * _SLOPES.take(step, mode="clip"))


def student_reach(level: float, freedom: float) -> float:
    """The distance from zero within which t has the chance `level`. `freedom` may be a fraction, and is at least 1.

    With t = sqrt(freedom) tan(angle), the angle's density is a power of its cosine, on a range that a grid can cover.
    """
    freedom = max(freedom, 1)
    within = np.cumsum(np.cos((_EDGES[:-1] + _EDGES[1:]) / 2) ** (freedom - 1))
    return math.sqrt(freedom) * math.tan(np.interp(level * within[-1], np.append(0, within), _EDGES))
