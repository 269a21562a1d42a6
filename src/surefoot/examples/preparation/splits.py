"""What a preparation leaves: arrays in `data/` and `hidden/`, and keys of `[task]` as JSON on standard output."""

import json
from pathlib import Path

import numpy as np


def save(folder: str, **arrays: np.ndarray) -> None:
    Path(folder).mkdir(exist_ok=True)
    for name, array in arrays.items():
        np.save(f"{folder}/{name}.npy", array)


def state(trivial: float, reference: float, **keys: str) -> None:
    """Both scores are on the hidden test."""
    print(json.dumps({**keys, "trivial": round(float(trivial), 5), "reference": round(float(reference), 5)}))
