"""How the judge's picks have fared in a live study."""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean

from surefoot.core.job import Edit
from surefoot.core.readings import deciding_trials, outcome
from surefoot.core.study_history import StudyHistory
from surefoot.core.trial import Trial
from surefoot.methods.rehearse.events import LATE_KEEPS, Proposed, Ranked


@dataclass(frozen=True)
class Phase:
    """The judged rounds before or after the third keep.

    `votes` came from `pairs`. `picks` are winners whose outcome is known, and `checks` are votes between a winner and a
    runner-up that both ran.
    """

    rounds: int
    pairs: int
    votes: int
    picks: int
    worked: int
    checks: int
    right: int


def track_record(history: StudyHistory) -> dict[str, Phase]:
    proposed = {event.round: event for event in history.all(Proposed)}
    ran = dict(_trials(history, proposed))
    judged = [ranked for ranked in history.all(Ranked) if ranked.judged]
    return {
        name: _phase([each for each in judged if (proposed[each.round].keeps >= LATE_KEEPS) == late], ran, history.sign)
        for name, late in (("early", False), ("late", True))
    }


def _trials(history: StudyHistory, proposed: dict[int, Proposed]) -> Iterator[tuple[tuple[int, int], Trial]]:
    """The trial that speaks for each idea that was made, by its round and its place there."""
    deciding = deciding_trials(history)
    for trial, job in history.made_by.items():
        work = history.jobs[job].work
        if isinstance(work, Edit) and work.round in proposed and work.idea in (ideas := proposed[work.round].ideas):
            yield (work.round, ideas.index(work.idea)), deciding[trial]


def _phase(rounds: list[Ranked], ran: dict[tuple[int, int], Trial], sign: int) -> Phase:
    # Without a vote, the proposer's order chose the winner.
    winners = [ran.get((each.round, each.ranking[0])) for each in rounds if each.votes]
    picks = [worked for trial in winners if trial and (worked := outcome(trial)) is not None]
    compared = (
        _did_better(ran[each.round, better], ran[each.round, worse], sign)
        for each in rounds
        for better, worse in each.votes
        if (each.round, better) in ran and (each.round, worse) in ran
    )
    checks = [right for right in compared if right is not None]
    pairs, votes = sum(each.judged for each in rounds), sum(len(each.votes) for each in rounds)
    return Phase(len(rounds), pairs, votes, len(picks), sum(picks), len(checks), sum(checks))


def _did_better(first: Trial, second: Trial, sign: int) -> bool | None:
    """By mean score, with a crash the worst. None for a tie, or where a bundle's score stands for either."""
    if first.same_as is not None or second.same_as is not None:
        return None
    if not all((trial.measured or trial.rejection) and not trial.derived for trial in (first, second)):
        return None
    one, other = (sign * fmean(trial.scores) if trial.scores else float("-inf") for trial in (first, second))
    return None if one == other else one > other
