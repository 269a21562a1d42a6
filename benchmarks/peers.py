"""Surefoot's keeps beside those of the plain loop, autojudge and labloop, on the same studies of the arena."""

import argparse
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path
from statistics import fmean, stdev

sys.path.insert(0, str(Path(__file__).with_name("arena")))

import arena
import world

LOOPS = ("surefoot", "vanilla", "autojudge", "labloop")
COLUMNS = ("gain", "keeps", "false_keeps", "dead_weight", "overclaim")


def ratio(ours: list[float], theirs: list[float]) -> str:
    """Of the means, with its standard error over the paired studies."""
    if not (usual := fmean(theirs)):
        return "-"
    value = fmean(ours) / usual
    error = stdev(one - value * other for one, other in zip(ours, theirs, strict=True)) / len(ours) ** 0.5 / abs(usual)
    return f"{value:.3f} ({error:.3f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=40)
    parser.add_argument("--first-seed", type=int, default=60_000)
    args = parser.parse_args()
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    specs = [world.WORLDS["h100"] | {"seed": args.first_seed + number} for number in range(args.studies)]
    with ThreadPoolExecutor(2) as pool:
        rows = list(pool.map(lambda job: arena.study(job[1], job[0], 100), product(specs, LOOPS)))
    figures = {
        loop: {column: [row[column] for row in rows[place :: len(LOOPS)]] for column in COLUMNS}
        for place, loop in enumerate(LOOPS)
    }
    print(f"{args.studies} studies of 100 runs in h100. Means, then Surefoot's over each peer's (standard error).")
    print(f"{'':14}" + "".join(f"{column:>17}" for column in COLUMNS))
    for loop in LOOPS:
        print(f"{loop:14}" + "".join(f"{fmean(values):17.2f}" for values in figures[loop].values()))
    for peer in LOOPS[1:]:
        ratios = (ratio(figures["surefoot"][column], figures[peer][column]) for column in COLUMNS)
        print(f"/ {peer:12}" + "".join(f"{each:>17}" for each in ratios))


if __name__ == "__main__":
    main()
