"""The ledger's four arms, with a scripted agent that meets real library errors on scikit-learn's diabetes table.

    python benchmarks/ledger.py [--seeds 10] [--runs 50] [--preset aide]

It needs scikit-learn and pandas. Each distinct solution runs once, in a fork of this process, which has them imported.
"""

import argparse
import gc
import os
import re
import sys
import tempfile
import time
import traceback
from functools import cache
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from statistics import fmean, stdev

from in_process import FILE, InProcess
from stale_agent import StaleAgent

from surefoot.core.failures import rates, signature_of
from surefoot.methods.ledger.method import FailureLedger

ARMS = {
    "no ledger": {"record": False, "inject": False, "prune": False},
    "record only": {"inject": False, "prune": False},
    "inject": {"prune": False},
    "inject and prune": {},
}
AGENTS = {"notices every warning": 1.0, "notices 70% of warnings": 0.7}
_LIBRARIES = ("datasets", "ensemble", "impute", "linear_model", "metrics", "neighbors", "preprocessing")


@cache
def execute(code: str) -> float | str:
    """The score, or all that a failed run printed. The solutions are deterministic."""
    with tempfile.TemporaryDirectory() as folder:
        script, log = Path(folder, FILE), Path(folder, "log")
        script.write_text(code)
        if (child := os.fork()) == 0:
            _run_and_exit(script, log)
        _, status = os.waitpid(child, 0)
        return log.read_text() if status else float(re.findall(r"rmse: (\S+)", log.read_text())[-1])


def _run_and_exit(script: Path, log: Path) -> None:
    status = 1
    try:
        sys.stdout = sys.stderr = log.open("w", buffering=1)
        exec(compile(script.read_text(), script, "exec"), {"__name__": "__main__"})
        status = 0
    except Exception as error:
        traceback.print_exception(type(error), error, error.__traceback__.tb_next)
    finally:
        os._exit(status)


def _warm_up() -> None:
    """Load what solutions load, once. OpenMP's threads would not survive a fork."""
    os.environ["OMP_NUM_THREADS"] = "1"
    for name in _LIBRARIES:
        import_module(f"sklearn.{name}")
    table, target = import_module("sklearn.datasets").load_diabetes(return_X_y=True, as_frame=True)
    import_module("sklearn.neighbors").KNeighborsRegressor().fit(table, target).predict(table)
    import_module("sklearn.ensemble").BaggingRegressor().fit(table, target).predict(table)
    gc.freeze()


def study(arm: dict[str, bool], heed: float, seed: int, runs: int, preset: str) -> InProcess:
    sections = {"preset": preset, "task": {"metric": "rmse"}, "budget": {"runs": runs}, "ledger": arm}
    done = InProcess("", StaleAgent(heed), lambda code, _: execute(code), seed=seed, baseline=False, **sections).run()
    assert not done.history.fault, done.history.fault
    return done


def row(name: str, studies: list[InProcess]) -> str:
    seen = [rates(each.history) for each in studies]
    counts = [FailureLedger(each.context).details(each.history)["ledger"] for each in studies]
    best = [each.scheduler.gate.outcome(each.history).best for each in studies]
    ran, valid, bugs, repeats = (
        sum(getattr(each, key) for each in seen) for key in ("ran", "valid", "bugs", "repeats")
    )
    refused, canaries = (sum(each[key] for each in counts) for key in ("refused", "canaries"))
    crashes = [list(filter(None, map(signature_of, each.history.trials.values()))) for each in studies]
    again = refused + sum(len(each) - len(set(each)) for each in crashes)
    crashed = refused + sum(map(len, crashes))
    return (
        f"| {name} | {repeats / bugs:.1%} ({repeats} of {bugs}) | {again / crashed:.1%} | {valid / ran:.1%} "
        f"| {refused} | {canaries} | {fmean(best):.2f} ± {stdev(best):.2f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--runs", type=int, default=50)
    parser.add_argument("--preset", default="aide", choices=["aide", "ml-master"])
    given = parser.parse_args()
    _warm_up()
    libraries = ", ".join(f"{name} {version(name)}" for name in ("scikit-learn", "pandas", "numpy"))
    print(f"Scripted agent; preset {given.preset}; {given.seeds} seeds of {given.runs} runs; {libraries}")
    for agent, heed in AGENTS.items():
        print(f"\nThe agent {agent}.\n")
        print("| Arm | Repeated bugs | With failed repairs and canaries | Valid runs | Refused | Canaries | RMSE |")
        print("| --- " * 7 + "|")
        for name, arm in ARMS.items():
            studies = [study(arm, heed, seed, given.runs, given.preset) for seed in range(given.seeds)]
            print(row(name, studies), flush=True)
    seconds = time.process_time() + sum(os.times()[2:4])
    print(f"\n{execute.cache_info().currsize} distinct solutions ran. {seconds:.0f} s of CPU.")


if __name__ == "__main__":
    main()
