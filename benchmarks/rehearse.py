"""A simulation: the runs that the tournament saves against `vanilla`, with a scripted judge of stated accuracy.

    python benchmarks/rehearse.py [SEEDS]

No model is called and nothing is trained. Ideas come from the arena's `h100` world, five independent ones a round, and
every arm keeps greedily. The judge reads only its brief, where each hypothesis states the idea's true effect. On one
pair in five it picks whichever comes first, and on the others it is right as often as its accuracy says.
"""

import re
import sys
from pathlib import Path
from random import Random
from statistics import fmean, quantiles, stdev

from desk import Desk
from simulation import world

from surefoot.briefs.proposer import Suggestion
from surefoot.core.job import Job
from surefoot.core.trial import Idea

RUNS = 100
COVERAGE = 0.8
ARMS = {
    "vanilla": ({"preset": "vanilla"}, None),
    **{f"judge at {a:.0%}": ({"preset": "rehearse", "rehearse": {"stop_early": True}}, a) for a in (0.5, 0.57, 0.83)},
}


def judge(brief: str, accuracy: float) -> str:
    shown = re.findall(r"## Idea: (.+)\n\nHypothesis: worth (\S+)", brief)
    lot = Random(str(sorted(shown)))
    if lot.random() > COVERAGE:
        return shown[0][0]
    worse, better = sorted(sorted(shown), key=lambda idea: float(idea[1]))
    return (better if lot.random() < accuracy else worse)[0]


class Simulated:
    def __init__(self, seed: int, sections: dict, accuracy: float | None, runs: int = RUNS) -> None:
        self.desk = Desk(Path(__file__).parent, budget={"runs": runs}, **sections)
        self.spec, self.accuracy = world.H100 | {"seed": seed}, accuracy
        self.gains: list[float] = []  # the incumbent's true gain after each run
        self.judge_calls = 0
        while jobs := self.desk.jobs():
            for job in jobs:
                getattr(self, job.work.kind)(job)

    def idea(self, place: int) -> Suggestion:
        """The first idea of a round is the one that `vanilla` gets."""
        depth = len(self.desk.history.trials) - 1
        effect = world.effect(self.spec | {"seed": f"{self.spec['seed']}/{place}"}, depth)
        name = f"change {self.spec['seed']}-{depth}-{place}"
        return Suggestion(description=name, hypothesis=f"worth {effect}", plan="", category="")

    def true_gain(self, trial: int) -> float:
        return sum(float(each.idea.hypothesis.split()[1]) for each in self.desk.history.lineage(trial)[:-1])

    def propose(self, job: Job) -> None:
        self.desk.answer(job, lambda _: {"ideas": [self.idea(place) for place in range(5)]})

    def predict(self, job: Job) -> None:
        self.judge_calls += 1
        self.desk.answer(job, lambda question: {"better": judge(question.brief, self.accuracy)})

    def edit(self, job: Job) -> None:
        self.desk.edit(job, Idea(**self.idea(0).model_dump()))

    def measure(self, job: Job) -> None:
        noise = world.noisy_score(self.spec, [], len(self.gains))
        self.desk.measure(job, noise - self.spec["unit"] * self.true_gain(job.work.trial))
        self.gains.append(self.true_gain(self.desk.history.incumbent.id))


def runs_to_match(arm: list[Simulated], control: list[Simulated], seeds: list[int]) -> int:
    """When the arm's mean gain first reaches the control's final one. One more than the budget if it never does."""
    target = fmean(control[seed].gains[-1] for seed in seeds)
    return next((run + 1 for run in range(RUNS) if fmean(arm[s].gains[run] for s in seeds) >= target), RUNS + 1)


def main(count: int) -> None:
    print(f"Simulation with a scripted judge: {count} seeds of {RUNS} runs. Gains are in deviations of one run.")
    seeds, lot, control = list(range(count)), Random(0), []
    for name, (sections, accuracy) in ARMS.items():
        arm = [Simulated(seed, sections, accuracy) for seed in seeds]
        control, finals = control or arm, [study.gains[-1] for study in arm]
        line = f"{name:<13} true gain {fmean(finals):6.1f} (standard error {stdev(finals) / count**0.5:.1f})"
        if accuracy:
            cuts = quantiles([runs_to_match(arm, control, lot.choices(seeds, k=count)) for _ in range(400)], n=40)
            runs = [runs_to_match(arm, control, seeds), cuts[0], cuts[-1]]
            matched, low, high = (f"{run:.0f}" if run <= RUNS else "never" for run in runs)
            calls = sum(study.judge_calls for study in arm) / (count * (RUNS - 1))
            line += f"  runs to match vanilla: {matched} (95%: {low} to {high})  judge calls a round: {calls:.1f}"
        print(line, flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 12)
