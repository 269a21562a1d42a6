"""How long it takes to find an idea's precedents among 10,000 trials, with the model and with words alone.

The time for an idea includes reading the precedents from history and embedding the idea, which is new each time.
"""

import time
from dataclasses import replace
from pathlib import Path
from random import Random
from statistics import median

from surefoot.core.event import TrialAdded
from surefoot.core.history import History
from surefoot.core.trial import Idea, Judgement, Trial, Verdict
from surefoot.methods.rehearse.precedents import precedents
from surefoot.methods.rehearse.retrieval import Retriever
from surefoot.methods.rehearse.settings import RehearseSettings

TRIALS, IDEAS = 10_000, 40
_SETTINGS = ["learning rate", "weight decay", "warmup steps", "batch size", "depth", "dropout", "head count", "beta2"]
_PARTS = ["the attention blocks", "the embeddings", "the last layer", "the MLP", "the whole model"]


def description(lot: Random) -> str:
    verb, old, new = lot.choice(["raise", "lower", "retune"]), lot.random(), lot.random()
    return f"{verb} the {lot.choice(_SETTINGS)} of {lot.choice(_PARTS)} from {old:.3f} to {new:.3f}"


def timed(retriever: Retriever, history: History, idea: str) -> tuple[float, float]:
    history.apply(TrialAdded(replace(history.trials[0], id=len(history.trials))))  # so nothing is known already
    cpu, wall = time.process_time(), time.perf_counter()
    assert retriever.similar(idea, precedents(history))
    return time.process_time() - cpu, time.perf_counter() - wall


def main() -> None:
    lot, discard = Random(1), Judgement(Verdict.DISCARD, "No better.")
    trials = (
        Trial(id=n, parent=0, kind="improve", idea=Idea(description(lot)), judgement=discard) for n in range(TRIALS)
    )
    history = History("loss", "min", map(TrialAdded, trials))
    for embeddings in (None, "lexical"):
        retriever = Retriever(RehearseSettings(embeddings=embeddings), Path())
        first = timed(retriever, history, description(lot))[0]
        resumed = timed(Retriever(RehearseSettings(embeddings=embeddings), Path()), history, description(lot))[0]
        cpu, wall = zip(*(timed(retriever, history, description(Random())) for _ in range(IDEAS)), strict=True)
        print(
            f"{retriever.load()[0].name}: {1000 * median(cpu):.0f} ms of CPU an idea (slowest {1000 * max(cpu):.0f}; "
            f"{1000 * median(wall):.0f} ms elapsed). First use {first:.1f} s of CPU, and {resumed:.1f} s on a resume."
        )


if __name__ == "__main__":
    main()
