"""Split one of scikit-learn's tables, class by class, with its columns scaled and shuffled."""

import sys

import numpy as np
from classes import Part, class_shares, log_loss, logistic_regression, save_parts
from splits import state


def read(form: str, path: str, *targets: str) -> tuple[np.ndarray, np.ndarray]:
    if form == "above-median":
        y = np.loadtxt(*targets)
        return np.loadtxt(path), (y > np.median(y)).astype(int)
    table = np.loadtxt(path, delimiter=",", skiprows=int(form == "headed"), ndmin=2)
    return table[:, :-1], np.unique(table[:, -1], return_inverse=True)[1]


x, y = read(*sys.argv[1:])
rng = np.random.default_rng(0)
order = rng.permutation(len(y))
order = order[np.argsort(y[order], kind="stable")]
rows = [rng.permutation(part) for part in (order[::2], order[1::4], order[3::4])]
x = rng.permutation((x - x[rows[0]].mean(0)) / np.where(x[rows[0]].std(0) > 0, x[rows[0]].std(0), 1), axis=1)
train, val, test = (Part(x[part].astype(np.float32), y[part]) for part in rows)

save_parts(train, val, test)
models = [logistic_regression(train, penalty, 500) for penalty in (1e-5, 1e-4, 1e-3, 1e-2)]
best = min(models, key=lambda model: log_loss(model(val.x), val.y))
state(log_loss(class_shares(train, len(test.y)), test.y), log_loss(best(test.x), test.y))
