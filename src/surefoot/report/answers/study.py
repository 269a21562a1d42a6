"""All that is said of a study, from one reading of it."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from typing import Any

from surefoot.core.study_event import Warned
from surefoot.core.study_history import StudyHistory
from surefoot.core.text import counted, first_few
from surefoot.gate.flags import suspicious
from surefoot.registry import hooks
from surefoot.report.answers.gain import improved, real
from surefoot.report.answers.next_step import next_step
from surefoot.report.answers.trials import Trials
from surefoot.report.model import Answer, Answers
from surefoot.report.ranking import kept_first
from surefoot.report.words import duration, spent
from surefoot.study.configuration import CONFIG_FILE
from surefoot.study.study import Study
from surefoot.study.summary import Status

_WARNINGS = 5
_KNOWN = 20  # a file that stands as one of so many latest keeps has it is no news to the study


class Report:
    """Read `history` here and not from the study, which a running coordinator moves on."""

    def __init__(self, study: Study) -> None:
        history = study.history
        self.study, self.status = study, study.status()
        self.history = history if history.ended else history.frozen()
        self.context, self.config = study.context, study.config
        self.trials = Trials(self.history, self.status.now)

    @cached_property
    def answers(self) -> Answers:
        is_real = real(self.history, self.status, self.config, self.flags, self.context.layout)
        step = next_step(self.context, self.history, self.trials, self.status, is_real.trials)
        return Answers(improved(self.trials, self.status, self.config), is_real, cost(self.status), step)

    @cached_property
    def flags(self) -> dict[int, str]:
        """Those that matter most come first."""
        flags = suspicious(self.history)
        return {trial.id: flags[trial.id] for trial in kept_first(self.history, flags)}

    @cached_property
    def warnings(self) -> list[str]:
        said = [warning.message for warning in self.history.all(Warned)[-_WARNINGS:]]
        return [*said, *changed_line(changed_files(self.study, self.history))]

    def as_json(self) -> dict[str, Any]:
        """What `status --json` prints."""
        taken_back = [{"trial": trial.id, "why": self.trials.standing(trial).why} for trial in self.trials.taken_back]
        return self.status.as_json() | {
            "answers": asdict(self.answers),
            "kept": list(self.history.keeps),
            "taken_back": taken_back,
            "flags": [{"trial": trial, "why": why} for trial, why in self.flags.items()],
            "warnings": self.warnings,
        }


def changed_files(study: Study, history: StudyHistory) -> list[str]:
    """The user's changes that the study does not see. It reads surefoot.toml again whenever it resumes."""
    keeps = [history.trials[keep].commit for keep in history.keeps[-_KNOWN:]]
    edits = [commit for kept_edits in hooks("events", "kept_edits") for commit in kept_edits(history)[-_KNOWN:]]
    return [path for path in study.context.store.changed_since_snapshot([*keeps, *edits]) if path != CONFIG_FILE]


def changed_line(changed: Sequence[str]) -> list[str]:
    advice = "The study does not see these edits. `surefoot run --new` starts from them."
    return [f"Changed since the study began: {first_few(changed, 10)}. {advice}"] if changed else []


def cost(status: Status) -> Answer:
    work = f"{counted(status.runs, 'run')} and {counted(status.trials, 'trial')}"
    taken = duration(status.active_seconds)
    share = "" if status.measuring_share is None else f" Runs took {status.measuring_share:.0%} of the time."
    if known := sum(role.known_usd for role in status.cost_by_role.values()):
        code = "unpriced" if status.cost_usd is None else "paid"
        return Answer(code, spent(status.cost_usd, known).capitalize(), [f"For agents. {work} in {taken}.{share}"])
    if status.cost_usd is None:
        return Answer("unpriced", taken, [f"{work}. The agents' price is not known.{share}"])
    return Answer("free", taken, [f"{work}. Agents cost nothing.{share}"])
