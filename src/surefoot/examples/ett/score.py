"""Apply a run's weights to every window of one split, and print the error. Nothing that the run wrote is trusted."""

import os
import sys
from pathlib import Path

os.environ.setdefault("OMP_NUM_THREADS", "1")

import numpy as np

HORIZON = 96
MAX_LOOKBACK = 336
MAX_LAYERS = 8
MAX_WEIGHTS = 300_000
OUT = Path(os.environ.get("SUREFOOT_OUT", "out"))


def load(name, *shape):
    """A saved array of the given shape, in which None stands for any length."""
    try:
        array = np.lib.format.open_memmap(OUT / f"{name}.npy", mode="r")  # never unpickles
    except (OSError, ValueError) as error:
        sys.exit(f"Error: {name}.npy is not a saved array of numbers: {error}")
    fits = array.ndim == len(shape) and all(want in (None, got) for want, got in zip(shape, array.shape, strict=True))
    if not fits or array.dtype.kind != "f" or not 0 < array.size <= MAX_WEIGHTS:
        sys.exit(f"Error: {name}.npy must hold up to {MAX_WEIGHTS} floats in the shape {shape}")
    if not np.isfinite(array).all():
        sys.exit(f"Error: {name}.npy holds values that are not finite")
    return np.array(array, np.float32)


def load_layers(width):
    layers = []
    while not layers or (OUT / f"w{len(layers)}.npy").exists():
        weights = load(f"w{len(layers)}", width, None)
        width = weights.shape[1]
        layers.append((weights, load(f"b{len(layers)}", width)))
        if len(layers) > MAX_LAYERS or sum(weights.size for weights, _ in layers) > MAX_WEIGHTS:
            sys.exit(f"Error: the task allows {MAX_LAYERS} layers and {MAX_WEIGHTS} weights")
    if width != HORIZON:
        sys.exit(f"Error: the last layer must have {HORIZON} outputs")
    return layers


def forecast(past):
    base = past @ level
    values = centred = past - base
    for weights, bias in layers[:-1]:
        values = np.maximum(values @ weights + bias, 0)
    return values @ layers[-1][0] + layers[-1][1] + centred @ skip + base


level = load("level", None, 1)
lookback = len(level)
if lookback > MAX_LOOKBACK:
    sys.exit(f"Error: the task allows a lookback of {MAX_LOOKBACK}")
skip = load("skip", lookback, HORIZON)
layers = load_layers(lookback)

errors = []
for series in np.load(f"hidden/{sys.argv[1]}.npy"):
    windows = np.lib.stride_tricks.sliding_window_view(series[MAX_LOOKBACK - lookback :], lookback + HORIZON).copy()
    errors.append(np.mean((forecast(windows[:, :lookback]) - windows[:, lookback:]) ** 2, dtype=np.float64))
print(f"val_mse: {np.mean(errors):.5f}")
