"""A prediction problem in words: for the agent that drafts, and for the user who checks what was inferred."""

from collections.abc import Iterator

from surefoot.onboarding.tabular.problem import Problem
from surefoot.onboarding.tabular.splits import rare_classes
from surefoot.onboarding.tabular.table import listed
from surefoot.onboarding.tabular.values import as_float

_MOST_COLUMNS = 40


def instructions(problem: Problem, goal: str, script: str, libraries: list[str]) -> str:
    """Only the training split is described, so nothing of the hidden answers is in it."""
    target = f"`{listed([problem.column.value])}`"
    classes = [f"{index} = {name}" for index, name in enumerate(problem.target.classes)]
    coded = f", written as a class number: {listed(classes, 20)}" if classes else ""
    more = len(problem.features) - _MOST_COLUMNS
    lines = [
        goal.strip() or f"Predict {target}.",
        "",
        f"Write `{script}`, a script that learns from one CSV file and predicts the rows of another.",
        "",
        f"- `splits/train.csv` has {len(problem.splits.train):,} rows: the columns below, then {target}{coded}.",
        f"- `splits/predict.csv` has the same columns without {target}. Its answers are hidden.",
        "- End with `import task` and `task.submit(predictions)`. It takes a list or array that holds, for each row of "
        f"`splits/predict.csv` in order, {_expected(problem)}.",
        "- Take every random number from `task.SEED`.",
        f"- Use only the standard library{''.join(f', {name}' for name in libraries)}.",
        "",
        *(f"- {listed([name])}: {_described(problem, name)}" for name in problem.features[:_MOST_COLUMNS]),
        *([f"- and {more} more columns"] if more > 0 else []),
    ]
    return "\n".join(lines) + "\n"


def inferences(problem: Problem) -> Iterator[str]:
    files, target, splits = problem.files, problem.target, problem.splits
    kind = f"{len(target.classes)} classes" if target.classes else "a number"
    rows = [
        ("--data", files.train.name, f"{len(problem.train.lines):,} rows"),
        ("--test", problem.test.name, f"{len(problem.test.lines):,} rows") if problem.test else ("--test", "none", ""),
        ("--sample", files.sample.name if files.sample else "none", ""),
        ("--target", problem.column.value, f"{kind}; {problem.column.reason}"),
        ("--id", *(problem.id or ("none", ""))),
        ("--metric", *target.metric),
        *([("--positive", target.classes[1], f"against {target.classes[0]}")] if len(target.classes) == 2 else []),
    ]
    width = max(len(listed([value])) for _, value, _ in rows)
    yield "To correct one of these, run the command again with its flag:"
    yield from (f"  {flag:<10}  {listed([value]):<{width}}  {reason}".rstrip() for flag, value, reason in rows)
    yield ""
    yield (
        f"{len(splits.train):,} rows train, {len(splits.val):,} validate and {len(splits.holdout):,} are the holdout. "
        "The split is random, so it flatters data that is ordered in time or comes in groups."
    )
    yield from _omissions(problem)


def _omissions(problem: Problem) -> Iterator[str]:
    train, test = problem.train, problem.test
    yield from (*train.notes, *(test.notes if test else ()))
    if unlabelled := len(train.lines) - len(problem.target.answers):
        yield f"Rows with no value to predict are left out: {unlabelled:,}."
    if unused := [name for name in train.columns if name not in (*problem.features, problem.column.value)]:
        yield f"Serial numbers, and columns that a test table lacks, are left out: {listed(unused)}."
    if rare := rare_classes(problem.target):
        yield f"These classes are too rare to score, and only train: {listed(rare)}."


def _expected(problem: Problem) -> str:
    target = problem.target
    if not target.wants_probabilities:
        return "a class number" if target.classes else "a number"
    return "the probability of class 1" if len(target.classes) == 2 else "a list of each class's probability"


def _described(problem: Problem, name: str) -> str:
    cells = [problem.train.columns[name][row] for row in problem.splits.train]
    distinct = list(dict.fromkeys(filter(None, cells)))
    gaps = ", with empty cells" if "" in cells else ""
    if all(as_float(cell) is not None for cell in distinct):
        return f"numbers{gaps}"
    return f"text, {len(distinct):,} different values{gaps}"
