"""The fixed side of the task: the data, the allowance of work, and where the formula goes."""

import os
from pathlib import Path

# Matrices this small are quicker on one thread. NumPy reads this as it loads, so train.py imports this module first.
os.environ.setdefault("OMP_NUM_THREADS", "1")

import numpy as np

SEED = int(os.environ.get("SUREFOOT_SEED", "1"))
CANDIDATES = 6000  # a fraction of a second; counted and not timed, so that a busy machine scores the same


def measurements():
    """A row of values for each of x0 to x3, and the row of results."""
    table = np.load("data/train.npy")
    return table[:-1], table[-1]


def affordable_generations(generations, population):
    """As many of `generations` as the allowance of work covers."""
    return min(generations, CANDIDATES // population)


def save_formula(formula):
    """Hand in up to 4,000 characters of x0 to x3, numbers, brackets, + - * / **, sin, cos, exp, log and sqrt."""
    out = Path(os.environ.get("SUREFOOT_OUT", "out"))
    out.mkdir(exist_ok=True)
    (out / "formula.txt").write_text(formula)
