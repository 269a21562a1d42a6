"""The fixed side of the task: a solution reads TRAIN and PREDICT, and ends by calling `submit`."""

import csv
import json
import math
import os
from pathlib import Path

SEED = int(os.environ.get("SUREFOOT_SEED", "1"))
TRAIN = Path(__file__).parent / "splits/train.csv"
PREDICT = Path(__file__).parent / "splits/predict.csv"
OUT = Path(os.environ.get("SUREFOOT_OUT", "out"))

_SPEC = json.loads((TRAIN.parent / "task.json").read_text())
METRIC = _SPEC["metric"]
CLASSES = _SPEC["classes"]  # the name of each class number; empty when the target is an amount


def submit(predictions):
    """Hand in a prediction for each row of PREDICT, in order.

    It is a number, a class number, or a list of each class's probability. For AUC and log loss it must be
    probabilities, though with two classes that of class 1 is enough.
    """
    predictions = checked(predictions.to_numpy() if hasattr(predictions, "to_numpy") else predictions)
    OUT.mkdir(exist_ok=True)
    (OUT / "predictions.json").write_text(json.dumps(predictions))
    if form := _SPEC["submission"]:
        with (OUT / "submission.csv").open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow([form["id"], *form["columns"]])
            for index, row in enumerate(form["rows"]):
                cells = (_cell(predictions[row], label) for label in form["columns"].values())
                writer.writerow([form["ids"][index], *cells])


def checked(predictions):
    """Numbers, or for classes rows of probabilities. Anything else raises."""
    rows = [[float(part) for part in row] if _is_row(row) else [float(row)] for row in predictions]
    if len(rows) != _SPEC["rows"]:
        raise ValueError(f"there are {len(rows)} predictions, and predict.csv has {_SPEC['rows']} rows")
    if not all(math.isfinite(part) for row in rows for part in row):
        raise ValueError("a prediction is NaN or infinite")
    return [_probabilities(row) if CLASSES else _amount(row) for row in rows]


def _is_row(prediction):
    return isinstance(prediction, (list, tuple)) or getattr(prediction, "ndim", 0) > 0


def _amount(row):
    if len(row) != 1:
        raise ValueError("a prediction must be one number")
    return max(row[0], 0.0) if METRIC == "rmsle" else row[0]


def _probabilities(row):
    if len(row) == 1 and METRIC in ("accuracy", "f1"):
        if row[0] not in range(len(CLASSES)):
            raise ValueError(f"a prediction must be a class number from 0 to {len(CLASSES) - 1}")
        return [float(row[0] == label) for label in range(len(CLASSES))]
    if len(row) == 1 and len(CLASSES) == 2:
        row = [1 - row[0], row[0]]
    if len(row) != len(CLASSES) or min(row) < 0 or abs(sum(row) - 1) > 1e-3:
        raise ValueError(f"a prediction must be the probabilities of the {len(CLASSES)} classes, which sum to 1")
    return row


def _cell(prediction, label):
    if label is not None:
        return prediction[label]
    return CLASSES[prediction.index(max(prediction))] if CLASSES else prediction


if __name__ == "__main__" and not (OUT / "predictions.json").is_file():
    raise RuntimeError("the solution ended without calling task.submit(predictions)")
