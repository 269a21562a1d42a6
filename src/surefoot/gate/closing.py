"""The final runs of the baseline and the final code, and the gain that they show."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from statistics import fmean

from surefoot.core.candidate import Priority
from surefoot.core.gate import Measure, Offer, Outcome, Outlook, offer
from surefoot.core.history import History
from surefoot.core.run import Run
from surefoot.core.trial import Trial
from surefoot.gate.statistics.appraisal import Appraisal
from surefoot.gate.statistics.distributions import student_reach
from surefoot.gate.statistics.noise import Noise
from surefoot.gate.statistics.window import ties_on_a_fixed_seed

# Runs so far, and the final runs that so long a study deserves. This suits budgets in hours and dollars too.
_FINALS = ((300, 8), (20, 4), (7, 2), (4, 1))

Scores = tuple[list[float], list[float]]  # the baseline's and the final code's


def final_runs(appraisal: Appraisal, more: int = 0) -> int:
    """A deterministic task needs one of each, to show that the scores still stand.

    Under a fixed seed they would repeat the very draws that chose the keeps, and confirm nothing.
    """
    if (noise := appraisal.noise) and noise.deterministic and not noise.known:
        return 0
    count = next((finals for runs, finals in _FINALS if appraisal.window.now + more >= runs), 0)
    return min(count, 2) if noise and noise.deterministic else count


def with_finals(appraisal: Appraisal, outlook: Outlook, reserve: int, repeats: Iterable[Offer]) -> Iterator[Offer]:
    """The `repeats`, and the final runs when they are due. Once begun, those are finished before anything else."""
    history = appraisal.window.history
    if history.incumbent is None or not history.incumbent.scores:
        yield from repeats
        return
    wanted = reserve if outlook.closing else final_runs(appraisal)
    done = [run for run in history.runs[appraisal.window.now :] if run.status != "lost"]
    running = [job.trial for job in outlook.pending if isinstance(job, Measure) and job.purpose == "final"]
    started = [run.trial for run in done] + running
    final = Measure(_next_final(history.baseline, history.incumbent, started), "final")
    if not (running or (done and (outlook.closing or (len(done) < wanted and done[-1].sitting == outlook.sitting)))):
        yield from repeats
        if outlook.closing and not outlook.pending and wanted:
            yield offer(history, final, Priority.FINAL)
    elif len(started) < wanted:
        yield offer(history, final, Priority.FINAL)
    else:
        noise = appraisal.noise
        if history.keeps and noise and noise.known and not noise.deterministic:  # one more narrows the interval
            yield offer(history, final, Priority.EXTRA_FINAL)
        if not outlook.pending:
            yield from repeats


def _next_final(baseline: Trial | None, best: Trial, started: list[int]) -> int:
    """Final code, baseline, baseline, final code: in that order a steady drift cancels."""
    if baseline is None or not baseline.scores:
        return best.id
    lead = started.count(best.id) - started.count(baseline.id)
    return baseline.id if lead > 0 or (lead == 0 and len(started) % 4 == 2) else best.id


def outcome(appraisal: Appraisal) -> Outcome:
    history, noise = appraisal.window.history, appraisal.noise
    ends = [trial for trial in (history.baseline, history.incumbent) if trial]
    if noise.known_for(*ends) if noise else not any(map(ties_on_a_fixed_seed, ends)):
        return _estimated(history, noise)
    levels = _estimated(history, None)
    return Outcome(levels.baseline, levels.best, fixed_seed=True)


def _estimated(history: History, noise: Noise | None) -> Outcome:
    best, baseline = history.incumbent, history.baseline
    typical = noise.typical if noise else None
    if best is None or not best.scores:
        return Outcome(noise=typical)
    fresh = [run for run in best.runs if run.purpose == "final" and run.score is not None]
    if baseline is None or not baseline.scores:
        level = fmean(_on_latest_hardware(fresh or list(best.runs)))
        return Outcome(best=level, provisional=not fresh, noise=typical)
    if best is baseline:
        level = fmean(_on_latest_hardware(list(best.runs)))
        return Outcome(level, level, 0.0, 0.0, provisional=not fresh, noise=typical)
    honest = _interleaved(history, baseline, best) or _by_hardware(list(baseline.runs), fresh)
    groups = honest or _by_hardware(list(baseline.runs), list(best.runs))
    if not groups:
        return Outcome(best=fmean(_on_latest_hardware(fresh or list(best.runs))), noise=typical)
    # Runs that tie because their seed is fixed are one draw, which a stated noise makes a usable one.
    draws = [1 if noise and noise.must_tie(trial) else None for trial in (baseline, best)]
    groups = [(before[: draws[0]], after[: draws[1]]) for before, after in groups[: 1 if all(draws) else None]]
    return _compared(groups, noise, history.sign, provisional=not honest)


def _on_latest_hardware(runs: list[Run]) -> list[float]:
    hardware = next(run.hardware for run in reversed(runs) if run.score is not None)
    return [run.score for run in runs if run.score is not None and run.hardware == hardware]


def _interleaved(history: History, baseline: Trial, best: Trial) -> list[Scores]:
    """The final runs of each closing that measured both."""
    if not any(run.purpose == "final" for run in best.runs):
        return []
    closings = (list(runs) for final, runs in groupby(history.runs, lambda run: run.purpose == "final") if final)
    return [
        scores
        for runs in closings
        for scores in _by_hardware(*([run for run in runs if run.trial == trial.id] for trial in (baseline, best)))
    ]


def _by_hardware(baseline: list[Run], best: list[Run]) -> list[Scores]:
    groups: dict[str, Scores] = defaultdict(lambda: ([], []))
    for side, runs in enumerate((baseline, best)):
        for run in runs:
            if run.score is not None:
                groups[run.hardware][side].append(run.score)
    return [scores for scores in groups.values() if all(scores)]


def _compared(groups: list[Scores], noise: Noise | None, sign: int, provisional: bool) -> Outcome:
    weights = [1 / (1 / len(before) + 1 / len(after)) for before, after in groups]
    baseline, best = (fmean([fmean(group[side]) for group in groups], weights) for side in (0, 1))
    if noise is None:
        return Outcome(baseline, best, provisional=provisional)
    gain, margin = (
        sign * (best - baseline),
        run_margin([side for group in groups for side in group], noise) / math.sqrt(sum(weights)),
    )
    return Outcome(baseline, best, gain - margin, gain + margin, provisional, noise.typical)


def run_margin(sides: list[list[float]], noise: Noise) -> float:
    """The 95% margin of one run. The search's noise is pooled with these runs' own, which may be the larger."""
    squares = sum((score - fmean(scores)) ** 2 for scores in sides for score in scores)
    own, earlier = sum(len(scores) - 1 for scores in sides), min(noise.freedom, 30)
    pooled = (squares + earlier * noise.typical**2) / (own + earlier)
    return student_reach(0.95, own + earlier) * math.sqrt(max(pooled, squares / max(own, 1) / 2))
