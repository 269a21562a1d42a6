"""One arm's pass through a stream, and what it carries from each task to the next."""

from dataclasses import dataclass
from pathlib import Path

from surefoot.briefs.views import trial_line
from surefoot.core.config import Config
from surefoot.core.errors import SurefootError
from surefoot.core.study_event import Configured
from surefoot.registry import provided
from surefoot.runs.secrets import redact
from surefoot.store.mirror import remove
from surefoot.streams.arms import Arm
from surefoot.streams.stream import StreamTask
from surefoot.study.configuration import CONFIG_FILE, configure, merged, validate
from surefoot.study.exact_config import as_written
from surefoot.study.study import Study
from surefoot.work.toml_files import Table, read_table

_RESULTS = 200


@dataclass
class Chain:
    """`folder` holds what is carried, and belongs to this chain alone."""

    arm: Arm
    folder: Path
    _conversation: str = ""

    @property
    def cards(self) -> Path:
        return self.folder / "cards"

    def flags(self, task: StreamTask) -> Table:
        """What goes over the task's surefoot.toml, once the tasks before it are `passed`."""
        flags = merged(self.arm.overrides, task.flags)
        if self.arm.matched:
            given = flags.get("cards", {}).get("read", [])
            flags = merged(flags, {"cards": {"read": [*given, str(self.cards)], "write": str(self.cards)}})
        if self.arm.conversation:
            conversation = {"folder": str(self._notes(task)), "resume": self._conversation}
            flags = merged(flags, {"conversation": conversation, "parallel": {"slots": 1, "ahead": 0}})
        return flags

    def check(self, task: StreamTask) -> Config:
        """Raise now what would otherwise stop the stream at this task."""
        try:
            config = validate(configure(read_table(task.project / CONFIG_FILE), self.flags(task)).config)
        except SurefootError as error:
            raise SurefootError(f"The arm {self.arm.name} cannot run {task.project}. {error}") from error
        editor = config.agent.for_role("editor")
        if self.arm.conversation and (config.islands or editor.kind == "tuner"):
            raise SurefootError(
                f"`{self.arm.conversation}` needs one agent with a conversation, which the tuner and islands lack. "
                f"Name one, as in `claude+{self.arm.conversation}`, or use `matched` for cards."
            )
        return config

    def passed(self, task: StreamTask, study: Study) -> None:
        if self.arm.conversation == "stateful":
            self._conversation = provided("continual", "conversation", "latest_conversation")(
                study.history, study.config
            )
            earlier = self._notes(task) / provided("continual", "conversation", "EARLIER") / f"task-{task.number}"
            if not earlier.exists():
                _hand_over(study, earlier)

    def _notes(self, task: StreamTask) -> Path:
        return self.folder / ("notes" if self.arm.conversation == "stateful" else f"notes-{task.number}")


def has_flags(study: Study, flags: Table) -> bool:
    recorded = as_written(study.context.layout, study.history.all(Configured)[-1])
    return redact(repr(recorded.flags)) == redact(repr(flags))


def is_finished(study: Study) -> bool:
    ended = study.history.ended
    return ended is not None and ended.state == "finished"


def require_finished(study: Study) -> None:
    if not is_finished(study):
        raise SurefootError(f"Study {study.name} was cut short. Run the same command again to resume.")


def _hand_over(study: Study, target: Path) -> None:
    """The solution that the study ended on, and what each trial scored. No holdout is among them."""
    history, staged = study.history, target.parent.parent / "staged"
    remove(staged)
    lines = map(trial_line, list(history.trials.values())[-_RESULTS:])
    results = "".join(f"- Trial {t.id}, {t.description}: {t.score}. {t.outcome}\n" for t in lines)
    solution = study.context.store.files(history.incumbent.commit) if history.incumbent else {}
    files = {f"solution/{path.replace('../', '')}": text for path, text in solution.items()}
    for name, text in (files | {"results.md": f"# {history.metric}\n\n{results}"}).items():
        (staged / name).parent.mkdir(parents=True, exist_ok=True)
        (staged / name).write_text(text, encoding="utf-8")
    target.parent.mkdir(exist_ok=True)
    staged.rename(target)
