"""Which of the other islands' keeps an island should try next."""

from collections.abc import Iterable
from itertools import takewhile

from surefoot.core.history import History
from surefoot.core.trial import Origin, Trial

POLLINATION = Origin("islands", "combine")
_MOST_AT_ONCE = 6


def keeps_to_import(history: History, island: str, every: int) -> tuple[int, ...]:
    """The keeps that are due, oldest first. They come from one island, where they were measured together.

    The island that holds the study's incumbent takes them at once. Any other first tries `every` ideas of its own,
    so that the lines do not all become the same.
    """
    if not every or not history.island_keeps.keys() - {island} or history.incumbent is None:
        return ()
    own = [trial for trial in history.trials.values() if trial.island == island]
    since = takewhile(lambda trial: trial.origin != POLLINATION, reversed(own))
    if history.incumbent.island != island and sum(not trial.derived for trial in since) < every:
        return ()
    seen = first_made_in(history, (trial.id for trial in own))
    leader = history.incumbent.island
    donors = sorted(history.island_keeps, key=lambda donor: donor != leader)
    offers = (
        [keep for keep in history.island_keeps[donor] if not first_made_in(history, [keep]) <= seen] for donor in donors
    )
    return tuple(next(filter(None, offers), [])[:_MOST_AT_ONCE])


def first_made_in(history: History, trials: Iterable[int]) -> set[int]:
    """The trials in which these trials' own changes were first made."""
    found, waiting = set(), set(trials)
    while waiting:
        trial = history.trials[waiting.pop()]
        waiting.update(trial.sources)
        if not trial.sources:
            found.add(trial.id)
    return found


def holdings(history: History, trial: Trial) -> set[int]:
    """Every change that a trial's code holds. Two trials with the same are one solution, reached in two ways."""
    return first_made_in(history, (each.id for each in history.lineage(trial.id)))
