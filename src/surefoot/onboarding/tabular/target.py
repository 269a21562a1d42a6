"""What is to be predicted: a number or a class, and the metric that scores it."""

import re
from collections import Counter
from dataclasses import dataclass

from surefoot.core.errors import SurefootError
from surefoot.core.run import Direction
from surefoot.core.text import one_line
from surefoot.onboarding.tabular.columns import Choice
from surefoot.onboarding.tabular.table import Table, is_missing, listed
from surefoot.onboarding.tabular.values import as_float

_MOST_CODES = 20  # up to so many whole numbers may stand for classes
_MEAN_SQUARED = r"(root[ -])?mean[ -]squared?[ -]"
_WORDS = {
    "accuracy": r"(?<!balanced )accuracy|acc",
    "auc": r"(?<!pr[ -])auc|roc|auroc|area under the (roc )?curve",
    "log_loss": r"log(arithmic)?[ -]?loss|cross[ -]?entropy",
    "f1": r"(?<!weighted[ -])(?<!micro[ -])f-?1|f[ -](score|measure)",
    "rmse": rf"r?mse|{_MEAN_SQUARED}error",
    "mae": r"mae|mean[ -]absolute[ -]error",
    "r2": r"r\^?2|r²|r[ -]squared?|coefficient of determination",
    "rmsle": rf"r?msle|{_MEAN_SQUARED}log(arithmic)?[ -]error",
}
_OTHERS = r"s?mape|kappa|qwk|mcc|gini|brier|ndcg|precision|recall|pr[ -]auc|balanced accuracy|(weighted|micro)[ -]f1"
_FOR_NUMBERS = ("rmse", "mae", "r2", "rmsle")
_FLAG = f"Add --metric with one of: {', '.join(_WORDS)}."


@dataclass(frozen=True, slots=True)
class Target:
    """`answers` holds a number, or an index into `classes`, for each row that has one. Of two, class 1 is positive."""

    metric: Choice
    classes: tuple[str, ...]
    answers: dict[int, float]

    @property
    def direction(self) -> Direction:
        return "max" if self.metric.value in ("accuracy", "auc", "f1", "r2") else "min"

    @property
    def wants_probabilities(self) -> bool:
        return self.metric.value in ("auc", "log_loss")


def read_target(
    train: Table, column: str, sample: Table | None, goal: str, metric: str | None, positive: str | None
) -> Target:
    cells = {row: cell for row, cell in enumerate(train.columns[column]) if not is_missing(cell)}
    numbers = {row: value for row, cell in cells.items() if (value := as_float(cell)) is not None}
    chosen = _named(goal, metric) or _usual(column, cells, numbers, sample, goal)
    words = [row for row in cells if row not in numbers]
    if words and (chosen.value in _FOR_NUMBERS or (len(words) < len(cells) / 20 and not metric)):
        raise SurefootError(
            f"{train.name}, line {train.lines[words[0]]}: {one_line(cells[words[0]], 40)!r} in {listed([column])} is "
            "not a number. Correct or empty that cell or, if the values are classes, add --metric accuracy."
        )
    if chosen.value not in _FOR_NUMBERS:
        return _classes(chosen, column, cells, positive)
    if chosen.value == "rmsle" and min(numbers.values(), default=0) < 0:
        raise SurefootError(f"{listed([column])} has values below 0, which RMSLE cannot score. {_FLAG}")
    return Target(chosen, (), numbers)


def _named(goal: str, flag: str | None) -> Choice | None:
    text = (flag or goal).lower().replace("_", " ")
    names = [name for name, words in _WORDS.items() if re.search(rf"\b({words})\b", text)]
    if len(names) == 1:
        return Choice(names[0], "from --metric" if flag else "named in the goal")
    if names:
        raise SurefootError(f"The metric could be {' or '.join(names)}, and a study has one. {_FLAG}")
    if other := flag or ((found := re.search(rf"\b({_OTHERS})\b", text)) and found[0]):
        raise SurefootError(f"There is no built-in scorer for {other!r}. {_FLAG}")
    return None


def _usual(column: str, cells: dict[int, str], numbers: dict[int, float], sample: Table | None, goal: str) -> Choice:
    distinct = set(numbers.values())
    per_class = sample is not None and len(sample.columns) > 2
    chances = per_class or re.search(r"probabilit|likel|chance", goal, re.I)
    if len(distinct) > 2 and len(numbers) > len(cells) / 2 and not (chances or re.search("classif", goal, re.I)):
        if len(distinct) > _MOST_CODES or not all(map(float.is_integer, distinct)) or "regress" in goal.lower():
            return Choice("rmse", "the usual one for a number")
        raise SurefootError(
            f"{listed([column])} holds {len(distinct)} whole numbers, which could be classes or amounts. "
            "Add --metric accuracy (or auc, log_loss, f1) for classes, or --metric rmse (or mae, r2, rmsle)."
        )
    shown = list(sample.columns.values())[-1] if sample else ()
    if chances or any(0 < (as_float(cell) or 0) < 1 for cell in shown):
        return Choice(
            "auc" if len(set(map(_class_key, cells.values()))) == 2 else "log_loss", "probabilities are wanted"
        )
    return Choice("accuracy", "the usual one for classes")


def _class_key(cell: str) -> tuple[float, str]:
    """`Yes` is `yes` and `1.0` is `1`, but `A` is not `a`."""
    value = as_float(cell)
    return (value, "") if value is not None else (0, cell.casefold() if len(cell) > 1 else cell)


def _classes(metric: Choice, column: str, cells: dict[int, str], positive: str | None) -> Target:
    spellings = {_class_key(cell): cell for cell, _ in reversed(Counter(cells.values()).most_common())}
    counts = Counter(map(_class_key, cells.values()))
    if len(counts) > max(_MOST_CODES, len(cells) / 3):
        raise SurefootError(
            f"{listed([column])} has {len(counts)} different values in {len(cells)} rows, such as "
            f"{listed(spellings.values(), 3)}: too many to be classes. Correct --target, or for amounts use bare "
            "numbers and --metric rmse."
        )
    order = sorted(counts)
    if positive and (len(order) != 2 or _class_key(positive) not in counts):
        raise SurefootError(f"--positive names one of two classes, and these are: {listed(spellings.values())}.")
    if len(order) == 2:
        usual = [name for name in map(_class_key, (positive or "1", "true", "yes", "Y", "y")) if name in counts]
        last = usual[0] if usual else min(reversed(order), key=counts.__getitem__)
        order.sort(key=lambda name: name == last)
    index = {name: place for place, name in enumerate(order)}
    answers: dict[int, float] = {row: index[_class_key(cell)] for row, cell in cells.items()}
    return Target(metric, tuple(spellings[name] for name in order), answers)
