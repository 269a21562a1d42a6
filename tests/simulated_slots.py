"""The real scheduler and journal, with jobs that take simulated time and code that is a set of numbered ideas."""

import heapq
from collections import Counter
from pathlib import Path
from random import Random

from surefoot.core.agent import Usage
from surefoot.core.event import Rebased, RunRecorded, TrialAdded
from surefoot.core.gate import Combine, Measure
from surefoot.core.job import AGENT_KINDS, HARNESS_KINDS, Result
from surefoot.core.run import Run
from surefoot.core.study_event import AgentCalled, SittingBegan, StudyStarted, Ticked
from surefoot.core.trial import Idea, Snapshot, Trial
from surefoot.methods.islands import method as islands
from surefoot.schedule.scheduler import Scheduler
from surefoot.store.journal import Journal
from surefoot.store.layout import Layout
from surefoot.study.board import Board
from surefoot.study.configuration import validate
from surefoot.work.context import Context

TASK = {"run": "train", "metric": "gain", "direction": "max", "edit": ["train.py"]}


class Slots:
    """`effect(island, number)` is what an island's idea adds to the score. A run takes 80 to 120 seconds."""

    def __init__(self, effect, noise=0.0, agent_seconds=0.0, usd=0.0, seed=0):
        self.effect, self.noise, self.agent_seconds, self.usd, self.random = (
            effect,
            noise,
            agent_seconds,
            usd,
            Random(seed),
        )
        self.code, self.effects, self.ideas = {0: frozenset()}, [], Counter()
        self.now, self.usage, self.journal = 0.0, [], Journal(Path(":memory:"))
        with self.journal.transaction():
            baseline = Trial(id=0, parent=None, kind="baseline", idea=Idea("baseline"))
            self.journal.append([StudyStarted("gain", "max", seed, Snapshot(commit="")), TrialAdded(baseline)])

    def run(self, slots=1, ahead=0, **sections):
        """One sitting, to its end. `usage` gets the time and the number of runs going after each change."""
        self.config = validate({"task": TASK, "agent": {"command": "scripted"}, **sections})
        context = Context(Layout(Path(__file__).parent, "slots"), self.config, Snapshot(commit=""))
        self.scheduler = Scheduler(self.config, islands.methods(context))
        board, going = Board(self.journal, lambda _: self.scheduler), []
        self.history = board.history
        board.record(SittingBegan(len(self.history.all(SittingBegan)), 1, slots, ahead), settle=True)
        while True:
            while job := board.ask(AGENT_KINDS | HARNESS_KINDS):
                seconds = self.seconds(job.work)
                heapq.heappush(going, (self.now + seconds, job.id, seconds, job))
            self.usage.append((self.now, sum(isinstance(job.work, Measure) for *_, job in going)))
            if not going:
                assert self.scheduler.ending(self.history, 0).state == "finished"
                return self
            ends, _, seconds, job = heapq.heappop(going)
            tick, self.now = Ticked(ends - self.now), ends
            board.tell(job.id, self._do(job, seconds), tick)

    def seconds(self, work):
        return {"measure": self.random.uniform(80, 120), "edit": self.agent_seconds}.get(work.kind, 0)

    def truth(self, trial):
        return sum(self.effects[idea] for idea in self.code[trial])

    def _do(self, job, seconds):
        work, trials = job.work, self.history.trials
        if isinstance(work, Measure):
            score = round(100 + self.truth(work.trial) + self.random.gauss(0, self.noise), 4)
            seen = {"status": "ok", "score": score, "resolution": 1e-4, "seconds": seconds, "seed": job.seed}
            run = Run(id=job.id, trial=work.trial, purpose=work.purpose, sitting=self.history.sitting.number, **seen)
            return Result(events=(RunRecorded(run),))
        if isinstance(work, Combine):
            return self._combine(work)
        island = work.move.island
        self.code[len(trials)] = self.code[work.move.parent or 0] | {len(self.effects)}
        self.effects.append(self.effect(island, self.ideas[island]))
        self.ideas[island] += 1
        trial = Trial(id=0, parent=work.move.parent, kind="improve", island=island, idea=Idea(f"idea {job.id}"))
        return Result(events=(AgentCalled(job.id, "editor", "scripted", Usage(0, 0, self.usd), seconds),), trial=trial)

    def _combine(self, work):
        trials = self.history.trials
        code = self.code[work.parent].union(
            *(self.code[each] - self.code[trials[each].parent] for each in work.sources)
        )
        self.code[work.sources[0] if work.in_place else len(trials)] = code
        if work.in_place:
            return Result(events=(Rebased(work.sources[0], work.parent, "", (), 0, 0, {}),))
        island, kind = work.island or "main", "bundle" if work.sources[1:] else "transplant"
        return Result(
            trial=Trial(id=0, parent=work.parent, kind=kind, island=island, idea=Idea(kind), sources=work.sources)
        )

    def busy(self, start, end):
        """The mean number of runs going between two moments."""
        spans = zip(self.usage, self.usage[1:], strict=False)
        return sum(n * max(0, min(b, end) - max(a, start)) for (a, n), (b, _) in spans) / (end - start)
