"""When trial after trial fails, or one takes too long, running the incumbent to learn whether ideas are to blame."""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from statistics import median_low

from surefoot.core.candidate import Candidate, Priority, run_seconds
from surefoot.core.event import Event, Excused, Judged
from surefoot.core.failures import LONG, TOO_SLOW, Setback
from surefoot.core.gate import Measure
from surefoot.core.method import Method
from surefoot.core.run import Run
from surefoot.core.study_event import Faulted
from surefoot.core.study_history import StudyHistory
from surefoot.core.trial import Verdict
from surefoot.schedule.capacity import Capacity
from surefoot.schedule.faults import builds_in_doubt
from surefoot.schedule.load import Load

# Each false alarm makes the next check wait for a longer streak, so an agent that always crashes pays one run in 13.
_LONGEST = 3 * LONG
_IF_FLAKY = 3  # failures of the incumbent, where kept code is known to fail now and then
_OVERRUNS = ("timeout", TOO_SLOW)
# The machine is slow if the incumbent takes this many times its usual time, and this share of what the trial took.
_SLOW, _EXPLAINS = 1.3, 0.25


def in_doubt(history: StudyHistory, capacity: Capacity) -> bool:
    """Whether nothing should start until the incumbent has run."""
    streak = history.streak
    if not (streak.suspects or streak.excused_at is not None) or not capacity.affords(Priority.CHECK):
        return False
    if not (history.incumbent and history.incumbent.scores):
        return False
    if streak.excused_at is not None or builds_in_doubt(history):
        return True
    if len(failures := streak.in_a_row) < 2:
        return False
    if capacity.on_last_runs:
        # The final runs are a check. Where there are none, the last run is.
        return not capacity.reserve and (len(failures) > 2 or failures[0].signature == failures[1].signature)
    # Crashes are quick, so many slots bring several in a row by chance.
    enough = min(LONG * (1 + streak.false_alarms), _LONGEST) + history.sitting.slots - 1
    return len(failures) >= enough


def may_be_slow(history: StudyHistory, capacity: Capacity) -> bool:
    """Whether a trial took too long, and nothing should start until the incumbent has shown the machine's pace."""
    if not _overruns(history, history.runs) or not (history.incumbent and history.incumbent.scores):
        return False
    return capacity.affords(Priority.CHECK) and not capacity.on_last_runs  # the final runs show it too


def _overruns(history: StudyHistory, runs: list[Run]) -> list[Run]:
    """Since kept code was last measured again. If they are all of kept code, no idea is in doubt."""
    latest = reversed(runs[-history.sitting.slots - 2 * LONG :])
    since = takewhile(lambda run: run.sitting == history.sitting.number and not _is_check(history, run), latest)
    over = [run for run in since if run.status != "lost" and run.failure and run.failure.signature in _OVERRUNS]
    return [] if all(history.trials[run.trial].scores for run in over) else over


def _is_check(history: StudyHistory, run: Run) -> bool:
    return run.score is not None and run.purpose != "search" and history.was_incumbent(history.trials[run.trial])


def _slow_spell(history: StudyHistory) -> list[Event]:
    """Excuse the runs that took too long, if the incumbent has just been slow too, or was itself among them."""
    if not (history.runs and _is_check(history, check := history.runs[-1])):
        return []
    over = _overruns(history, history.runs[-history.sitting.slots - 2 * LONG : -1])
    if not any(history.was_incumbent(history.trials[run.trial]) for run in over):
        own = (run for run in history.trials[check.trial].runs[:-1] if run.hardware == check.hardware)
        usual = median_low([run.seconds for run in own if run.score is not None] or [check.seconds])
        over = [run for run in over if check.seconds > max(_SLOW * usual, _EXPLAINS * run.seconds)]
    trials = tuple(dict.fromkeys(run.trial for run in over if not history.trials[run.trial].scores))
    return [Excused(tuple(run.id for run in over), trials), *_sources_restored(history, trials)] if trials else []


def offers(history: StudyHistory, load: Load) -> Iterator[Candidate[Measure]]:
    """A run of the incumbent, unless one is under way. To the gate it is a repeat like any other."""
    assert history.incumbent
    incumbent = history.incumbent.id
    if all(work.trial != incumbent for work in load.measuring):
        yield Candidate(Measure(incumbent, "repeat"), Priority.CHECK, run_seconds(history, incumbent))


class Excuses(Method):
    """It is part of every study, whatever the preset."""

    def decide(self, history: StudyHistory) -> Sequence[Event]:
        return _excuses(history) or _slow_spell(history)

    def conclude(self, history: StudyHistory) -> Sequence[Event]:
        return _excuses(history, ending=True)


def _excuses(history: StudyHistory, ending: bool = False) -> list[Event]:
    """What follows once the incumbent has failed too. A study that is `ending` will have no more evidence."""
    streak = history.streak
    if not streak.suspects or streak.suspects[-1].sitting != history.sitting.number:
        return []
    kept = [each for each in streak.suspects if _of_kept_code(history, each)]
    if streak.excused_at is None and not _convincing(history, kept, ending):
        return []
    trials = tuple(dict.fromkeys(each.trial for each in streak.suspects if not history.trials[each.trial].scores))
    excused = Excused(tuple(each.run.id for each in streak.suspects if each.run), trials)
    stop = [] if history.fault else [_fault(history, (kept or streak.suspects)[-1])]
    return [excused, *_sources_restored(history, trials), *stop]


def _of_kept_code(history: StudyHistory, setback: Setback) -> bool:
    trial = history.trials[setback.trial]
    return bool(trial.scores) and history.was_incumbent(trial)


def _convincing(history: StudyHistory, kept: list[Setback], ending: bool) -> bool:
    streak = history.streak
    if not kept or not (failures := streak.in_a_row):
        return False
    if not (len(streak.suspects) > 1 if ending else len(failures) >= LONG and failures[-1] is kept[-1]):
        return False
    recent = {each.run.id for each in streak.suspects if each.run}
    runs = (run for trial in history.trials.values() if history.was_incumbent(trial) for run in trial.runs)
    flaky = any(run.score is None and run.status != "lost" and run.id not in recent for run in runs)
    return len(kept) >= (_IF_FLAKY if flaky else 1)


def _sources_restored(history: StudyHistory, trials: tuple[int, ...]) -> Iterator[Judged]:
    """The trials in a bundle were discarded with it."""
    for source in sorted({source for trial in trials for source in history.trials[trial].applies}):
        if history.trials[source].verdict is Verdict.DISCARD:
            own = (each for each in reversed(history.all(Judged)) if each.trial == source)
            if earlier := next((each for each in own if each.judgement.verdict is not Verdict.DISCARD), None):
                yield earlier


def _fault(history: StudyHistory, setback: Setback) -> Faulted:
    failure = setback.run.failure if setback.run else None
    cause = f"{setback.cause}\n{failure.traceback[-1500:] if failure else ''}".strip()
    return Faulted(
        f"Trial {setback.trial} worked before and now fails too, so the ideas are not at fault: {cause}\n"
        "Look for what has changed outside the code, such as a data file, a library or a service. Fix that and run "
        "again to resume. The trials that failed will run again, and nothing is held against them."
    )
