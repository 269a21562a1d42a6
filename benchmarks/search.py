"""The tuner against random search and Optuna's TPE, on the example tasks that need no download.

    python benchmarks/search.py [--tasks NAME...] [--seeds 10] [--first-seed 1000] [--runs 30] [--jobs 2]

The tuner's arm is a real study, whose repeats and final runs count. Each peer starts from the baseline, spends every
other run on a new trial, and picks the best score that it saw. All three get the same settings, bounds and timeout.
Each arm's final code then runs on the same fresh seeds. It needs `optuna`, scikit-learn's data and Debian's
Fashion-MNIST.
"""

import os

os.environ |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")

import argparse
import math
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path
from random import Random

import numpy as np
import optuna
from search_task import FILE, Example, prepare

from surefoot import Study
from surefoot.streams.paired import Gain, paired_gain, reward

TASKS = ("fashion-mnist", "tabular", "bytelm", "automl", "symbolic")
PEERS = {"random": optuna.samplers.RandomSampler, "TPE": optuna.samplers.TPESampler}
SPLITS = {"val": "Validation", "test": "Hidden test"}
FRESH_SEEDS = 3


def tuned(example: Example, seed: int, runs: int) -> tuple[str, int]:
    """The code that a study ends on, and how many different settings it tried."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(example.folder, Path(scratch, "task"))
        with (folder / "surefoot.toml").open("a") as config:
            config.write(f"\n[search]\nseed = {seed}\n")
        command = [sys.executable, "-m", "surefoot", "run", "--runs", str(runs)]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        study = Study.load(folder)
        code = subprocess.check_output(["git", "show", f"{study.status().branch}:{FILE}"], cwd=folder, text=True)
        last, trials = study.history.incumbent.runs[-1], len(study.history.trials)
    if example.scores(code, last.seed) != (None if last.score is None else [last.score]):
        raise RuntimeError(f"On {example.name}, a forked run does not score what the study's own run did.")
    return code, trials


def searched(example: Example, sampler: type, seed: int, runs: int) -> str:
    """The code of a peer's best trial. A failure is told as the worst score, which TPE learns from."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sign, seeds = 1 if example.config.task.direction == "min" else -1, Random(f"search {seed}")

    def loss(trial: optuna.Trial) -> float:
        for axis in example.axes:
            kind, suggest = (int, trial.suggest_int) if axis.grid != "real" else (float, trial.suggest_float)
            suggest(axis.name, *map(kind, example.config.tuner.bounds[axis.name]), log=True)
        scores = example.scores(example.code_with(trial.params), seeds.randrange(1, 2**31))
        return sign * scores[0] if scores else math.inf

    study = optuna.create_study(sampler=sampler(seed=seed))
    study.enqueue_trial({axis.name: axis.setting.value for axis in example.axes})
    study.optimize(loss, n_trials=runs)
    return example.code_with(study.best_params)


def rescored(example: Example, code: str, seed: int) -> np.ndarray:
    """The mean reward on each split, over seeds that no search has seen. A failed run earns 0."""
    task, seeds = example.config.task, Random(f"fresh {seed}")
    runs = [example.scores(code, seeds.randrange(1, 2**31), tuple(SPLITS)) for _ in range(FRESH_SEEDS)]
    failed = [task.trivial] * len(SPLITS)
    return np.mean([[reward(score, task.trivial, task.reference) for score in run or failed] for run in runs], 0)


def contest(example: Example, seed: int, runs: int) -> tuple[list[np.ndarray], int]:
    """The rewards of the tuner and of each peer, and the tuner's number of trials."""
    code, trials = tuned(example, seed, runs)
    codes = [code, *(searched(example, sampler, seed, runs) for sampler in PEERS.values())]
    return [rescored(example, code, seed) for code in codes], trials


def ranks(rewards: np.ndarray) -> np.ndarray:
    """The share of a task's results, from all arms and seeds, that each one beats. A tie counts as half."""
    return (np.sign(rewards[..., None] - rewards.ravel()).mean(-1) + 1) / 2


def row(label: str, values: np.ndarray) -> list[Gain]:
    """Print one line from values by seed and arm, and return the tuner's gain over each peer."""
    ours, *theirs = values.T
    gains = [paired_gain(ours.tolist(), peer.tolist()) for peer in theirs]
    cells = [f"{label:16}", *(f"{mean:<8.3f}" for mean in values.mean(0))]
    for gain, peer in zip(gains, theirs, strict=True):
        interval = "too few seeds" if gain.low is None else f"{gain.low:+.3f} to {gain.high:+.3f}"
        cells.append(f"{f'{gain.mean:+.3f} ({interval})':27}{ours.mean() / peer.mean():<7.3f}")
    print("".join(cells).rstrip())
    return gains


def report(title: str, tasks: list[str], rewards: np.ndarray) -> None:
    """`rewards` go by task, seed and arm. Ranks give each task an equal say, however widely its rewards vary."""
    differences = "".join(f"{f'tuner - {peer} (95%)':27}{'ratio':7}" for peer in PEERS)
    print(f"\n{title:16}{''.join(f'{arm:8}' for arm in ('tuner', *PEERS))}{differences}".rstrip())
    for task, values in zip(tasks, rewards, strict=True):
        row(task, values)
    pools = row("pooled reward", rewards.mean(0)), row("pooled rank", np.mean(list(map(ranks, rewards)), 0))
    random, tpe = ({gain.finding for gain in gains} for gains in zip(*pools, strict=True))
    if "too few seeds" not in random:
        print(f"Beats random search, with both pooled intervals above 0: {'pass' if random == {'better'} else 'FAIL'}")
        print(f"No worse than TPE, with neither pooled interval below 0: {'FAIL' if 'worse' in tpe else 'pass'}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tasks", nargs="+", default=TASKS)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--runs", type=int, default=30)
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(options.jobs) as pool:
        examples = [prepare(name, Path(scratch, name)) for name in options.tasks]
        contests = [pool.submit(contest, example, seed, options.runs) for example, seed in product(examples, seeds)]
        rewards, trials = zip(*(each.result() for each in contests), strict=True)
    print(f"Optuna {optuna.__version__}, seeds {seeds[0]} to {seeds[-1]}, {options.runs} runs an arm.")
    print("Figures are rewards: 0 at a task's trivial score, and 1 at its reference score.")
    for split, title in enumerate(SPLITS.values()):
        report(title, options.tasks, np.array(rewards)[..., split].reshape(len(examples), len(seeds), -1))
    print(f"\nThe tuner's runs went on {np.mean(trials):.1f} trials a study, and each peer's on {options.runs}.")
    print(f"It took {sum(os.times()[:4]) / 60:.1f} minutes of CPU time.")


if __name__ == "__main__":
    main()
