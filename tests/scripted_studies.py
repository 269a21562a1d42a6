"""Simulated studies in which a test scripts what each idea does, for driving a gate."""

import random
from dataclasses import replace

from simulation import Simulation, configure

from surefoot.core.event import RunRecorded, TrialAdded, TrialRejected
from surefoot.core.history import History
from surefoot.core.run import Run
from surefoot.core.trial import Idea, Trial


class Scripted(Simulation):
    """Higher is better. Idea `n` adds `effects[n]`, or else `usual`, or else a loss of 2 to 12.

    `noise` is a deviation, or a function from a true score to one. `runs` and `trials` return the fields to change in a
    run or in an idea's trial, and `refuses` says whether the store refuses a combination of ideas.
    """

    def __init__(
        self, effects=(), *, usual=None, noise=1.0, seed=0, slots=1, runs=None, trials=None, refuses=None, **sections
    ):
        super().__init__(configure("max", **sections), self._score, slots)
        self.effects, self.usual, self.seed = dict(effects), usual, seed
        self.noise = noise if callable(noise) else lambda score: noise
        self._runs, self._trials, self._refuses = runs, trials, refuses

    def truth(self, trial=None):
        return self._truth(self.ideas[self.history.incumbent.id if trial is None else trial])

    def trial_of(self, idea):
        return next(trial for trial in self.history.trials.values() if trial.idea.description == f"idea {idea}")

    def held(self):
        return set(self.ideas[self.history.incumbent.id])

    def purposes(self):
        return [run.purpose for run in self.history.runs]

    def bundles(self):
        return [trial for trial in self.history.trials.values() if trial.sources]

    def measure(self, job):
        run = super().measure(job)
        return replace(run, **(self._runs(run, self.ideas[job.trial]) or {})) if self._runs else run

    def add(self, trial, ideas):
        if self._trials and trial.kind == "improve":
            trial = replace(trial, **(self._trials(ideas[-1]) or {}))
        return super().add(trial, ideas)

    def combine(self, request):
        job = super().combine(request)
        if self._refuses and self._refuses(self.own_ideas(job.trial)):
            self.history.apply(TrialRejected(job.trial, "conflict"))
            self.decide()
            return None
        return job

    def _truth(self, ideas):
        return sum(self.effects.get(idea, self._usual(idea)) for idea in ideas)

    def _usual(self, idea):
        return -2.0 - idea * 7 % 11 if self.usual is None else self.usual

    def _score(self, ideas, number):
        truth = self._truth(ideas)
        return 100 + truth + random.Random(f"{self.seed}:{number}").gauss(0, self.noise(truth))


def recorded(*runs, direction="min", metric="loss"):
    """A history with one run a trial. Each argument holds a run's fields, and may name a `parent` other than 0."""
    history = History(metric, direction)
    for number, fields in enumerate(runs):
        fields = {"status": "ok", "parent": 0 if number else None} | fields
        trial = Trial(id=number, parent=fields.pop("parent"), kind="improve" if number else "baseline", idea=Idea("x"))
        history.apply(TrialAdded(trial), RunRecorded(Run(id=number, trial=number, **fields)))
    return history
