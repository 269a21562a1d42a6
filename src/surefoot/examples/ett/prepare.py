"""Split ETTh1.csv in the customary way: twelve months to train on, then four to validate and four to test."""

import csv
import sys
from pathlib import Path

import numpy as np

COLUMNS = ["hufl", "hull", "mufl", "mull", "lufl", "lull", "ot"]
MONTH = 30 * 24
MAX_LOOKBACK = 336


def read(path: str) -> np.ndarray:
    with Path(path).open(encoding="utf-8-sig", errors="replace", newline="") as file:
        rows = [(number, row) for number, row in enumerate(csv.reader(file), 1) if "".join(row).strip()]
    if not rows or [name.strip().lower() for name in rows[0][1]] != ["date", *COLUMNS]:
        sys.exit(f"its first line must be date,{','.join(COLUMNS).upper()}, with commas, in UTF-8")
    if len(rows) <= 20 * MONTH:
        sys.exit(f"it has {len(rows) - 1} rows, and twenty months of hours are {20 * MONTH}")
    return np.array([readings(number, row) for number, row in rows[1 : 20 * MONTH + 1]])


def readings(number: int, row: list[str]) -> list[float]:
    try:
        values = [float(cell) for cell in row[1:]]
    except ValueError:
        values = []
    if len(values) != len(COLUMNS) or not np.isfinite(values).all():
        sys.exit(f"line {number} must be a date and {len(COLUMNS)} numbers")
    return values


series = read(sys.argv[1])
series = ((series - series[: 12 * MONTH].mean(0)) / series[: 12 * MONTH].std(0)).T.astype(np.float32)

Path("data").mkdir()
Path("hidden").mkdir()
np.save("data/train.npy", series[:, : 12 * MONTH])
np.save("hidden/val.npy", series[:, 12 * MONTH - MAX_LOOKBACK : 16 * MONTH])
np.save("hidden/test.npy", series[:, 16 * MONTH - MAX_LOOKBACK :])
