"""A simulated study: the real gate, driven as the engine drives it, on a task whose true scores are known."""

import sys
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from surefoot.core.config import Config
from surefoot.core.event import RunRecorded, TrialAdded
from surefoot.core.gate import Combine, Measure, Outlook
from surefoot.core.history import History
from surefoot.core.run import Run
from surefoot.core.trial import Idea, Trial
from surefoot.gate.choose import make_gate

sys.path.append(str(Path(__file__).parent / "arena"))
import world

DIGITS = 8


def configure(direction: str = "min", **sections: object) -> Config:
    task = {"run": "train", "metric": "score", "direction": direction, "edit": ["changes/*"]}
    return Config.model_validate({"task": task, **sections})


class Simulation:
    """Runs take equal time and ideas take none. `score` maps a trial's ideas and the run's number to its score.

    A subclass can change what an idea, a combination or a run is.
    """

    def __init__(self, config: Config, score: Callable[[tuple[int, ...], int], float], slots: int = 1) -> None:
        self.gate, self.score, self.slots = make_gate(config), score, slots
        self.history = History("score", config.task.direction)
        self.ideas: dict[int, tuple[int, ...]] = {}  # all that each trial holds
        self.proposed, self.sitting = 0, 0
        self.pending: deque[Measure] = deque()

    def run(self, budget: int) -> "Simulation":
        """Start or resume, until the study has had `budget` runs in all or the gate ends it."""
        self.budget = budget
        if not self.history.trials:
            self.start()
        self.decide()
        while self.fill():
            self.finish()
        self.sitting += 1
        return self

    def start(self) -> None:
        self.pending.append(self.add(Trial(id=0, parent=None, kind="baseline", idea=Idea("baseline")), ()))
        self.finish()

    def outlook(self) -> Outlook:
        return Outlook(self.budget - len(self.history.runs) - len(self.pending), tuple(self.pending), self.sitting)

    def decide(self) -> None:
        while events := self.gate.decide(self.history, self.outlook()):
            self.history.apply(*events)

    def fill(self) -> bool:
        while len(self.pending) < self.slots and (outlook := self.outlook()).runs_left > 0:
            request = self.gate.request(self.history, outlook)
            if request is None and outlook.runs_left <= self.gate.reserve(self.history):
                break
            job = self.combine(request) if isinstance(request, Combine) else request or self.propose()
            if job:
                self.pending.append(job)
        return bool(self.pending)

    def finish(self) -> None:
        job = self.pending.popleft()
        self.history.apply(RunRecorded(self.measure(job)))
        if not self.history.trials[job.trial].measured:
            self.pending.append(job)
        self.decide()

    def measure(self, job: Measure) -> Run:
        number = len(self.history.runs)
        score = round(self.score(self.ideas[job.trial], number), DIGITS)
        run = Run(id=number, trial=job.trial, purpose=job.purpose, status="ok", score=score, resolution=10**-DIGITS)
        return replace(run, sitting=self.sitting) if self.sitting else run

    def propose(self, parent: int | None = None) -> Measure:
        idea, self.proposed = self.proposed, self.proposed + 1
        parent = self.history.incumbent.id if parent is None else parent
        trial = Trial(id=len(self.ideas), parent=parent, kind="improve", idea=Idea(f"idea {idea}"))
        return self.add(trial, (*self.ideas[parent], idea))

    def combine(self, request: Combine) -> Measure | None:
        kind = "bundle" if len(request.sources) > 1 else "transplant"
        trial = Trial(id=len(self.ideas), parent=request.parent, kind=kind, idea=Idea(kind), sources=request.sources)
        added = [idea for source in request.sources for idea in self.own_ideas(source)]
        return self.add(trial, tuple(dict.fromkeys((*self.ideas[request.parent], *added))))

    def own_ideas(self, trial: int) -> tuple[int, ...]:
        return self.ideas[trial][len(self.ideas[self.history.trials[trial].parent]) :]

    def add(self, trial: Trial, ideas: tuple[int, ...]) -> Measure:
        self.ideas[trial.id] = ideas
        self.history.apply(TrialAdded(trial))
        return Measure(trial.id)


class Arena(Simulation):
    """A study in one of the arena's worlds."""

    def __init__(self, spec: dict, slots: int = 1, **sections: object) -> None:
        self.spec = spec
        self._effects: dict[int, float] = {}
        super().__init__(configure("min" if spec["sign"] < 0 else "max", **sections), self._score, slots)

    def effect(self, idea: int) -> float:
        if idea not in self._effects:
            self._effects[idea] = world.effect(self.spec, idea)
        return self._effects[idea]

    def true_gain(self, trial: int) -> float:
        return sum(map(self.effect, self.ideas[trial]))

    def _score(self, ideas: tuple[int, ...], number: int) -> float:
        gain = sum(map(self.effect, ideas))
        return world.noisy_score(self.spec, [], number) + self.spec["sign"] * self.spec["unit"] * gain
