"""The trials that no other beats on both the metric and a second value."""

import math
from statistics import fmean

from surefoot.core.history import History
from surefoot.core.trial import Trial
from surefoot.gate.limits import mean_value
from surefoot.metrics.quantities import higher_is_better


def pareto_front(history: History, against: str) -> list[Trial]:
    """The front by mean score and mean `against`, best score first. Of equal trials, the earliest stands.

    `against` is `seconds`, `peak_memory_mb` or a printed value, and `higher_is_better` gives its direction. Trials
    over a limit are included; those that lack the value or were tampered with are not.
    """
    to_cost = -1 if higher_is_better(against) else 1
    if against == history.metric and against not in ("seconds", "peak_memory_mb"):
        to_cost = -history.sign
    points = [
        (-history.sign * fmean(trial.scores), to_cost * value, trial.id)
        for trial in history.trials.values()
        if (value := mean_value(trial, against)) is not None and all(run.status != "tampered" for run in trial.runs)
    ]
    front, cheapest = [], math.inf
    for _, cost, trial_id in sorted(points):
        if cost < cheapest:
            front.append(history.trials[trial_id])
            cheapest = cost
    return front
