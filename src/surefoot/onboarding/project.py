"""Gives a project its surefoot.toml, without losing the one that it may have."""

import tomllib
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from surefoot.agents.choose import make_agent
from surefoot.core.config import Config
from surefoot.core.errors import SurefootError
from surefoot.onboarding.config_text import HEADER, amended_text, fresh_text, with_findings, without_findings
from surefoot.onboarding.draft import Ask, complete, overlaid
from surefoot.onboarding.findings import Findings, uses_tuner
from surefoot.onboarding.guesses import guess_inputs
from surefoot.store.git import writing_to
from surefoot.store.layout import STUDIES, studies
from surefoot.store.project.editable import editable_files
from surefoot.store.whole import write_whole
from surefoot.study.configuration import CONFIG_FILE, configure, validate
from surefoot.study.study import Study
from surefoot.work.toml_files import Table, read_table

DEFAULTS = {"agent": {"use": "tuner"}}
_TIME_LIMIT = {"gate": {"slowdown": 2}}  # it counts from a baseline, so a task that starts from data has none


@dataclass(frozen=True, slots=True, kw_only=True)
class Proposal:
    """A checked config that is not on disk yet. `files` are the editable ones, and `obstacle` is the tuner's.

    There are no `findings` without code.
    """

    project: Path
    text: str
    config: Config
    files: dict[str, str]
    findings: Findings | None
    obstacle: str | None
    replaces: bool


def propose(project: Path, flags: Table, force: bool, ask: Ask, runs: bool = False) -> Proposal:
    """Flags amend a file that is there. Its task can change without `force` only while it is still being set up."""
    path = project / CONFIG_FILE
    if force or not path.exists():
        table = DEFAULTS | _TIME_LIMIT | complete(project, {}, flags, ask, runs)
        text = fresh_text(table)
    else:
        written = read_table(path)
        if not flags.get("task"):
            configure(written, {})
        text = path.read_text(encoding="utf-8-sig")
        table = _amended(project, text, written, flags, ask)
        text = amended_text(without_findings(text), written, table)
    return proposal_of(project, table, text, replaces=force)


def with_keys(proposal: Proposal, keys: Table) -> Proposal:
    """The same, with keys of `[task]` that its baseline has shown, and all that follows from them."""
    text = without_findings(proposal.text)
    written = tomllib.loads(text)
    table = complete(proposal.project, written, {"task": keys}, None)
    text = fresh_text(table) if text == fresh_text(written) else amended_text(text, written, table)
    return proposal_of(proposal.project, table, text, replaces=False)


def proposal_of(project: Path, table: Table, text: str, *, replaces: bool) -> Proposal:
    config = validate(configure(table, {}).config)
    files = editable_files(project, config.task.edit)
    obstacle = _obstacle(project, config, files)
    findings = Findings(project, config, files) if config.task.baseline else None
    if findings and text.startswith(HEADER):
        text = with_findings(text, findings.details())
    return Proposal(
        project=project, text=text, config=config, files=files, findings=findings, obstacle=obstacle, replaces=replaces
    )


def save(proposal: Proposal) -> str:
    """Write the file, and say what became of any earlier one."""
    path = proposal.project / CONFIG_FILE
    old = path.read_bytes() if path.exists() else None
    if old is not None and _lines(proposal.text) == _lines(old.decode("utf-8-sig", "replace")):
        return f"{CONFIG_FILE} stays as it is"
    kept = ""
    with writing_to(proposal.project):
        if old is not None and proposal.replaces:
            copies = (path.with_name(f"{CONFIG_FILE}.old{number or ''}") for number in count())
            copy = next(copy for copy in copies if not copy.exists())
            copy.write_bytes(old)
            kept = f", and kept the earlier one as {copy.name}"
        write_whole(path, proposal.text.encode())
    return f"{'Wrote' if old is None or kept else 'Updated'} {CONFIG_FILE}{kept}"


def has_score(project: Path) -> bool:
    """Whether the latest study has measured anything that a change of task would strand."""
    return any(run.score is not None for layout in studies(project)[-1:] for run in Study(layout).history.runs)


def _lines(text: str) -> tuple[list[str], set[str]]:
    """Equal for two files that differ only in where the findings stand."""
    lines = text.splitlines()
    return without_findings("\n".join([*lines, ""])).splitlines(), set(lines)


def _amended(project: Path, text: str, written: Table, flags: Table, ask: Ask) -> Table:
    if not all(isinstance(written.get(section, {}), dict) for section in ("task", "agent", "budget")):
        validate(written)
    table = overlaid(written, flags)
    same_task = table.get("task") == written.get("task")
    # A failed baseline leaves the folder of studies behind, even beside a file that the user wrote.
    in_progress = text.startswith(HEADER) or (project / STUDIES).is_dir()
    if in_progress and not has_score(project):
        if table.get("task", {}).get("baseline") is False:
            return _without_inference(table, flags)
        return _with_new_inputs(project, table, text) if same_task else complete(project, written, flags, ask)
    if same_task:
        return table
    raise SurefootError(
        f"{project / CONFIG_FILE} exists, and these flags would change its task. Edit the file, or add --force to "
        "write it afresh and start a new study."
    )


def _without_inference(table: Table, flags: Table) -> Table:
    """With no code there is nothing to infer again, and the other keys have to agree with the splits and scorer."""
    if flags.get("task", {}).keys() - {"run", "timeout", "build"}:
        raise SurefootError(
            "This task starts from nothing, so that flag cannot be changed alone. "
            f"Give the whole `surefoot init --data` command again, or edit {CONFIG_FILE}."
        )
    return table


def _with_new_inputs(project: Path, table: Table, text: str) -> Table:
    """A baseline often fails for want of data or an environment, which the user has since put in place."""
    task = validate(table).task
    if task.inputs is not None and text.startswith(HEADER) and (project / STUDIES).is_dir():
        table["task"]["inputs"] = list(dict.fromkeys([*task.inputs, *guess_inputs(project, task)]))
    return table


def _obstacle(project: Path, config: Config, files: dict[str, str]) -> str | None:
    """A misspelt agent raises. Only the tuner is checked, since checking another may start its program."""
    agent = make_agent(config.agent.for_role("editor"), config, project, files)
    if uses_tuner(config) and not config.task.baseline:
        return (
            "There is no code yet, and the tuner only changes numbers. This study needs an agent that can write code."
        )
    try:
        if uses_tuner(config):
            agent.check()
    except SurefootError as error:
        return str(error)
    return None
