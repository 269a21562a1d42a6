"""Divides the labelled rows into training, validation and holdout."""

from collections import Counter
from itertools import groupby
from random import Random
from typing import NamedTuple

from surefoot.core.errors import SurefootError
from surefoot.onboarding.tabular.target import Target

_FEWEST_ROWS = 20
_MANY_ROWS = 20_000  # from here on, a tenth is enough to score on
_FEWEST_OF_A_CLASS = 3


class Splits(NamedTuple):
    train: list[int]
    val: list[int]
    holdout: list[int]


def split(target: Target) -> Splits:
    """The same for the same table. Each class, or each run of neighbouring values, is shared out in proportion."""
    answers, rng = target.answers, Random(0)
    _check(target)
    period = 10 if len(answers) >= _MANY_ROWS else 5
    rows = sorted(rng.sample(sorted(answers), len(answers)), key=answers.__getitem__)
    if target.classes:
        strata = [list(group) for _, group in groupby(rows, answers.__getitem__)]
    else:
        strata = [rows[start : start + period] for start in range(0, len(rows), period)]
    splits = Splits([], [], [])
    for stratum in strata:
        rng.shuffle(stratum)
        size = max(1, round(len(stratum) / period)) if len(stratum) >= _FEWEST_OF_A_CLASS else 0
        splits.val.extend(stratum[:size])
        splits.holdout.extend(stratum[size : 2 * size])
        splits.train.extend(stratum[2 * size :])
    rng.shuffle(splits.train)
    if any(len({answers[row] for row in part}) < 2 for part in splits):
        raise SurefootError("The target hardly varies: a split would hold only one value. Add rows, or check --target.")
    return splits


def rare_classes(target: Target) -> list[str]:
    """Those with too few rows to be in every split."""
    counts = Counter(target.answers.values())
    return [name for index, name in enumerate(target.classes) if counts[index] < _FEWEST_OF_A_CLASS]


def _check(target: Target) -> None:
    if len(target.answers) < _FEWEST_ROWS:
        raise SurefootError(
            f"Only {len(target.answers)} rows have a value to predict, and three splits need {_FEWEST_ROWS}. "
            "Add rows, or check --target."
        )
