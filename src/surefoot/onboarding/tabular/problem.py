"""Puts the user's tables, goal and flags together as one prediction problem."""

from dataclasses import dataclass
from pathlib import Path

from surefoot.core.errors import SurefootError
from surefoot.logs.numbers import Decimal
from surefoot.onboarding.tabular.columns import Choice, find_id, find_target
from surefoot.onboarding.tabular.files import Files, find_files
from surefoot.onboarding.tabular.splits import Splits, split
from surefoot.onboarding.tabular.table import Table, key, listed, read_table
from surefoot.onboarding.tabular.target import Target, read_target
from surefoot.onboarding.tabular.values import is_serial, with_plain_numbers


@dataclass(frozen=True, slots=True, kw_only=True)
class DataFlags:
    """The flags of `init --data`."""

    data: Path
    goal: str = ""
    test: Path | None = None
    sample: Path | None = None
    target: str | None = None
    id: str | None = None
    metric: str | None = None
    positive: str | None = None
    decimal: Decimal | None = None


@dataclass(frozen=True, slots=True)
class Submission:
    """Each of `columns` holds the probability of the class with that index or, for None, the prediction itself."""

    id: str
    ids: tuple[str, ...]
    columns: dict[str, int | None]


@dataclass(frozen=True, slots=True, kw_only=True)
class Problem:
    files: Files
    train: Table
    test: Table | None
    column: Choice
    id: Choice | None
    target: Target
    features: tuple[str, ...]
    splits: Splits
    submission: Submission | None


def read_problem(flags: DataFlags) -> Problem:
    files = find_files(flags.data, flags.test, flags.sample)
    train = read_table(files.train)
    test, sample = (read_table(path) if path else None for path in (files.test, files.sample))
    column = find_target(train, test, sample, flags.goal, flags.target)
    row_id = find_id(train, test, sample, column.value, flags.id)
    name = row_id.value if row_id else None
    train = with_plain_numbers(train, train.find(name) if name else None, flags.decimal)
    test = test and with_plain_numbers(test, name, flags.decimal)
    target = read_target(train, column.value, sample, flags.goal, flags.metric, flags.positive)
    return Problem(
        files=files,
        train=train,
        test=test,
        column=column,
        id=row_id,
        target=target,
        features=_features(train, test, column.value, name),
        splits=split(target),
        submission=_submission(test, sample, name, column.value, target) if test else None,
    )


def _features(train: Table, test: Table | None, target: str, row_id: str | None) -> tuple[str, ...]:
    """A serial number would only give the file's order away. Another id, such as a date, may hold information."""
    serial = row_id and (name := train.find(row_id)) and is_serial(train.columns[name]) and name
    features = tuple(name for name in train.columns if name not in (target, serial) and (not test or test.find(name)))
    if not features:
        shared = f" that {test.name} has too" if test else ""
        raise SurefootError(f"{train.name} has no column{shared} to predict from. Check the headers and separators.")
    return features


def _submission(test: Table, sample: Table | None, row_id: str | None, column: str, target: Target) -> Submission:
    ids = test.columns[row_id] if row_id else tuple(str(row) for row in range(1, len(test.lines) + 1))
    if sample is None:
        names = target.classes if target.wants_probabilities and len(target.classes) > 2 else (column,)
        return Submission(row_id or "row", ids, _columns(list(names), target))
    first, *rest = sample.columns
    if not rest or (len(sample.lines) != len(test.lines) and not row_id):
        raise SurefootError(f"{sample.name} must have an id and a prediction for each row of {test.name}. Correct it.")
    return Submission(first, ids if row_id else sample.columns[first], _columns(rest, target))


def _columns(names: list[str], target: Target) -> dict[str, int | None]:
    if len(names) == 1:
        return {names[0]: 1 if target.wants_probabilities and len(target.classes) == 2 else None}
    columns = {name: _class_of(name, target.classes) for name in names}
    if None in columns.values() or len(set(columns.values())) != len(target.classes):
        raise SurefootError(
            f"The sample submission asks for {listed(names)}, which are not the target's classes. A study predicts "
            "one column: give --data the training file, and --test the test file, to leave the sample out."
        )
    return columns


def _class_of(name: str, classes: tuple[str, ...]) -> int | None:
    """Such a column is named for its class, at times after a prefix, as in `Status_C`."""
    fitting = [label for label in classes if label == name] or [c for c in classes if key(name).endswith(key(c))]
    return classes.index(max(fitting, key=len)) if fitting else None
