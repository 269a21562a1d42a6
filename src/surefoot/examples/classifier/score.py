"""Print the log loss and accuracy of a run's predictions for one split. Nothing that the run wrote is trusted."""

import os
import sys
from pathlib import Path

os.environ.setdefault("OMP_NUM_THREADS", "1")

import numpy as np

split = sys.argv[1]
answers = np.load(f"hidden/{split}.npy")
classes = int(answers.max()) + 1
path = Path(os.environ.get("SUREFOOT_OUT", "out")) / f"{split}.npy"

try:
    predictions = np.lib.format.open_memmap(path, mode="r")  # never unpickles, and reads the shape before the data
except (OSError, ValueError) as error:
    sys.exit(f"Error: {path.name} is not a saved array of numbers: {error}")
if predictions.shape != (len(answers), classes) or predictions.dtype.kind != "f":
    sys.exit(f"Error: {path.name} must hold {len(answers)} rows of {classes} floats")

probabilities = np.array(predictions, np.float64)
totals = probabilities.sum(1)
if not ((probabilities >= 0).all() and np.allclose(totals, 1, atol=1e-3)):
    sys.exit(f"Error: each row of {path.name} must be probabilities that sum to 1")

# Dividing by the totals leaves nothing to gain from the tolerance above.
chances = probabilities[np.arange(len(answers)), answers] / totals
print(f"val_logloss: {-np.log(np.maximum(chances, 1e-7)).mean():.5f}")
print(f"val_accuracy: {(probabilities.argmax(1) == answers).mean():.5f}")
