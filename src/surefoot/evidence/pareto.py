"""The trials that no other beats on both the metric and a second value."""

import math
import re
from statistics import fmean

from surefoot.core.history import History
from surefoot.core.trial import Trial
from surefoot.evidence.limits import mean_value

_COSTS = {"loss", "error", "err", "latency"}
_MERITS = {"acc", "accuracy", "auc", "auroc", "bleu", "f1", "fps", "iou", "map", "mfu", "miou", "precision", "psnr"}
_MERITS |= {"qps", "r2", "recall", "reward", "rouge", "score", "speed", "speedup", "ssim", "throughput"}
_RATE = re.compile(r"(per[\W_]?|/)s(ec(ond)?)?$")


def higher_is_better(name: str) -> bool:
    """A value is a cost, unless it is named as a rate (`tok/s`) or a measure of quality (`val_acc`)."""
    words = set(re.findall(r"[a-z0-9]+", name.lower()))
    return not words & _COSTS and bool(words & _MERITS or _RATE.search(name.lower()))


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
