"""Completes a config from the user's flags, the file that is there already, and what the project shows."""

import math
import shlex
from collections.abc import Callable
from copy import deepcopy
from pathlib import Path

from surefoot.core.config.task import Task
from surefoot.core.errors import SurefootError
from surefoot.core.text import first_few
from surefoot.logs.words import usual_direction
from surefoot.onboarding import guesses
from surefoot.onboarding.findings import project_code
from surefoot.onboarding.scripts import command_for, completed_command, guess_edit, guess_run, likely_scripts
from surefoot.source.metric.suggestions import TRAINING_CLOCK
from surefoot.store.project.editable import editable_files
from surefoot.study.configuration import merged, validate
from surefoot.work.toml_files import Table

# Puts a question to the user. It is None with no terminal.
Ask = Callable[[str], str] | None

UNCHOSEN = "not chosen yet"
_ABOUT_THE_METRIC = {"metric", "direction", "score", "metric_file", "metric_pattern", "cases"}
_NEEDS = {
    "run": "the command that trains and evaluates once",
    "edit": "the file that an agent may change",
    "metric": "the metric's name, as the run prints it",
    "direction": "min if a lower value is better, or max",
}


def overlaid(written: Table, flags: Table) -> Table:
    """A flag replaces its key, and an empty one removes it. Naming one kind of agent drops the other."""
    table = merged(deepcopy(written), deepcopy(flags))
    for section, keys in flags.items():
        replaced = {"use", "command"} - keys.keys() if section == "agent" else set()
        table[section] = {key: value for key, value in table[section].items() if value != "" and key not in replaced}
    return table


def complete(project: Path, written: Table, flags: Table, ask: Ask, runs: bool = False) -> Table:
    """`written` is the config so far, if any. What was inferred from a value that a flag corrects is inferred again.

    If the baseline `runs` next, a metric that only a library names is left `UNCHOSEN` until then.
    """
    table = overlaid(written, flags)
    task, given = table.setdefault("task", {}), flags.get("task", {})
    _forget_stale(project, task, written.get("task", {}), given)
    _require(project, task, ask, runs)
    if "run" in given or not written:
        task["run"] = completed_command(project, validate(table).task)
    checked = validate(table).task
    inputs = [path for path in checked.inputs or () if "inputs" in given or (project / path).exists()]
    task["inputs"] = list(dict.fromkeys([*guesses.guess_inputs(project, checked), *inputs]))
    stale = _protection(project, validate(written).task) if written.get("task", {}).get("protect") else []
    own = [pattern for pattern in checked.protect if pattern not in stale]
    refused = task.pop("protect", None) == []
    if (patterns := [] if refused else list(dict.fromkeys([*own, *_protection(project, checked)]))) or refused:
        task["protect"] = patterns
    _exclude_sampling(project, table, written)
    if not written:
        _bound_time(project, table)
    return table


def _forget_stale(project: Path, task: Table, old: Table, given: Table) -> None:
    implied = usual_direction(task.get("metric", "")) or old.get("metric") == UNCHOSEN
    if "direction" not in given and task.get("metric") != old.get("metric") and implied:
        task.pop("direction", None)
    if "edit" not in given and "run" in given and old.get("edit") == guess_edit(project, old.get("run", "")):
        task["edit"] = guess_edit(project, given["run"]) or old["edit"]


def _require(project: Path, task: Table, ask: Ask, runs: bool) -> None:
    """Settle the four keys that every task needs, or name all those that are missing at once."""
    missing: list[str] = []

    def settle(key: str, guess: object, note: str = "", example: str = "") -> None:
        meaning, example = _NEEDS[key], f"--{key} {shlex.quote(example)}"
        value = task.get(key) or guess or (ask and ask(f"{meaning[0].upper()}{meaning[1:]}{note}").strip())
        if value:
            task[key] = [value] if key == "edit" and isinstance(value, str) else value
        else:
            missing.append(f"  {example:<25} {meaning}{note}")

    run = task.get("run") or guess_run(project)
    scripts = [] if run and (task.get("edit") or guess_edit(project, run)) else likely_scripts(project)
    there = f" (the scripts here are {first_few(scripts, 6)})" if scripts else ""
    script = next((path for path in scripts if path in (run or "")), scripts[0] if scripts else "SCRIPT")
    settle("run", run, there, command_for(project, script))
    named = [word for word in task.get("run", "").split() if word.endswith((".py", ".sh")) and len(word) < 250]
    absent = [f" (--run names {path}, which is not here)" for path in named if not (project / path).exists()]
    settle("edit", guess_edit(project, task.get("run", "")), "".join(absent[:1]), script)
    if "edit" in task:
        validate({"task": {"run": "-", "metric": "-", "direction": "min", "edit": task["edit"]}})
    names = guesses.printed_names(_editable(project, task.get("edit", [])))
    seen = f" (the code prints {', '.join(names[:12])})" if names else ""
    metric = None if task.get("score") else guesses.guess_metric(project, names)
    left_open = runs and not (metric or missing or task.keys() & _ABOUT_THE_METRIC)
    if left_open and guesses.library_names_metric(project, task["run"], task["edit"], names):
        task |= {"metric": UNCHOSEN, "direction": "min"}
    settle("metric", metric, seen, "val_loss")
    if "metric" in task:
        settle("direction", usual_direction(task["metric"]), example="min")
    if missing:
        raise SurefootError("\n".join(["The files here do not settle everything. Add these flags:", *missing]))


def _editable(project: Path, globs: list[str]) -> dict[str, str]:
    matched = {pattern: editable_files(project, [pattern]) for pattern in globs}
    for pattern, files in matched.items():
        if not files:
            raise SurefootError(f"`edit` names {pattern!r}, which matches no text file in {project}. Correct --edit.")
    return {path: text for files in matched.values() for path, text in files.items()}


def _protection(project: Path, task: Task) -> list[str]:
    """With `score`, nothing that the editable code prints can become the metric."""
    return [] if task.score else project_code(project, task, editable_files(project, task.edit)).suggested_patterns()


def _exclude_sampling(project: Path, table: Table, written: Table) -> None:
    """It is guessed again for another metric or other files, unless the list is the user's own."""

    def guessed(config: Table) -> list[str]:
        task = validate(config).task
        return guesses.sampling_settings(task, editable_files(project, task.edit))

    old = written.get("tuner", {}).get("exclude")
    same = all(table["task"][key] == written.get("task", {}).get(key) for key in ("metric", "edit"))
    if not same and (not old or old == guessed(written)) and ((names := guessed(table)) or old):
        table.setdefault("tuner", {})["exclude"] = names


def _bound_time(project: Path, table: Table) -> None:
    """Training stops at the first step past its budget, so the limit leaves room for one slow step."""
    if budget := guesses.autoresearch_budget(project):
        table["task"].setdefault("timeout", f"{max(10, math.ceil(budget / 30))}m")
        if f"{TRAINING_CLOCK}:" in editable_files(project, ["train.py"]).get("train.py", ""):
            table["limits"] = {TRAINING_CLOCK: {"max": math.ceil(budget + max(2, budget / 20))}}
    table["task"].setdefault("timeout", "1h")
