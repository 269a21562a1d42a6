"""What became of each trial, and why, for a study or for another tool's log."""

from dataclasses import dataclass
from functools import cached_property

from surefoot.core.event import TakenBack, Withdrawn
from surefoot.core.history import History
from surefoot.core.reason import Reason, Why
from surefoot.core.study_event import AgentCalled, JobClosed
from surefoot.core.study_history import StudyHistory
from surefoot.core.text import number, one_line
from surefoot.core.trial import Trial, Verdict
from surefoot.gate.statistics.digits import score_digits
from surefoot.report.model import Cell, Role
from surefoot.report.ranking import mean_score
from surefoot.study.activity import Now

# Every state, and its mark.
STATES: dict[str, Role] = {
    "baseline": "baseline",
    "kept": "kept",
    "island keep": "island",
    "taken back": "taken",
    "helped": "open",  # its change was kept in a bundle, or on a newer incumbent
    "undecided": "open",
    "shelved": "open",
    "breaks a limit": "limited",
    "harms a case": "limited",
    "discarded": "discarded",
    "probe": "discarded",
    "stopped": "stopped",
    "crashed": "crashed",
    "rejected": "unrun",
    "withdrawn": "unrun",
    "running": "unrun",
    "waiting": "unrun",
}
_BY_VERDICT = {Verdict.RETEST: "undecided", Verdict.MARGINAL: "shelved", Verdict.DISCARD: "discarded"}
_BY_REASON = {
    Why.BREAKS_LIMIT: "breaks a limit",
    Why.BETTER_BUT_BREAKS_LIMIT: "breaks a limit",
    Why.HARMS_CASE: "harms a case",
}
_AUTHORS = {"tuner": "tuner", "user": "user", "study": "carried"}


@dataclass(frozen=True, slots=True)
class Standing:
    state: str
    why: str

    @property
    def role(self) -> Role:
        return STATES[self.state]


class Trials:
    """A history as every view reads it. A study says what is under way `now`."""

    def __init__(self, history: History, now: Now | None = None) -> None:
        self.history, self.digits = history, score_digits(history)
        self._running = {job.trial for job in now.jobs} if now else set()
        self._withdrawn = {event.trial: event for event in history.all(Withdrawn)}
        self._taken_back = {event.trial: event for event in history.all(TakenBack)}
        self._dropped = {gone: keep for keep in history.keeps for gone in history.trials[keep].removes}

    def number(self, score: float | None) -> str:
        return "" if score is None else number(score, self.digits)

    def score(self, trial: Trial) -> str:
        return self.number(mean_score(trial))

    def badge(self, trial: Trial) -> Cell:
        state = self.state(trial)
        return Cell(state, "badge", role=STATES[state])

    def standing(self, trial: Trial) -> Standing:
        state = self.state(trial)
        dropped = f" Trial {self._dropped[trial.id]} dropped its change again." if trial.id in self._dropped else ""
        return Standing(state, self._why(trial, state) + dropped)

    def state(self, trial: Trial) -> str:
        """A trial is `kept` just when it counts among the study's keeps."""
        verdict = trial.verdict
        if trial.kept and trial.kind != "baseline":
            return "kept"
        if verdict is Verdict.CRASH:
            return "crashed"
        if trial.rejection:
            return "rejected"
        if trial.judgement is None and not trial.scores:
            return "running" if trial.id in self._running else "withdrawn" if trial.id in self._withdrawn else "waiting"
        if self.history.was_incumbent(trial):
            return "baseline" if trial.kept else "island keep"
        if trial.id in self._taken_back:
            return "taken back"
        if trial.stopped:
            return "stopped"
        if trial.removes and verdict:
            return "probe"
        reason = trial.judgement.reason if trial.judgement else None
        blocked = _BY_REASON.get(reason.code) if isinstance(reason, Reason) else None
        return blocked or _BY_VERDICT.get(verdict or Verdict.RETEST, "helped")

    @property
    def taken_back(self) -> list[Trial]:
        """Without those that were kept again."""
        return [trial for trial in map(self.history.trials.__getitem__, self._taken_back) if not trial.kept]

    @cached_property
    def authors(self) -> dict[int, str]:
        """Who found each idea. The baseline has none, and nor has a trial that is made from its `sources`."""
        history = self.history
        alone = {call.job for call in history.all(AgentCalled) if call.agent == "tuner"}
        tuned = {closed.trial for closed in history.all(JobClosed) if closed.job in alone}
        ideas = (trial for trial in history.trials.values() if not trial.derived and trial.kind != "baseline")
        return {trial.id: "tuner" if trial.id in tuned else _AUTHORS.get(trial.origin.by, "agent") for trial in ideas}

    def found_by(self, trial: Trial) -> str:
        """A combination is credited to those who found its parts, and a variation to the idea's author too."""
        if not isinstance(self.history, StudyHistory):
            return ""
        if trial.origin.purpose == "vary":
            return "agent, tuner"
        if trial.id in self.authors or trial.removes:
            return self.authors.get(trial.id, "ablation")
        parts = (self.found_by(self.history.trials[source]) for source in trial.sources)
        return ", ".join(sorted({name for part in parts for name in part.split(", ")}))

    def _why(self, trial: Trial, state: str) -> str:
        match state:
            case "rejected":
                return trial.rejection or ""
            case "withdrawn":
                event = self._withdrawn[trial.id]
                after = "The agent makes its idea again." if event.redo else "That is not held against its idea."
                return f"It {'has no score' if trial.runs else 'never ran'}: {event.reason}. {after}"
            case "running":
                return "Its run is under way."
            case "waiting" if trial.runs and (failure := trial.runs[-1].failure):
                return f"Its run was lost, which is not held against it: {one_line(failure.message)}"
            case "waiting":
                return "It has not run yet."
            case "taken back":
                return str(self._taken_back[trial.id].reason)
        return str(trial.judgement.reason) if trial.judgement else "It has no verdict yet."
