"""Split an ETT file in the customary way: twelve months to train on, then four to validate and four to test."""

import re
import sys
from pathlib import Path

import numpy as np
from splits import save, state

COLUMNS = ["hufl", "hull", "mufl", "mull", "lufl", "lull", "ot"]
TARGETS = {"all": slice(None), "loads": slice(6), "temperature": slice(6, None)}
HORIZON = 96
MONTH = 30 * 24
MAX_LOOKBACK = 336


def read(path: str) -> np.ndarray:
    lines = Path(path).read_text(encoding="utf-8-sig", errors="replace").lower().splitlines()
    rows = [(number, [cell.strip(' "') for cell in re.split("[,;\t]", line)]) for number, line in enumerate(lines, 1)]
    start, header = next(((number, row) for number, row in rows if set(COLUMNS) <= set(row)), (0, None))
    if not header:
        sys.exit(f"no line names the columns {', '.join(COLUMNS).upper()} in UTF-8 text")
    hours = [(number, row) for number, row in rows[start:] if any(row)]
    if len(hours) < 20 * MONTH:
        sys.exit(f"it has {len(hours)} rows, and twenty months of hours are {20 * MONTH}")
    return np.array([readings(number, row, header) for number, row in hours[: 20 * MONTH]])


def readings(number: int, row: list[str], header: list[str]) -> list[float]:
    try:
        values = [float(row[header.index(name)]) for name in COLUMNS]
    except (ValueError, IndexError):
        values = [np.nan]
    if any(row[len(header) :]) or not np.isfinite(values).all():
        sys.exit(f"line {number} must hold a number, with a point for decimals, in each of the {len(COLUMNS)} columns")
    return values


def windows(series: np.ndarray, stride: int) -> list[np.ndarray]:
    """Pasts and futures, both less the past's last value."""
    rows = np.lib.stride_tricks.sliding_window_view(series, MAX_LOOKBACK + HORIZON)[::stride]
    return np.split(rows - rows[:, MAX_LOOKBACK - 1, None], [MAX_LOOKBACK], axis=1)


def ridge_error(train: np.ndarray, test: np.ndarray) -> float:
    gram = sum(past.T @ np.hstack([past, future]) for past, future in (windows(series, 5) for series in train))
    weights = np.linalg.solve(gram[:, :MAX_LOOKBACK] + 100 * np.eye(MAX_LOOKBACK), gram[:, MAX_LOOKBACK:])
    return np.mean([np.mean((past @ weights - future) ** 2) for past, future in (windows(one, 1) for one in test)])


series = read(sys.argv[2])[:, TARGETS[sys.argv[1]]]
series = ((series - series[: 12 * MONTH].mean(0)) / series[: 12 * MONTH].std(0)).T.astype(np.float32)
train, test = series[:, : 12 * MONTH], series[:, 16 * MONTH - MAX_LOOKBACK :]

save("data", train=train)
save("hidden", val=series[:, 12 * MONTH - MAX_LOOKBACK : 16 * MONTH], test=test)
# The training mean is 0, so forecasting it misses by the values themselves.
state(
    np.mean(np.lib.stride_tricks.sliding_window_view(test[:, MAX_LOOKBACK:] ** 2, HORIZON, 1)), ridge_error(train, test)
)
