"""Picks the next settings to try: the largest expected gain within reach of the best so far."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from surefoot.agents.tuner.axis import Axis, Floats
from surefoot.agents.tuner.hazards import Pace, normal_below, survival
from surefoot.agents.tuner.record import Point, Tried, canonical
from surefoot.agents.tuner.surrogate import P, Surrogate, warped

_MODELLED = 80  # points; the nearest ones say the most, and a proposal's cost stays flat
_FAILURES = 40
_DRAWS = 300
P.update(reach=1.5, explore=1.0, thrift=0.02, early=1.0, grow=0.0, chg=0.02, shrink=0.9, least=0.6)


class Search:
    """One proposal. Positions are measured from `parent`, the values in the code that is to be edited."""

    def __init__(
        self,
        axes: Sequence[Axis],
        tried: Mapping[Point, Tried],
        parent: Point,
        timeout: float,
        allowance: float,
        focus: Collection[str],
    ) -> None:
        self._axes, self._tried, self._parent = axes, tried, parent
        self._origin = np.zeros(len(axes))
        self._origin = self._positions([parent])[0]
        self._allowance = allowance
        self._favoured = np.array([axis.category in focus for axis in axes])
        scored = [entry for entry in tried.values() if entry.losses and not entry.failed] or [Tried(parent, [0.0])]
        failed = [entry for entry in tried.values() if entry.failed]
        self._stalled = len(scored) - 1 - int(np.argmin([sum(e.losses) / len(e.losses) for e in scored]))
        self._worked = self._nearest(scored, _MODELLED, best=True)
        self._failed = self._nearest(failed, _FAILURES)
        self._fit()
        timed = [*self._worked, *(entry for entry in self._failed if entry.timed_out)]
        seconds = np.array([1.3 * timeout if entry.timed_out else entry.seconds for entry in timed])
        self._pace = Pace(axes, self._at(timed) - self._centre, seconds)

    def _positions(self, points: Sequence[Point] | Floats) -> Floats:
        values = np.array(points, dtype=float).reshape(-1, len(self._axes))
        columns = [axis.position(column) for axis, column in zip(self._axes, values.T, strict=True)]
        return np.column_stack(columns) - self._origin

    def _at(self, entries: Sequence[Tried]) -> Floats:
        return self._positions([entry.point for entry in entries])

    def _nearest(self, entries: list[Tried], count: int, best: bool = False) -> list[Tried]:
        if len(entries) <= count:
            return entries
        rows = np.argsort((self._at(entries) ** 2).sum(1), kind="stable")[: count // 2]
        return [entries[row] for row in sorted({*rows.tolist(), *range(len(entries) - count // 2, len(entries))})]

    def _fit(self) -> None:
        ruined = [entry for entry in self._failed if entry.diverged]
        losses = [sum(entry.losses) / len(entry.losses) for entry in self._worked]
        worst = max(losses) + (max(losses) - min(losses) or 1.0) / 4
        self._points = self._at([*self._worked, *ruined])
        counts = np.array([len(entry.losses) for entry in self._worked] + [1] * len(ruined), dtype=float)
        self._lean = -P["lean"] * np.array([axis.lean for axis in self._axes])
        targets = warped(np.array(losses + [worst] * len(ruined))) - self._points @ self._lean
        self._model = Surrogate(self._points, targets, counts, np.array([axis.weight for axis in self._axes]))
        fitted = self._model.mean(self._points) + self._points @ self._lean
        self._row = int(np.argmin(fitted[: len(self._worked)]))
        self._centre = self._points[self._row]
        self._centre_values = np.array(self._worked[self._row].point)
        if pending := [entry for entry in self._tried.values() if entry.pending][-_FAILURES:]:
            self._model.expect(self._at(pending))

    def propose(self, random: np.random.Generator) -> Point | None:
        """None when nothing new is left."""
        reach = max(P["reach"] * P["shrink"] ** self._stalled, P["least"])
        if len(self._worked) < 3:
            reach = P["early"]
        for widening in (1, 2, 4, 8, 16):
            if point := self._best_within(reach * widening, random):
                return point
        return None

    def _best_within(self, reach: float, random: np.random.Generator) -> Point | None:
        """Draw candidates around the centre, and twice more around the most promising."""
        values = self._centre_values[None]
        merits = np.full(1, -np.inf)
        for jump, changes in ((1.0, 4.0), (0.7, 2.0), (0.5, 1.5)):
            leaders = values[np.argsort(-merits, kind="stable")[:5]]
            drawn = self._mutated(leaders[random.integers(len(leaders), size=_DRAWS)], reach, jump, changes, random)
            values, merits = np.concatenate([values, drawn]), np.concatenate([merits, self._merit(drawn)])
        ranked = (canonical(values[row]) for row in np.argsort(-merits, kind="stable") if np.isfinite(merits[row]))
        return next((point for point in ranked if point not in self._tried and point != self._parent), None)

    def _mutated(
        self, values: Floats, reach: float, jump: float, changes: float, random: np.random.Generator
    ) -> Floats:
        odds = self._model.relevance * np.where(self._favoured, 3, 1)
        moved = random.random(values.shape) < changes * odds / odds.sum() * random.uniform(0.3, 1.5, (len(values), 1))
        steps = random.normal(0, jump, values.shape)
        values, positions = values.copy(), self._positions(values)
        for column, axis in enumerate(self._axes):
            span = max(reach, self._least_step(column))
            centre, rows = self._centre[column], moved[:, column]
            target = np.clip(positions[rows, column] + span * steps[rows, column], centre - span, centre + span)
            near = np.abs(target - centre) < span / 8
            values[rows, column] = np.where(
                near, self._centre_values[column], axis.value(target + self._origin[column])
            )
            values[:, column] = np.clip(values[:, column], axis.low, axis.high)
        return values

    def _least_step(self, column: int) -> float:
        """The reach that gets a whole number to its neighbours."""
        axis, value = self._axes[column], self._centre_values[column]
        if axis.grid == "real":
            return 0.0
        neighbour = 2 * value if axis.grid == "power of two" else value + 1
        return abs(float(np.diff(axis.position(np.array([value, neighbour])))[0]))

    def _merit(self, values: Floats) -> Floats:
        """The log of the expected gain, less what slow, risky and cluttered trials deserve."""
        points = self._positions(values)
        steps = points - self._centre
        mean, deviation = self._model.against(points, self._row)
        deviation = deviation * P["explore"]
        slower = self._pace.log_seconds(steps)[0] - self._pace.log_seconds(steps[:1] * 0)[0]
        changed = np.abs(steps) > 1e-9
        z = -(mean + steps @ self._lean + P["thrift"] * np.maximum(slower, 0)) / deviation
        gain = deviation * _expected_excess(z)
        chance = survival(points, self._points[: len(self._worked)], self._at(self._failed))
        chance *= self._pace.chance_within(steps, self._allowance) ** 2
        favour = (changed & self._favoured).sum(1) / np.maximum(changed.sum(1), 1)
        merit: Floats = np.log(gain * chance + 1e-300) - P["chg"] * changed.sum(1) + favour
        return merit


def _expected_excess(z: Floats) -> Floats:
    """E[max(z + N(0, 1), 0)], with the tail's own form where the sum would cancel."""
    density = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
    return np.where(z > -2, z * normal_below(z) + density, density / (z**2 + 2.4))
