"""Student's t distribution, which NumPy lacks."""

import math

import numpy as np

_EDGES = np.linspace(0, math.pi / 2, 8001)


def student_reach(level: float, freedom: float) -> float:
    """The distance from zero within which t has the chance `level`. `freedom` may be a fraction, and is at least 1.

    With t = sqrt(freedom) tan(angle), the angle's density is a power of its cosine, on a range that a grid can cover.
    """
    freedom = max(freedom, 1)
    within = np.cumsum(np.cos((_EDGES[:-1] + _EDGES[1:]) / 2) ** (freedom - 1))
    return math.sqrt(freedom) * math.tan(np.interp(level * within[-1], np.append(0, within), _EDGES))
