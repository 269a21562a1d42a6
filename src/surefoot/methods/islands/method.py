"""Islands in a study: each has methods of its own, which see history from there."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from surefoot.core.agent import Role
from surefoot.core.candidate import Candidate
from surefoot.core.event import Event
from surefoot.core.job import Job, Move, Work
from surefoot.core.method import Advice, Advise, Method, Question
from surefoot.core.readings import island_of
from surefoot.core.study_event import Exhausted
from surefoot.core.study_history import StudyHistory
from surefoot.core.trial import Trial
from surefoot.methods.islands.gate import IslandGate
from surefoot.methods.islands.history import seen_from
from surefoot.methods.islands.search import IslandSearch, in_opening
from surefoot.methods.islands.settings import Sections
from surefoot.work.context import Context


def methods(context: Context) -> list[Method]:
    return [Islands(context)] if context.config.islands else []


def on_each(context: Context, make: Callable[[Context], list[Method]]) -> list[Method]:
    """The methods that `make` gives, made anew for each island's agents."""
    if not context.config.islands:
        return make(context)
    return [OnIsland(name, method) for name in context.config.islands for method in make(context.on(name))]


def seen_by(history: StudyHistory, work: Work) -> StudyHistory:
    """As the island that does a job sees it."""
    return seen_from(history, island_of(history, work))


@dataclass(frozen=True)
class IslandView:
    name: str
    strategy: str | None
    opening: bool
    guidance: str | None


class Islands(Method):
    def __init__(self, context: Context) -> None:
        self._context, self._islands = context, Sections.of(context.config).islands

    def gate(self) -> IslandGate:
        return IslandGate(self._context.config)

    def search(self) -> IslandSearch:
        return IslandSearch(self._context.config)

    def decide(self, history: StudyHistory) -> Sequence[Event]:
        if history.exhausted or not self._islands.keys() <= history.retired.keys():
            return ()
        return [Exhausted(history.retired[next(iter(self._islands))])]

    def advise(self, history: StudyHistory, job: Job, move: Move, role: Role) -> Advice | None:
        island = self._islands.get(move.island)
        if island is None or role != "proposer":
            return None
        view = IslandView(move.island, island.strategy, in_opening(history, move.island), island.guidance)
        return Advice(self._context.briefs.render("island", view).strip())

    def details(self, history: StudyHistory) -> dict[str, Any]:
        incumbents = {name: history.incumbent_of(name) for name in self._islands}
        return {"islands": {name: trial.id if trial else None for name, trial in incumbents.items()}}


class OnIsland(Method):
    """A method that takes part in one island's moves and jobs alone."""

    def __init__(self, island: str, method: Method) -> None:
        self._island, self._method = island, method

    def decide(self, history: StudyHistory) -> Sequence[Event]:
        events = self._method.decide(self._seen(history))
        # A method may speak of whichever island ran last, and that island's own copy is the one to decide.
        return events if set(_islands_named(events)) <= {self._island} else ()

    def preparing(self, history: StudyHistory) -> set[int]:
        return self._method.preparing(self._seen(history))

    def offers(self, history: StudyHistory, kinds: Collection[str]) -> Sequence[Candidate[Work]]:
        return self._method.offers(self._seen(history), kinds)

    def pins(self, history: StudyHistory, trial: Trial) -> bool:
        return trial.island == self._island and self._method.pins(self._seen(history), trial)

    def redirect(self, history: StudyHistory, move: Move) -> Move | Work:
        return self._method.redirect(self._seen(history), move) if move.island == self._island else move

    def advise(self, history: StudyHistory, job: Job, move: Move, role: Role) -> Advice | None:
        return self._method.advise(self._seen(history), job, move, role) if move.island == self._island else None

    def question(self, history: StudyHistory, job: Job, advise: Advise) -> Question | None:
        ours = island_of(history, job.work) == self._island
        return self._method.question(self._seen(history), job, advise) if ours else None

    def details(self, history: StudyHistory) -> dict[str, Any]:
        return self._method.details(history)

    def _seen(self, history: StudyHistory) -> StudyHistory:
        return seen_from(history, self._island)


def _islands_named(events: Sequence[Event]) -> Iterator[str]:
    return (island for event in events if (island := getattr(event, "island", None)))
