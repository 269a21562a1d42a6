"""How well `audit` finds the noise and sorts the keeps, on simulated logs of the plain loop in the arena's worlds.

python benchmarks/audit_noise.py [LOGS] [FIRST_SEED]
"""

import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import fmean, median

from arena import world

from surefoot.logs import read_log
from surefoot.logs.audit import audit_log


def plain_loop(spec: dict, runs: int) -> str:
    """The results.tsv of a loop that keeps whatever beats its best score. Row n tries idea n - 2."""
    ideas: list[int] = []
    best = round(world.noisy_score(spec, ideas, 0), 6)
    lines = ["commit\tval_bpb\tmemory_gb\tstatus\tdescription", f"abcdef0\t{best:.6f}\t1.0\tkeep\tbaseline"]
    for idea in range(runs - 1):
        score = round(world.noisy_score(spec, [*ideas, idea], idea + 1), 6)
        lines.append(f"c{idea:06x}\t{score:.6f}\t1.0\t{'keep' if score < best else 'discard'}\tidea {idea}")
        if score < best:
            best, ideas = score, [*ideas, idea]
    return "\n".join(lines) + "\n"


def measure(name: str, runs: int, seeds: range, path: Path) -> str:
    truth = max(world.WORLDS[name]["noise"] * world.WORLDS[name]["unit"], 1e-6)
    noises, helped = [], defaultdict(list)
    for seed in seeds:
        spec = world.WORLDS[name] | {"seed": seed}
        path.write_text(plain_loop(spec, runs))
        audit = audit_log(read_log(path))
        noises += [audit.noise] if audit.noise else []
        kinds = {finding.row.number: finding.kind for finding in audit.findings}
        for row in audit.log.rows[1:]:
            helped[kinds.get(row.number, "other")].append(world.effect(spec, row.number - 2) > 0)
    ratios = [noise.value / truth for noise in noises]
    shares = [
        [0.5 <= ratio <= 2 for ratio in ratios],
        [noise.low <= truth * 1.001 and truth <= noise.high * 1.001 for noise in noises],
        *(helped[kind] for kind in ("likely_real", "within_noise", "second_run", "other")),
    ]
    cells = [f"{len(noises) / len(seeds):.0%}", f"{median(ratios):.2f}" if ratios else "-"]
    return " | ".join([name, str(runs), *cells, *(f"{fmean(share):.0%}" if share else "-" for share in shares)])


def main(logs: int = 40, first_seed: int = 1000) -> None:
    print("world | rows | estimated | median ratio | within 2x | in interval | truly help: likely real", end=" | ")
    print("within noise | second run | other discards")
    with tempfile.TemporaryDirectory() as folder:
        for name in ("h100", "quiet", "noisy", "null", "exact", "drift"):
            for runs in (30, 100):
                print(measure(name, runs, range(first_seed, first_seed + logs), Path(folder, "log.tsv")), flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
