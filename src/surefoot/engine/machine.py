"""Setting up this machine for a sitting: its slots, its containment and its executor."""

from dataclasses import dataclass

from surefoot.core.executor import Executor
from surefoot.engine.context import Context
from surefoot.runs.local import LocalExecutor
from surefoot.runs.sandbox import Sandbox
from surefoot.runs.slots import gpus, plan_slots


@dataclass(frozen=True)
class Machine:
    sandbox: Sandbox
    executor: Executor
    ahead: int
    warnings: tuple[str | None, ...]


def prepare_machine(context: Context) -> Machine:
    config = context.config
    slots, crowded = plan_slots(config.parallel.slots, config.parallel.share_gpus)
    sandbox = _sandbox(context)
    executor = LocalExecutor(
        config.task,
        context.layout.project,
        context.store.repository,
        sandbox,
        slots,
        end_diverged=config.strategy.curves,
    )
    ahead = config.parallel.ahead
    if ahead is None:
        # An agent's work would disturb the timing of a run on the CPU.
        ahead = int(context.can_answer("editor") and bool(gpus()))
    return Machine(sandbox, executor, ahead, (sandbox.warning, crowded))


def _sandbox(context: Context) -> Sandbox:
    layout, store = context.layout, context.store
    scoring = layout.workspaces / "scoring"
    scoring.mkdir(parents=True, exist_ok=True)
    return Sandbox(
        context.config.sandbox,
        tag=layout.tag,
        project=layout.project,
        readonly=[store.repository, *store.user_git_dirs, layout.workspaces],
        # The user's own git store holds any hidden path that was ever committed.
        hidden=[*store.hidden_paths, scoring, *(store.user_git_dirs if store.hidden_paths else ())],
        private=[layout.folder.parent],
    )
