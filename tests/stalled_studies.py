"""Histories built trial by trial, with curves, for the outer loop."""

import math
from pathlib import Path

from surefoot.core.config import Config
from surefoot.core.event import Judged, Kept, RunRecorded, TrialAdded
from surefoot.core.job import Job, Move
from surefoot.core.run import Curve, Progress, Run
from surefoot.core.study_event import StudyStarted
from surefoot.core.study_history import StudyHistory
from surefoot.core.trial import Idea, Judgement, Snapshot, Trial, Verdict
from surefoot.methods.strategy import method as strategy
from surefoot.store.layout import unused_layout
from surefoot.work.context import Context


def climbing(epochs):
    return [Curve("val_loss", tuple(0.3 + 1 / math.sqrt(1 + n) for n in range(epochs)), epochs)]


def levelled(epochs):
    return [Curve("val_loss", tuple(0.3 + 0.4**n for n in range(epochs)), epochs)]


def overfit(epochs):
    train = tuple(1 / (1 + n) for n in range(epochs))
    val = tuple(loss + 0.03 * n for n, loss in enumerate(train))
    return [Curve("val_loss", val, epochs), Curve("train_loss", train, epochs)]


class Story:
    """A study of `val_loss` whose verdicts the test gives. The outer loop decides after each trial."""

    def __init__(self, folder=Path("nowhere"), shape=climbing, **sections):
        task = {"run": "train", "metric": "val_loss", "direction": "min", "edit": "train.py"}
        config = Config.model_validate({"task": task, "agent": {"command": "edit"}} | sections)
        snapshot, self.shape = Snapshot(commit=""), shape
        self.methods = strategy.methods(Context(unused_layout(folder), config, snapshot))
        self.history, self.config = StudyHistory(StudyStarted("val_loss", "min", 1, snapshot)), config
        self.history.apply(TrialAdded(Trial(id=0, parent=None, kind="baseline", idea=Idea("baseline"))))
        self.run(0, 0.5)

    def run(self, trial, score, epochs=20, shape=None, **fields):
        seen = {"curves": tuple((shape or self.shape)(epochs)), "progress": Progress(epochs, "epoch"), "seconds": 60.0}
        fields = {"status": "ok"} | seen | fields
        self.history.apply(RunRecorded(Run(id=len(self.history.runs), trial=trial, score=score, **fields)))

    def tries(self, description, gain=-0.02, *, settings=None, category="", **run):
        """A trial that is kept if it gains 0.01 or more, and crashes if `gain` is None. Returns its id."""
        history, parent = self.history, self.history.incumbent
        idea, number = Idea(description, category=category), len(history.trials)
        history.apply(
            TrialAdded(Trial(id=number, parent=parent.id, kind="improve", idea=idea, settings=settings or {}))
        )
        self.run(number, None if gain is None else parent.scores[0] - gain, **run)
        verdict = Verdict.CRASH if gain is None else Verdict.KEEP if gain >= 0.01 else Verdict.DISCARD
        history.apply(Judged(number, Judgement(verdict, "as told", float(verdict is Verdict.KEEP), gain)))
        history.apply(*([Kept(number)] if verdict is Verdict.KEEP else []))
        self.settle()
        return number

    def misses(self, count):
        for _ in range(count):
            self.tries(f"try idea {len(self.history.trials)}")

    def settle(self):
        for method in self.methods:
            while events := method.decide(self.history):
                self.history.apply(*events)

    def review(self):
        return strategy.review_of(self.history, self.config)

    def diagnoses(self):
        return {step.name: step for step in self.review().diagnoses}

    def move(self):
        return self.methods[0].redirect(self.history, Move("improve", self.history.incumbent.id))

    def advice(self, role="proposer"):
        move = Move("improve", self.history.incumbent.id)
        given = (method.advise(self.history, Job(1, None, 1), move, role) for method in self.methods)
        return "\n\n".join(advice.text for advice in given if advice and advice.text)
