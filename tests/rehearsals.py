"""Rounds played by hand at a study, for tests of the tournament."""

import re

from manual_study import ManualStudy

from surefoot.core.job import Result
from surefoot.core.study_event import SittingBegan
from surefoot.methods.rehearse.proposer import Suggestion

IDEAS = ("add dropout", "widen the layers", "shorten warmup", "halve the batch", "clip gradients")


def shown(brief: str) -> list[str]:
    return re.findall(r"^## Idea: (.+)", brief, re.M)


def prefers(*favourites: str):
    """A judge that reads only its brief. It ranks its favourites first, and the rest by the alphabet."""

    def rank(name):
        return (favourites.index(name) if name in favourites else len(favourites), name)

    return lambda brief: {
        field: min(pair, key=rank) for field, *pair in re.findall(r'^- `(\w+)`: "(.+)" or "(.+)"$', brief, re.M)
    }


class Rehearsal(ManualStudy):
    """Its baseline has scored 10 under the greedy gate, and nothing but the tournament is on."""

    def __init__(self, project, slots=1, ahead=0, **sections):
        rehearse = {"enabled": True, **sections.pop("rehearse", {})}
        super().__init__(project, 1, 0, **{"preset": "vanilla", "rehearse": rehearse, **sections})
        self.measure(self.only("measure"), 10.0)
        self.board.record(SittingBegan(0, 1, slots, ahead))
        self.briefs: list[str] = []

    def only(self, kind):
        (job,) = self.jobs()
        assert job.work.kind == kind, job
        return job

    def propose(self, ideas=IDEAS, job=None):
        reply = [
            Suggestion(description=each, hypothesis="it helps", plan="edit it", category="other") for each in ideas
        ]
        self.answer(job or self.only("propose"), lambda _: {"ideas": reply})

    def predict(self, job, judge):
        self.briefs.append(self.question(job).brief)
        self.answer(job, lambda question: judge(question.brief))

    def judge(self, judge):
        """Answer every predict job, and return the jobs of other kinds that came up."""
        others = []
        while jobs := self.jobs():
            others += [job for job in jobs if job.work.kind != "predict"]
            for job in jobs:
                if job.work.kind == "predict":
                    self.predict(job, judge)
        return others

    def close(self, job, outcome, *events):
        self.board.tell(job.id, Result(outcome, "scripted", events))

    def trial(self, description, score):
        """A round of one idea, which needs no judge."""
        self.propose([description])
        self.finish(self.only("edit"), score)

    def finish(self, edit, score):
        self.edit(edit)
        self.measure(self.only("measure"), score)
