"""The steps of `surefoot init`, in an order that spends and writes nothing until every flag has been checked."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from surefoot.core.config.task import Task
from surefoot.core.errors import SurefootError
from surefoot.core.event import Recalled
from surefoot.core.text import one_line, printable
from surefoot.logs import Log
from surefoot.logs.numbers import Decimal
from surefoot.logs.words import key
from surefoot.onboarding.config_text import HEADER, without_findings
from surefoot.onboarding.draft import UNCHOSEN, Ask
from surefoot.onboarding.findings import project_code
from surefoot.onboarding.logged import Logged
from surefoot.onboarding.project import Proposal, has_score, propose, save, with_keys
from surefoot.onboarding.tabular.problem import DataFlags, read_problem
from surefoot.onboarding.tabular.project import check_room, propose_tabular, write_task
from surefoot.onboarding.tabular.wording import inferences
from surefoot.report.words import duration
from surefoot.schedule.faults import SEVERAL_SCORES
from surefoot.study.configuration import CONFIG_FILE
from surefoot.study.rereading import start_again
from surefoot.study.running import refuse_if_running
from surefoot.study.study import Study
from surefoot.work.case_sets import folder_name
from surefoot.work.toml_files import Table

_TABULAR = ("data", "target", "id", "positive", "test", "sample")
_SECTIONS = {"use": "agent", "command": "agent", "runs": "budget", "hours": "budget", "usd": "budget"}


@dataclass(frozen=True, slots=True, kw_only=True)
class SetUp:
    """`run_baseline` is None if nothing may run."""

    project: Path
    force: bool
    say: Callable[[str], object]
    ask: Ask
    run_baseline: Callable[[Study], object] | None

    def propose(self, given: Table, decimal: Decimal | None) -> Proposal:
        """`given` has each flag under its key in surefoot.toml or in `DataFlags`, and None or () if it was left out."""
        given = {key: value for key, value in given.items() if value not in (None, ())}
        tabular = {name: given.pop(name) for name in _TABULAR if name in given}
        flags = _by_section(given)
        if not tabular:
            return propose(self.project, flags, self.force, self.ask, runs=self.run_baseline is not None)
        if "data" not in tabular:
            raise SurefootError(f"--{next(iter(tabular))} goes with --data. Give the whole command again.")
        data_flags = DataFlags(**tabular, goal=given.get("goal", ""), metric=given.get("metric"), decimal=decimal)
        return self._from_tables(data_flags, flags)

    def begin(self, proposal: Proposal, log: Path | None, read: Callable[..., Log]) -> None:
        """Write surefoot.toml, and give the study the log's experiments and its baseline."""
        memory = _read_memory(log, read, proposal.config.task) if log else None
        new = self.force and has_score(self.project)
        if self.force:
            refuse_if_running(self.project)
        saved, task = save(proposal), proposal.config.task
        waits = task.metric == UNCHOSEN
        self._say(*([f"{saved}. Your code runs first, to see what it logs."] if waits else _described(proposal, saved)))
        runs = self.run_baseline is not None and task.baseline
        if memory or new or runs:
            study = Study.open(self.project, new=new)
            if memory:
                self._say(_remember(study, memory))
            if runs and not has_score(self.project):
                study, proposal = self._first_run(study, proposal, new)
            if runs:
                self._say(*_baseline_lines(study))
        self._say(*_ending(proposal))

    def _from_tables(self, data_flags: DataFlags, flags: Table) -> Proposal:
        check_room(self.project, flags, self.force)
        problem = read_problem(data_flags)
        proposal = propose_tabular(self.project, problem, data_flags.goal, flags)
        write_task(self.project, problem)
        self._say(*inferences(problem), "")
        return proposal

    def _first_run(self, study: Study, proposal: Proposal, new: bool) -> tuple[Study, Proposal]:
        """Run the baseline, and take from what it logged a better way to read it, if there is one."""
        failure, task, better = self._run(study), proposal.config.task, proposal
        logged = _logged(study) if proposal.text.startswith(HEADER) and not task.score else None
        if logged and task.metric == UNCHOSEN:
            better = with_keys(proposal, {"metric": self._choose_metric(logged, proposal)})
        if logged and (keys := logged.better_keys(better.config.task)):
            better = with_keys(better, keys)
        if logged and better is not proposal and (run := logged.read_as(better.config.task)).score is not None:
            if (self.project / CONFIG_FILE).read_text(encoding="utf-8-sig") != proposal.text:
                raise SurefootError(f"{CONFIG_FILE} was changed while the baseline ran. Run `surefoot init` again.")
            saved = save(better)
            self._say("", *(_described(better, saved) if task.metric == UNCHOSEN else _changes(proposal, better)))
            # A set of cases has ended at its first, so it is run again.
            study, proposal = start_again(study, run, new=new, reuse=not task.cases), better
            questions = [SurefootError(each.failure.message) for each in study.history.runs if each.failure]
            failure = next(iter(questions), None) if study.history.runs else self._run(study)
        if failure:
            others = f"\n{logged.elsewhere()}".rstrip() if logged else ""
            step = "Next step: Run `surefoot init` again. To correct a flag, give only that one."
            raise SurefootError(f"{failure}{others}\n{step}")
        return study, proposal

    def _run(self, study: Study) -> SurefootError | None:
        try:
            if self.run_baseline:
                self.run_baseline(study)
        except SurefootError as error:
            return error
        return None

    def _choose_metric(self, logged: Logged, proposal: Proposal) -> str:
        code = project_code(self.project, proposal.config.task, proposal.files).reached
        if metric := logged.likeliest_metric([proposal.config.task.run, *code.values()]):
            again = "To score another, give the command again with --force --metric NAME." * (len(logged.names) > 1)
            self._say(f"{logged.elsewhere()} {again}".rstrip())
            return metric
        found = logged.elsewhere() or "The baseline logged no score, in its output or in its folder."
        if self.ask:
            return self.ask(printable(f"{found} The metric's name")).strip()
        raise SurefootError(f"{found} Name the metric: `surefoot init --metric NAME`.")

    def _say(self, *lines: str) -> None:
        self.say(printable("\n".join(lines)))


def _by_section(given: Mapping[str, object]) -> Table:
    flags: Table = {}
    for name, value in given.items():
        flags.setdefault(_SECTIONS.get(name, "task"), {})[name] = list(value) if isinstance(value, tuple) else value
    return flags


def _described(proposal: Proposal, saved: str) -> Iterator[str]:
    """A file of the user's own gets no comments, so its details are printed."""
    if not (findings := proposal.findings):
        yield f"{saved}. `surefoot brief` shows what the agent will be told."
    elif proposal.text.startswith(HEADER):
        yield from (f"{saved}. Check these guesses. Its comments have the details.", "", *findings.summary())
    else:
        yield from (f"{saved}.", "", *findings.summary(), *findings.details())
    yield ""


def _ending(proposal: Proposal) -> Iterator[str]:
    """What needs the user comes last, where the baseline's output cannot push it off the screen."""
    doubts = list(proposal.findings.doubts()) if proposal.findings else []
    for doubt in filter(None, (*doubts, proposal.obstacle)):
        yield f"\nWarning: {doubt}"
    if proposal.obstacle:
        yield "The agents are claude, codex, opencode, PROVIDER:MODEL and your own --agent-command."
        first = "Deal with the warning, or name" if proposal.findings else "Name"
        yield f"Next step: {first} an agent, as in `surefoot init --agent claude`."
    else:
        yield f"Next step: {'Deal with the warning, then start' if doubts else 'Start'} the search with `surefoot run`."


def _logged(study: Study) -> Logged | None:
    """None unless the study's only run came to its end, and left no question for the user."""
    runs, layout = study.history.runs, study.context.layout
    if len(runs) != 1 or runs[0].status not in ("ok", "no_metric"):
        return None
    if runs[0].failure and runs[0].failure.signature == SEVERAL_SCORES:
        return None
    (run,), out = runs, layout.out(runs[0].id)
    if run.cases:
        if run.status == "ok" or run.cases[1:]:
            return None
        run, out = run.cases[0], out / folder_name(study.config.task.cases, run.cases[0].case)
    return Logged(run, layout.log(runs[0].id), out, study.context.snapshot.subfolder)


def _changes(before: Proposal, after: Proposal) -> Iterator[str]:
    yield "Updated surefoot.toml from what the baseline logged:"
    yield from (
        f"  {line}" for line in without_findings(after.text).splitlines() if line not in before.text.splitlines()
    )


def _read_memory(path: Path, read: Callable[..., Log], task: Task) -> Recalled:
    """A log of another metric still says what worked, but its scores stay behind."""
    try:
        log = read(path, metric=task.metric, direction=task.direction)
    except SurefootError:
        log = read(path, metric=None, direction=None)
    comparable = key(log.metric) == key(task.metric)
    attempts = tuple(attempt if comparable else replace(attempt, score=None) for attempt in log.attempts())
    if not attempts:
        raise SurefootError(f"{path} holds no experiment with a description and an outcome. Leave out --from.")
    return Recalled(one_line(path.name), attempts)


def _remember(study: Study, memory: Recalled) -> str:
    """Only what the study does not know yet, since `init` may be run again with the same log."""
    known = {attempt for earlier in study.history.all(Recalled) for attempt in earlier.attempts}
    if new := [attempt for attempt in memory.attempts if attempt not in known]:
        study.recall(memory.source, new)
    worked = sum(attempt.outcome == "worked" for attempt in memory.attempts)
    return f"The study remembers {len(memory.attempts)} experiments from {memory.source}, of which {worked} worked."


def _baseline_lines(study: Study) -> Iterator[str]:
    history, config = study.history, study.config
    for run in [run for run in history.runs if run.score is not None][:1]:
        mean = f" That is a weighted mean of {len(run.cases)} cases." if run.cases else ""
        score = f"{one_line(config.task.metric)} = {run.score:g}"
        yield f"The baseline, which is your code as it is, took {duration(run.seconds)}: {score}.{mean}"
        for name in config.limits:
            if run.value(name) is None:
                yield f"It printed no {one_line(name)}, which [limits] names."
