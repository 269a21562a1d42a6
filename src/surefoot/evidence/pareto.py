"""The trials that no other beats on both the metric and a second value."""

import math
import re
from statistics import fmean

from surefoot.core.history import History
from surefoot.core.trial import Trial
from surefoot.evidence.limits import mean_value
from surefoot.evidence.quantities import plain, quantity

_SPEED = re.compile(r"\b(fps|qps|mfu|speed|speedup|throughput|score)\b")
_RATE = re.compile(r"(per[\W_]?|/)s(ec(ond)?)?$", re.IGNORECASE)


def higher_is_better(name: str) -> bool:
    """A value is a cost, unless it is named as a rate (`tok/s`) or a measure of quality (`val_acc`)."""
    rate = _RATE.search(name) or _SPEED.search(plain(name))
    better = quantity(name).better
    return better == "max" if better else bool(rate)


def pareto_front(history: History, against: str) -> list[Trial]:
    """The front by mean score and mean `against`, best score first. Of equal trials, the earliest stands.

    `against` is `seconds`, `peak_memory_mb` or a printed value, and `higher_is_better` gives its direction. Trials
    over a limit are included; those that lack the value or were tampered with are not.
    """
    to_cost = -1 if higher_is_better(against) else 1
    if against == history.metric:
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
