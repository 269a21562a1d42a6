"""The fixed side of the task: the data, the allowance of work, and where the weights go."""

import os
from pathlib import Path

# Matrices this small are quicker on one thread. NumPy reads this as it loads, so train.py imports this module first.
os.environ.setdefault("OMP_NUM_THREADS", "1")

import numpy as np

SEED = int(os.environ.get("SUREFOOT_SEED", "1"))
HORIZON = 96
MAX_LOOKBACK = 336
MAX_WEIGHTS = 300_000
WORK = 8e9  # about a second of one slow core; counted and not timed, so that a busy machine scores the same


def training_series():
    """A row of hourly values for each series."""
    return np.load("data/train.npy")


def affordable_steps(steps, batch_size, weights):
    """As many of `steps` as the allowance of work covers."""
    if weights > MAX_WEIGHTS:
        raise ValueError(f"the model has {weights} weights, and the task allows {MAX_WEIGHTS}")
    return min(steps, int(WORK / (batch_size * (weights + 10_000) + 40 * weights + 1e6)))


def save_model(layers, level=None, skip=None):
    """Hand in a network. `layers` is a list of (weights, bias), with a ReLU between one layer and the next.

    The first layer's rows set the lookback, up to MAX_LOOKBACK. For a window `past`, the scorer forecasts

        base = past @ level
        layers(past - base) + (past - base) @ skip + base

    `level` is (lookback, 1) and `skip` is (lookback, HORIZON). Each is zero if left out.
    """
    lookback = len(layers[0][0])
    arrays = {
        "level": np.zeros((lookback, 1)) if level is None else level,
        "skip": np.zeros((lookback, HORIZON)) if skip is None else skip,
    }
    for index, (weights, bias) in enumerate(layers):
        arrays |= {f"w{index}": weights, f"b{index}": bias}
    out = Path(os.environ.get("SUREFOOT_OUT", "out"))
    out.mkdir(exist_ok=True)
    for name, array in arrays.items():
        np.save(out / f"{name}.npy", np.asarray(array, np.float32))
