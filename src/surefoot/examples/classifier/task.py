"""The fixed side of the task: the data, the allowance of work, and where predictions go."""

import os
from pathlib import Path

# Matrices this small are quicker on one thread. NumPy reads this as it loads, so train.py imports this module first.
os.environ.setdefault("OMP_NUM_THREADS", "1")

import numpy as np

SEED = int(os.environ.get("SUREFOOT_SEED", "1"))
SPLITS = ("val", "test")
MAX_WEIGHTS = 500_000
WORK = 3e9  # a fraction of a second; counted and not timed, so that a busy machine scores the same


def training_set():
    """Examples, and their classes from 0 up."""
    return examples("train"), np.load("data/train_y.npy")


def examples(split):
    return np.asarray(np.load(f"data/{split}_x.npy", mmap_mode="r"))


def affordable_steps(steps, batch_size, weights):
    """As many of `steps` as the allowance of work covers."""
    if weights > MAX_WEIGHTS:
        raise ValueError(f"the model has {weights} weights, and the task allows {MAX_WEIGHTS}")
    return min(steps, int(WORK / (batch_size * (weights + 5_000) + 40 * weights + 1e6)))


def save_predictions(split, probabilities):
    """Hand in a probability for each class, for each of `examples(split)`."""
    out = Path(os.environ.get("SUREFOOT_OUT", "out"))
    out.mkdir(exist_ok=True)
    np.save(out / f"{split}.npy", probabilities.astype(np.float32))
