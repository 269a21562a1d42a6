"""Split ETTh1.csv in the customary way: twelve months to train on, then four to validate and four to test."""

import re
import sys
from pathlib import Path

import numpy as np

COLUMNS = ["hufl", "hull", "mufl", "mull", "lufl", "lull", "ot"]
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


series = read(sys.argv[1])
series = ((series - series[: 12 * MONTH].mean(0)) / series[: 12 * MONTH].std(0)).T.astype(np.float32)

Path("data").mkdir()
Path("hidden").mkdir()
np.save("data/train.npy", series[:, : 12 * MONTH])
np.save("hidden/val.npy", series[:, 12 * MONTH - MAX_LOOKBACK : 16 * MONTH])
np.save("hidden/test.npy", series[:, 16 * MONTH - MAX_LOOKBACK :])
