"""The splits of a classification task, and the two predictors that its reward is measured against."""

import sys
from typing import NamedTuple

import numpy as np
from splits import save


class Part(NamedTuple):
    x: np.ndarray
    y: np.ndarray


def save_parts(train: Part, val: Part, test: Part) -> None:
    if not set(train.y) == set(val.y) == set(test.y):
        sys.exit("it has too few examples to put every class in every split")
    save("data", train_x=train.x, train_y=train.y, val_x=val.x, test_x=test.x)
    save("hidden", val=val.y, test=test.y)


def softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(1)[:, None])
    return odds / odds.sum(1)[:, None]


def log_loss(probabilities: np.ndarray, y: np.ndarray) -> float:
    return -np.log(np.maximum(probabilities[np.arange(len(y)), y], 1e-7)).mean()


def accuracy(probabilities: np.ndarray, y: np.ndarray) -> float:
    return (probabilities.argmax(1) == y).mean()


def class_shares(train: Part, rows: int) -> np.ndarray:
    """The trivial predictor."""
    return np.tile(np.bincount(train.y) / len(train.y), (rows, 1))


def logistic_regression(train: Part, penalty: float, steps: int):
    """Fitted by gradient descent with momentum. Returns the function from rows to probabilities."""
    rng, sample = np.random.default_rng(0), train.x[:2000].reshape(-1, train.x[0].size).astype(np.float32)
    centre, classes = sample.mean(0), np.eye(train.y.max() + 1, dtype=np.float32)
    length = np.sqrt(((sample - centre) ** 2).sum(1).mean())

    def features(x):
        return np.column_stack([(x.reshape(len(x), -1) - centre) / length, np.ones(len(x), np.float32)])

    weights = velocity = np.zeros((len(centre) + 1, len(classes)), np.float32)
    for step in range(steps):
        rows = rng.integers(0, len(train.y), 128)
        x = features(train.x[rows])
        velocity = 0.9 * velocity + x.T @ (softmax(x @ weights) - classes[train.y[rows]]) / 128 + penalty * weights
        weights = weights - 2 * (1 - step / steps) * velocity
    return lambda x: softmax(features(x) @ weights)
