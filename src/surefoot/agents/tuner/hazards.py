"""The chance that untried settings finish in time and do not crash."""

import math
from collections.abc import Sequence

import numpy as np

from surefoot.agents.tuner.axis import Axis, Floats


def normal_below(z: Floats) -> Floats:
    """The normal distribution function, to within 0.0003."""
    return (1 + np.tanh(0.7978846 * z + 0.0356774 * z**3)) / 2


class Pace:
    """Predicts the log of run time as linear in the positions, trusting the runs nearest to the centre, which is 0."""

    def __init__(self, axes: Sequence[Axis], points: Floats, seconds: Floats) -> None:
        steps = np.log([axis.factor for axis in axes])
        slopes = np.array([axis.cost for axis in axes]) * steps
        doubts = np.array([0.35 if axis.cost else 0.1 for axis in axes]) * steps
        logs = np.log(np.maximum(seconds, 1e-3))
        design = np.column_stack([np.ones(len(points)), points])
        precision = 1 / (0.1**2 + 0.003 * ((points * (slopes > 0)) ** 2).sum(1) ** 1.5)
        prior, firmness = np.array([logs.mean(), *slopes]), np.array([0.01, *doubts**-2])
        self._covariance = np.linalg.inv(np.diag(firmness) + (design.T * precision) @ design)
        self._slopes = self._covariance @ (firmness * prior + design.T @ (precision * logs))

    def log_seconds(self, points: Floats) -> tuple[Floats, Floats]:
        design = np.column_stack([np.ones(len(points)), points])
        return design @ self._slopes, np.sqrt(((design @ self._covariance) * design).sum(1) + 0.1**2)

    def chance_within(self, points: Floats, seconds: float) -> Floats:
        mean, deviation = self.log_seconds(points)
        return normal_below((math.log(seconds) - mean) / deviation)


def survival(candidates: Floats, worked: Floats, failed: Floats) -> Floats:
    """Each failure is blamed on the settings that went beyond all that worked, or else on values that never worked."""
    chance = np.ones(len(candidates))
    for point in failed:
        lowest, highest = worked.min(0), worked.max(0)
        edge = np.clip(point, lowest, highest)
        beyond = np.abs(point - edge) > 1e-9
        untested = ~np.isclose(worked, point).any(0)
        if beyond.any():
            way = np.clip((candidates[:, beyond] - edge[beyond]) / (point - edge)[beyond], 0, 1)
            blame = np.abs(point - edge)[beyond] + 0.5
            chance *= np.prod(1 - 0.98 * way**2 * blame / blame.sum(), axis=1)
        elif untested.any():
            chance *= 1 - 0.9 * np.isclose(candidates[:, untested], point[untested]).mean(1)
        chance *= 1 - 0.9 * np.exp(-((candidates - point) ** 2).sum(1))
    return chance
