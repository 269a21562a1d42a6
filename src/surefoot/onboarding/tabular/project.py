"""Turns a prediction problem into a project: the splits, the protected scripts and a config with no baseline."""

import csv
import json
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from random import Random

from surefoot.core.errors import SurefootError
from surefoot.onboarding.config_text import fresh_text
from surefoot.onboarding.draft import overlaid
from surefoot.onboarding.examples import EXAMPLES
from surefoot.onboarding.guesses import own_python
from surefoot.onboarding.project import DEFAULTS, Proposal, proposal_of
from surefoot.onboarding.tabular.problem import Problem
from surefoot.onboarding.tabular.trivial import trivial_score
from surefoot.onboarding.tabular.wording import instructions
from surefoot.store.git import writing_to
from surefoot.store.layout import studies
from surefoot.study.configuration import CONFIG_FILE
from surefoot.study.study import Study
from surefoot.work.toml_files import Table, read_table

_SOLUTION, _SPLITS, _ANSWERS, _SPEC = "solution.py", "splits", "answers", "splits/task.json"
_SCRIPTS = ("task.py", "score.py")
_OURS = ("score", "holdout", "direction", "metric_file", "metric_pattern")
_LIBRARIES = ("numpy", "scipy", "pandas", "polars", "sklearn", "xgboost", "lightgbm", "catboost", "torch")
_PROBE = "import sys, importlib.util as u; print(*(name for name in sys.argv[1:] if u.find_spec(name)))"


def check_room(project: Path, flags: Table, force: bool) -> None:
    """Only what an earlier `init --data` wrote is written over, and only while no trial rests on it."""
    if ours := [name for name in _OURS if name in flags.get("task", {})]:
        raise SurefootError(f"With --data, Surefoot makes the scorer. Leave out --{ours[0].replace('_', '-')}.")
    if any(Study(layout).history.trials for layout in studies(project)):
        raise SurefootError(
            "A study here has trials, which new splits would strand. Run `surefoot init --data` in a new folder. "
            "To change only the agent or the budget, leave out --data and the flags that go with it."
        )
    names = (*_SCRIPTS, _SPLITS, _ANSWERS, *(() if force else (CONFIG_FILE,)))
    if not (project / _SPEC).is_file() and (taken := [name for name in names if (project / name).exists()]):
        raise SurefootError(f"This would overwrite {', '.join(taken)}. Move that, or start in an empty folder.")


def propose_tabular(project: Path, problem: Problem, goal: str, flags: Table) -> Proposal:
    python, libraries = _python(project)
    environment = Path(python).parts[:1] if python == own_python(project) else ()
    given = flags.get("task", {})
    originals = [path.parent.resolve() / path.name for path in problem.files.with_copies()]
    task = {
        # A scorer's complaints are kept from agents, so the run itself says that nothing was handed in.
        "run": f"{shlex.quote(python)} {_SOLUTION} && {shlex.quote(python)} task.py",
        "edit": [_SOLUTION],
        "timeout": "10m",
        "baseline": False,
        "score": f"{shlex.quote(python)} score.py val",
        "holdout": f"{shlex.quote(python)} score.py holdout",
        **({"predictions": "submission.csv"} if problem.submission else {}),
    }
    config = overlaid({"preset": "aide", "task": task, **_agent_and_budget(project)}, flags)
    config["task"] |= {
        "metric": f"val_{problem.target.metric.value}",
        "direction": problem.target.direction,
        "trivial": trivial_score(problem),
        "inputs": [_SPLITS, *environment, *given.get("inputs", ())],
        "hide": [_ANSWERS, *(_from(project, path) for path in originals), *given.get("hide", ())],
        "goal": instructions(problem, goal, config["task"]["edit"][0], libraries),
    }
    return proposal_of(project, config, fresh_text(config), replaces=True)


def write_task(project: Path, problem: Problem) -> None:
    """Validation, holdout and test rows are mixed in one file, so that a solution treats them all alike."""
    train, test, splits, answers = problem.train, problem.test, problem.splits, problem.target.answers
    rows = [("val", row) for row in splits.val] + [("holdout", row) for row in splits.holdout]
    rows += [("test", row) for row in range(len(test.lines) if test else 0)]
    Random(0).shuffle(rows)
    known = [train.columns[name] for name in problem.features]
    new = [test.columns[test.find(name) or name] for name in problem.features] if test else []
    with writing_to(project):
        for folder in (_SPLITS, _ANSWERS):
            (project / folder).mkdir(exist_ok=True)
            (project / folder / ".gitignore").write_text("*\n")
        (project / _SPEC).write_text(json.dumps(_spec(problem, rows)))
        labelled = ([*(cells[row] for cells in known), answers[row]] for row in splits.train)
        _write(project / _SPLITS / "train.csv", [*problem.features, problem.column.value], labelled)
        unlabelled = ([cells[row] for cells in (new if part == "test" else known)] for part, row in rows)
        _write(project / _SPLITS / "predict.csv", problem.features, unlabelled)
        for name in ("val", "holdout"):
            placed = ([place, answers[row]] for place, (part, row) in enumerate(rows) if part == name)
            _write(project / _ANSWERS / f"{name}.csv", ["row", "answer"], placed)
        for name in _SCRIPTS:
            shutil.copyfile(EXAMPLES / "own_table" / name, project / name)


def _agent_and_budget(project: Path) -> Table:
    """They outlast the correction of a flag."""
    ours = all((project / name).is_file() for name in (CONFIG_FILE, _SPEC))
    written = read_table(project / CONFIG_FILE) if ours else {}
    return {section: written.get(section, default) for section, default in DEFAULTS.items()}


def _spec(problem: Problem, rows: list[tuple[str, int]]) -> dict[str, object]:
    places = {row: place for place, (part, row) in enumerate(rows) if part == "test"}
    submission = problem.submission and {**asdict(problem.submission), "rows": [places[row] for row in sorted(places)]}
    target = problem.target
    return {"metric": target.metric.value, "classes": target.classes, "rows": len(rows), "submission": submission}


def _write(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        writer.writerows(rows)


def _from(project: Path, path: Path) -> str:
    return str(path.relative_to(project) if path.is_relative_to(project) else path)


def _python(project: Path) -> tuple[str, list[str]]:
    """The first Python that has a library for data, and those that it has. Surefoot's own has NumPy."""
    for python in filter(None, (own_python(project), "python", "python3")):
        if shutil.which(project / python if "/" in python else python) and (libraries := _libraries(project, python)):
            return python, libraries
    return sys.executable, _libraries(project, sys.executable)


def _libraries(project: Path, python: str) -> list[str]:
    done = subprocess.run([python, "-c", _PROBE, *_LIBRARIES], cwd=project, capture_output=True, text=True)
    return [name for name in done.stdout.split() if name in _LIBRARIES]
