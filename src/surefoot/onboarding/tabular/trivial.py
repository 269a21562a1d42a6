"""The holdout score of predicting the same for every row, which is where a comparison's reward is 0."""

import math
from collections import Counter
from collections.abc import Sequence
from statistics import fmean, median, pstdev

from surefoot.onboarding.tabular.problem import Problem


def trivial_score(problem: Problem) -> float:
    """The constant is learnt from the training split, as a solution's would be."""
    target, splits = problem.target, problem.splits
    train, holdout = ([target.answers[row] for row in rows] for rows in (splits.train, splits.holdout))
    score = (_of_classes if target.classes else _of_amounts)(target.metric.value, train, holdout)
    return float(f"{score:.8g}")


def _of_classes(metric: str, train: Sequence[float], holdout: Sequence[float]) -> float:
    """The commonest class, or each class's share as its probability."""
    counts = Counter(train)
    commonest = max(sorted(counts), key=counts.__getitem__)
    hits = holdout.count(commonest)
    match metric:
        case "auc":
            return 0.5
        case "log_loss":
            return fmean(-math.log(counts[answer] / len(train)) for answer in holdout)
        case "f1":
            own = 2 * hits / (len(holdout) + hits)
            return own * (commonest == 1) if len(counts) == 2 else own / len(set(holdout))
    return hits / len(holdout)


def _of_amounts(metric: str, train: Sequence[float], holdout: Sequence[float]) -> float:
    """The median for MAE, and otherwise the mean."""
    if metric == "mae":
        middle = median(train)
        return fmean(abs(answer - middle) for answer in holdout)
    if metric == "rmsle":
        train, holdout = list(map(math.log1p, train)), list(map(math.log1p, holdout))
    rmse = math.dist(holdout, [fmean(train)] * len(holdout)) / math.sqrt(len(holdout))
    return 1 - (rmse / pstdev(holdout)) ** 2 if metric == "r2" else rmse
