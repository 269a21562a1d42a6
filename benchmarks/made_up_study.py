"""A study of any size with made-up results, in a real journal, git store and log folder. Nothing is run."""

import math
from pathlib import Path
from random import Random

from surefoot import Study
from surefoot.core.agent import CATEGORIES, Usage
from surefoot.core.event import Event, Judged, Kept, RunRecorded, TrialAdded
from surefoot.core.gate import Measure
from surefoot.core.job import Edit, Job, Move, Propose
from surefoot.core.run import Curve, Failure, Run
from surefoot.core.study_event import AgentCalled, JobClosed, JobLeased, SittingBegan, SittingEnded, Ticked
from surefoot.core.trial import MAIN_ISLAND, Idea, Judgement, Trial, Verdict
from surefoot.methods.rehearse.events import Proposed, Ranked
from surefoot.methods.strategy.events import Step, StrategyEnded, StrategySet
from surefoot.store.journal import Journal

CONFIG = '[task]\nrun = "python train.py"\nmetric = "loss"\ndirection = "min"\nedit = ["train.py"]\n'
NOISE = 0.004
BRIEF = "Improve the loss. These are the recent trials, the strategy and the rules in scope.\n" * 100


def script(trial: int) -> str:
    return "".join(f"SETTING_{n} = {trial if n % 20 == trial % 20 else 0}\n" for n in range(60))


def made_up_study(folder: Path, trials: int) -> Study:
    """Each trial has a diff, a round, an 8 kB brief, a 4 kB log and a curve of 64 points. One in twelve crashes."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "surefoot.toml").write_text(CONFIG)
    (folder / "train.py").write_text(script(0))
    study = Study.open(folder)
    writer = _Writer(study, trials)
    with writer.journal.transaction():
        writer.write()
    return Study.load(folder)


class _Writer:
    def __init__(self, study: Study, trials: int) -> None:
        self.layout, self.random = study.context.layout, Random(1)
        self.journal = Journal(self.layout.journal)
        self.commits = _commits(study, trials)
        self.jobs, self.best, self.level, self.keeps = 0, 0, 3.0, 0
        self.layout.log(1).parent.mkdir(exist_ok=True)

    def write(self) -> None:
        self.add(SittingBegan(0, 1))
        for _ in range(3):
            self.run(0, self.level)
        self.add(Judged(0, Judgement(Verdict.KEEP, "The baseline.")))
        for number, commit in enumerate(self.commits, 1):
            self.trial(number, commit)
        for trial, level in [(self.best, self.level), (0, 3.0)] * 4:
            self.run(trial, level, "final")
        self.add(SittingEnded("finished", "used its runs"))

    def trial(self, number: int, commit: str) -> None:
        category, move = self.random.choice(CATEGORIES), Move("improve", self.best)
        idea = Idea(f"made-up idea {number}: change the {category}", "It may help.", "Edit three settings.", category)
        propose = self.lease(Propose(move))
        self.add(Proposed(propose, (idea, Idea("another idea")), keeps=self.keeps), JobClosed(propose, "done"))
        self.add(Ranked(propose, (0, 1), ((0, 1),), 1))
        edit = self.lease(Edit(move, idea, propose))
        self.journal.attach(edit, {"brief": BRIEF, "reply": idea.description})
        made = Trial(id=number, parent=self.best, kind="improve", idea=idea, commit=commit, files=("train.py",))
        called = AgentCalled(edit, "editor", "made-up", Usage(2000, 300, 0.01), 8.0)
        self.add(called, TrialAdded(made), JobClosed(edit, "done", trial=number))
        if number % 40 == 0:
            self.run(self.best, self.level, "repeat")
            step = Step(name=category, do=f"Explore {category}.", why="The last trials gained nothing.")
            self.add(StrategySet(MAIN_ISLAND, step, 4, "rule", number, self.keeps))
            self.add(StrategyEnded(MAIN_ISLAND, self.random.choice(["worked", "failed"]), ""))
        self.judge(number, self.random.gauss(-0.02, 0.02) / (1 + number / 500))

    def judge(self, number: int, gain: float) -> None:
        if number % 12 == 0:
            self.run(number, None)
            return self.add(Judged(number, Judgement(Verdict.CRASH, "It crashed.")))
        verdict = Verdict.KEEP if gain > 2 * NOISE else Verdict.MARGINAL if gain > 0 else Verdict.DISCARD
        for _ in range(1 + (verdict is Verdict.KEEP)):
            self.run(number, self.level - gain)
        chance = (1 + math.erf(gain / NOISE / 2)) / 2
        judgement = Judgement(verdict, "Made up.", chance, gain, gain - 2 * NOISE, gain + 2 * NOISE, self.best)
        self.add(Judged(number, judgement))
        if verdict is Verdict.KEEP:
            self.add(Kept(number))
            self.best, self.level, self.keeps = number, self.level - gain, self.keeps + 1
        return None

    def run(self, trial: int, level: float | None, purpose: str = "search") -> None:
        job, seconds = self.lease(Measure(trial, purpose)), self.random.uniform(200, 320)
        values = tuple(round((level or 3) + 2 / (1 + n) + self.random.gauss(0, 0.01), 4) for n in range(64))
        self.layout.log(job).write_text("".join(f"step {n:>30} train_loss {v:>14}\n" for n, v in enumerate(values)))
        seen = {"status": "crash", "failure": Failure("made up", "code", "RuntimeError: made up")}
        if level is not None:
            curves = (Curve("train_loss", values, len(values)),)
            seen = {"status": "ok", "score": round(self.random.gauss(level, NOISE), 6), "curves": curves}
        run = Run(id=job, trial=trial, purpose=purpose, seed=job, seconds=seconds, **seen)
        self.add(RunRecorded(run), JobClosed(job, "done"), Ticked(seconds + 8))

    def lease(self, work) -> int:
        self.jobs += 1
        self.add(JobLeased(Job(self.jobs, work, self.jobs)))
        return self.jobs

    def add(self, *events: Event) -> None:
        self.journal.append(events)


def _commits(study: Study, trials: int) -> list[str]:
    git, start = study.context.store.objects.git, study.context.snapshot.commit
    stream = "".join(
        f"commit refs/made-up\ncommitter A <a@localhost> 0 +0000\ndata 0\n{f'from {start}{chr(10)}' * (n == 1)}"
        f"M 644 inline train.py\ndata {len(script(n))}\n{script(n)}\n"
        for n in range(1, trials)
    )
    git.run("fast-import", "--quiet", stdin=stream.encode())
    return git.line("rev-list", "--reverse", f"{start}..refs/made-up").split()
