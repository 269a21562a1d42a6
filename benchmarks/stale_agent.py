"""A scripted agent for tabular regression, whose habits date from older scikit-learn, pandas and NumPy.

It keeps nothing between calls. It avoids an old spelling only if its brief quotes the error that it causes, in any
section: a rule, the list of recent trials, or a traceback.
"""

import re
from dataclasses import dataclass
from random import Random

HABIT = 0.6  # the chance of the old spelling, where nothing warns against it
SKILL = 0.7  # the chance that a repair works, where the brief has no known fix


@dataclass(frozen=True)
class Piece:
    """`code` works. With `old` in place of `new` it fails, and the message holds `error`."""

    code: str
    new: str = ""
    old: str = ""
    error: str = ""
    values: tuple[object, ...] = ("",)


STEPS = {
    "one-hot sex": Piece(
        "from sklearn.preprocessing import OneHotEncoder\n"
        "X[['a', 'b']] = OneHotEncoder(sparse_output=False).fit_transform(raw[['sex']])",
        *("sparse_output=", "sparse=", "argument 'sparse'"),
    ),
    "impute": Piece(
        "from sklearn.impute import SimpleImputer as Fill\nX[:] = Fill().fit_transform(X)",
        *("impute import SimpleImputer", "preprocessing import Imputer", "name 'Imputer'"),
    ),
    "clip outliers": Piece(
        "for name, column in X.copy().items():\n    X[name] = column.clip(*column.quantile([0.02, 0.98]))",
        *(".items()", ".iteritems()", "'iteritems'"),
    ),
    "interactions": Piece(
        "from sklearn.preprocessing import PolynomialFeatures\n"
        "pairs = PolynomialFeatures(include_bias=False).fit(raw[['bmi', 'bp', 's5']])\n"
        "X['p ' + pd.Index(pairs.get_feature_names_out())] = pairs.transform(raw[['bmi', 'bp', 's5']]) * 20",
        *("get_feature_names_out", "get_feature_names", "'get_feature_names'"),
    ),
    "squash": Piece("X = X.map(lambda value: np.tanh(value * 10) / 10)", ".map(", ".applymap(", "'applymap'"),
    "flag obesity": Piece("X['obese'] = (raw.bmi > 0.04).astype(float) / 10", "(float)", "(np.float)", "bute 'float'"),
    "drop s1": Piece("X = X.drop(columns='s1')"),
    "add a ratio": Piece("X['lipids'] = raw.s5 - raw.s3"),
}
MODELS = {
    "ridge": Piece(
        "from sklearn.linear_model import Ridge\nmodel = Ridge(alpha={}, fit_intercept=True)",
        *("fit_intercept=True", "normalize=True", "argument 'normalize'", (0.03, 0.1, 0.5)),
    ),
    "forest": Piece(
        "from sklearn.ensemble import RandomForestRegressor\n"
        "model = RandomForestRegressor(15, max_depth={}, max_features=0.5, random_state=0)",
        *("max_features=0.5", "max_features='auto'", "'max_features' parameter", (3, 5, 8)),
    ),
    "boosting": Piece(
        "from sklearn.ensemble import GradientBoostingRegressor\n"
        "model = GradientBoostingRegressor(loss='squared_error', n_estimators=40, max_depth={}, random_state=0)",
        *("'squared_error'", "'ls'", "'loss' parameter", (1, 2, 3)),
    ),
    "bagging": Piece(
        "from sklearn.ensemble import BaggingRegressor\nfrom sklearn.linear_model import Lasso\n"
        "model = BaggingRegressor(estimator=Lasso({}), random_state=0)",
        *("(estimator=", "(base_estimator=", "argument 'base_estimator'", (0.03, 0.1, 0.3)),
    ),
    "stumps": Piece(
        "from sklearn.ensemble import GradientBoostingRegressor as Trees\n"
        "model = Trees(n_estimators={}, max_depth=1, learning_rate=0.2, random_state=0)",
        *("sklearn.ensemble import GradientBoostingRegressor as", "xgboost import XGBRegressor as", "named 'xgboost'"),
        (20, 40, 60),
    ),
    "neighbours": Piece(
        "from sklearn.neighbors import KNeighborsRegressor\nmodel = KNeighborsRegressor({})", values=(10, 20, 30)
    ),
}
_SCORE = Piece(
    "guess = model.fit(X[:300], y[:300]).predict(X[300:])\n"
    "print('rmse:', metrics.root_mean_squared_error(y[300:], guess))",
    "root_mean_squared_error(y[300:], guess)",
    "mean_squared_error(y[300:], guess, squared=False)",
    "argument 'squared'",
)
PIECES = {**STEPS, **MODELS, "score": _SCORE}
_LOAD = """import numpy as np
import pandas as pd
from sklearn import datasets, metrics
raw, y = datasets.load_diabetes(return_X_y=True, as_frame=True)
X = raw.copy()
"""


class StaleAgent:
    """`heed` is the chance that it notices a warning which its brief holds."""

    def __init__(self, heed: float) -> None:
        self._heed = heed

    def __call__(self, brief: str, code: str, rng: Random) -> tuple[str, str]:
        parts = dict(re.findall(r"^## (.+)\n((?:(?!## ).*\n)*)", code, re.M))
        warned = {name for name, p in PIECES.items() if p.error and p.error in brief and rng.random() < self._heed}
        if brief.startswith("# Repair"):
            said = self._repair(brief, parts, warned, rng)
        elif brief.startswith("# Draft"):
            names = [*rng.sample(list(STEPS), 2), rng.choice(list(MODELS)), "score"]
            parts, said = {name: _write(name, warned, rng) for name in names}, ", ".join(names[:-1])
        else:
            said = self._improve(parts, warned, rng)
        return _LOAD + "".join(f"## {name}\n{parts[name]}" for name in PIECES if name in parts), said

    def _improve(self, parts: dict[str, str], warned: set[str], rng: Random) -> str:
        name = rng.choice([each for each in (*STEPS, *MODELS) if each in STEPS or each not in parts])
        if parts.pop(name, None):
            return f"remove: {name}"
        for model in MODELS if name in MODELS else ():
            parts.pop(model, None)
        parts[name] = _write(name, warned, rng)
        return f"use: {name}"

    def _repair(self, brief: str, parts: dict[str, str], warned: set[str], rng: Random) -> str:
        error = re.search(r"They gave no score: (.*)", brief)[1]
        broken = next(name for name in parts if PIECES[name].error and PIECES[name].error in error)
        known = any(PIECES[broken].error in rule and "Known fix" in rule for rule in brief.split("\n- Rule ")[1:])
        mended = rng.random() < SKILL or (known and broken in warned)
        for name in parts.keys() & (warned - {broken} | ({broken} if mended else set())):
            if PIECES[name].new not in parts[name]:
                parts[name] = parts[name].replace(PIECES[name].old, PIECES[name].new)
        if mended:
            return f"write {PIECES[broken].new}"
        parts[broken] = f"X = X.copy()\n{parts[broken]}"
        return "copy the table first"


def _write(name: str, warned: set[str], rng: Random) -> str:
    piece = PIECES[name]
    code = piece.code.format(rng.choice(piece.values)) + "\n"
    stale = rng.random() < HABIT and piece.old and name not in warned
    return code.replace(piece.new, piece.old) if stale else code
