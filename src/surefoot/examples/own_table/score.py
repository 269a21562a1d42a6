"""Print the metric of a run's predictions for one split: `val` or `holdout`. Nothing that the run wrote is trusted."""

import csv
import json
import math
import sys
from bisect import bisect_left, bisect_right
from statistics import fmean

import task


def likeliest(rows):
    return [row.index(max(row)) for row in rows]


def scored_classes(answers, rows):
    """Class 1 of two. Otherwise each class that occurs counts equally."""
    return [1] if len(rows[0]) == 2 else sorted(set(map(int, answers)))


def accuracy(answers, rows):
    return fmean(guess == answer for guess, answer in zip(likeliest(rows), answers, strict=True))


def f1(answers, rows):
    guesses = likeliest(rows)

    def of(label):
        hits = sum(guess == answer == label for guess, answer in zip(guesses, answers, strict=True))
        return 2 * hits / (guesses.count(label) + answers.count(label))

    return fmean(map(of, scored_classes(answers, rows)))


def auc(answers, rows):
    def of(label):
        pairs = [(answer == label, row[label]) for answer, row in zip(answers, rows, strict=True)]
        others = sorted(chance for own, chance in pairs if not own)
        beaten = fmean(bisect_left(others, chance) + bisect_right(others, chance) for own, chance in pairs if own)
        return beaten / 2 / len(others)  # a tie counts as half

    return fmean(map(of, scored_classes(answers, rows)))


def log_loss(answers, rows):
    return fmean(-math.log(max(row[int(answer)] / sum(row), 1e-15)) for answer, row in zip(answers, rows, strict=True))


def rmse(answers, guesses):
    return math.dist(answers, guesses) / math.sqrt(len(answers))


def mae(answers, guesses):
    return fmean(abs(answer - guess) for answer, guess in zip(answers, guesses, strict=True))


def r2(answers, guesses):
    return 1 - (rmse(answers, guesses) / rmse(answers, [fmean(answers)] * len(answers))) ** 2


def rmsle(answers, guesses):
    return rmse(list(map(math.log1p, answers)), list(map(math.log1p, guesses)))


METRICS = {metric.__name__: metric for metric in (accuracy, f1, auc, log_loss, rmse, mae, r2, rmsle)}

try:
    predictions = task.checked(json.loads((task.OUT / "predictions.json").read_text()))
except (OSError, ValueError, TypeError, OverflowError, RecursionError) as error:
    sys.exit(f"Error: the solution must end with task.submit(predictions): {error}")

with (task.TRAIN.parent.parent / f"answers/{sys.argv[1]}.csv").open() as file:
    known = {int(line["row"]): float(line["answer"]) for line in csv.DictReader(file)}
print(f"val_{task.METRIC}: {METRICS[task.METRIC](list(known.values()), [predictions[row] for row in known]):.8g}")
