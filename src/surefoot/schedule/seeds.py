"""The seed of each job."""

from itertools import count
from random import Random

from surefoot.core.event import Excused
from surefoot.core.gate import Measure
from surefoot.core.job import AGENT_KINDS, Work
from surefoot.core.study_history import StudyHistory

_LARGEST_SEED = 2**31 - 2**16  # leaves room for a script that adds its rank or epoch


def seed_for(history: StudyHistory, work: Work | None) -> int:
    """Fresh for each run, yet the same whether or not the study was interrupted on the way."""
    others = [job.work for job in history.open_jobs.values()]
    if isinstance(work, Measure):
        runs = history.trials[work.trial].runs
        earlier = sum(run.status != "lost" for run in runs)
        earlier += sum(isinstance(other, Measure) and other.trial == work.trial for other in others)
        key = f"run {work.trial}"
        # If an excused run's seed was the cause after all, the study could never get past it.
        excused = {run for each in history.all(Excused) for run in each.runs}
        taken = {run.seed for run in runs if run.status != "lost" or run.id in excused}
    else:
        key, earlier = f"idea {len(history.trials)}", sum(other.kind in AGENT_KINDS for other in others)
        taken = set()
    # When jobs end out of order, a count can come round twice.
    taken |= {job.seed for job in history.open_jobs.values()}
    seeds = (Random(f"{history.started.seed} {key} {n}").randint(1, _LARGEST_SEED) for n in count(earlier))
    return next(seed for seed in seeds if seed not in taken)
