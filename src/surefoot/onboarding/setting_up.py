"""The steps of `surefoot init`, in an order that spends and writes nothing until every flag has been checked."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from surefoot.core.errors import SurefootError
from surefoot.core.event import Recalled
from surefoot.core.text import printable
from surefoot.gate.run_time import slowdown_of
from surefoot.logs import Log
from surefoot.logs.numbers import Decimal
from surefoot.onboarding.draft import Ask
from surefoot.onboarding.findings import findings
from surefoot.onboarding.first_run import baseline_lines, read_memory, remember
from surefoot.onboarding.project import Proposal, has_score, propose, save
from surefoot.onboarding.tabular.problem import Wishes, read_problem
from surefoot.onboarding.tabular.project import check_room, propose_tabular, write_task
from surefoot.onboarding.tabular.wording import inferences
from surefoot.study.running import refuse_if_running
from surefoot.study.study import Study
from surefoot.work.toml_files import Table

_TABULAR = ("data", "target", "id", "positive", "test", "sample")
_SECTIONS = {"use": "agent", "command": "agent", "runs": "budget", "hours": "budget"}


@dataclass(frozen=True, slots=True, kw_only=True)
class SetUp:
    """`run_baseline` is None if nothing may run."""

    project: Path
    force: bool
    say: Callable[[str], object]
    ask: Ask
    run_baseline: Callable[[Study], object] | None

    def propose(self, given: Table, decimal: Decimal | None) -> Proposal:
        """`given` has each flag under its key in surefoot.toml or in `Wishes`, and None or () if it was left out."""
        given = {key: value for key, value in given.items() if value not in (None, ())}
        tabular = {name: given.pop(name) for name in _TABULAR if name in given}
        flags = _by_section(given)
        if not tabular:
            return propose(self.project, flags, self.force, self.ask)
        if "data" not in tabular:
            raise SurefootError(f"--{next(iter(tabular))} goes with --data. Give the whole command again.")
        wishes = Wishes(**tabular, goal=given.get("goal", ""), metric=given.get("metric"), decimal=decimal)
        return self._from_tables(wishes, flags)

    def begin(self, proposal: Proposal, log: Path | None, read: Callable[..., Log]) -> None:
        """Write surefoot.toml, and give the study the log's experiments and its baseline."""
        memory = read_memory(log, read, proposal.config.task) if log else None
        new = self.force and has_score(self.project)
        if self.force:
            refuse_if_running(self.project)
        self._say(*_described(proposal, save(proposal)))
        self._start(memory, new, self.run_baseline if proposal.config.task.baseline else None)
        self._say(f"Next: {'settle that, then ' if proposal.obstacle else ''}`surefoot run`.")

    def _from_tables(self, wishes: Wishes, flags: Table) -> Proposal:
        check_room(self.project, flags, self.force)
        problem = read_problem(wishes)
        proposal = propose_tabular(self.project, problem, wishes.goal, flags)
        write_task(self.project, problem)
        self._say(*inferences(problem), "")
        return proposal

    def _start(self, memory: Recalled | None, new: bool, run_baseline: Callable[[Study], object] | None) -> None:
        if not (memory or new or run_baseline):
            return
        study = Study.open(self.project, new=new)
        if memory:
            self._say(remember(study, memory))
        if run_baseline:
            try:
                if not has_score(self.project):
                    run_baseline(study)
            except SurefootError as error:
                raise SurefootError(f"{error}\nTo correct a flag, give `surefoot init` just that one.") from error
            self._say(*baseline_lines(study))

    def _say(self, *lines: str) -> None:
        self.say(printable("\n".join(lines)))


def _by_section(given: Mapping[str, object]) -> Table:
    flags: Table = {}
    for key, value in given.items():
        flags.setdefault(_SECTIONS.get(key, "task"), {})[key] = list(value) if isinstance(value, tuple) else value
    return flags


def _described(proposal: Proposal, saved: str) -> Iterator[str]:
    has_code = proposal.config.task.baseline
    if has_code:
        yield from (f"{saved}:", "", *(f"  {line}".rstrip() for line in proposal.text.splitlines()))
        yield from findings(proposal.project, proposal.config, proposal.files)
    else:
        yield f"{saved}. `surefoot brief` shows what the agent will be told."
    if slowdown := slowdown_of(proposal.config):
        yield f"\nNo trial that takes over {slowdown:g} times the baseline's run time is kept: see [gate] slowdown."
    if proposal.obstacle:
        yield f"\n{proposal.obstacle}"
        yield "To name one now: `surefoot init --agent claude` (or codex, opencode, provider:model)."
        yield from () if has_code else ["For a program of your own, use --agent-command."]
    yield ""
