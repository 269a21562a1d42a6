"""Putting a benchmark's pairs to a judge."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from random import Random
from typing import Any

from surefoot.briefs.render import Briefs
from surefoot.methods.rehearse.cliff.calls import JudgeCalls
from surefoot.methods.rehearse.cliff.pairs import Experiment, Match, Series
from surefoot.methods.rehearse.events import Pair
from surefoot.methods.rehearse.judge import JudgeMemory, Notes, writes_notes
from surefoot.methods.rehearse.retrieval import Retriever
from surefoot.methods.rehearse.settings import RehearseSettings

Ask = Callable[[str, type[Any], int], Any]  # a brief, a reply's shape and a repeat give a reply, or None
_Notebook = dict[int, tuple[str, ...]]  # the judge's notes, by the number of outcomes that it had seen
_BETTER = 0  # the place of a match's better idea


@dataclass(frozen=True, slots=True)
class PairResult:
    """`right` is None where the pair got no vote."""

    match: Match
    right: bool | None


def sampled(matches: Sequence[Match], size: int | None) -> list[Match]:
    """The same pairs at each call, and a larger sample holds a smaller one, so its answers are used again."""
    places = Random(0).sample(range(len(matches)), len(matches))[:size]
    return [matches[place] for place in sorted(places)]


def precedent_vote(matches: Sequence[Match], retriever: Retriever) -> list[PairResult]:
    """The baseline with no model: the idea whose precedents worked more often. Equal records give no vote."""

    def record(match: Match, experiment: Experiment) -> float:
        similar = retriever.similar(experiment.idea.description, match.memory)
        return (sum(each.worked for each in similar) + 1) / (len(similar) + 2)

    leads = ((match, record(match, match.better) - record(match, match.worse)) for match in matches)
    return [PairResult(match, lead > 0 if lead else None) for match, lead in leads]


class ModelVoting:
    """A model's or a coding agent's turn, with the briefs that a live study would send."""

    def __init__(
        self, matches: Sequence[Match], settings: RehearseSettings, briefs: Briefs, retriever: Retriever
    ) -> None:
        self._matches, self._settings, self._briefs, self._retriever = matches, settings, briefs, retriever

    def calls_left(self, caller: JudgeCalls, repeats: int) -> int:
        """The calls whose answers are not stored yet. Nothing is asked."""
        missing: set[tuple[str, int]] = set()

        def stored(brief: str, shape: type[Any], repeat: int) -> Any:
            if (answer := caller.stored(brief, shape, repeat)) is not None:
                return answer
            missing.add((brief, repeat))
            # Notes that are not written yet still set the briefs that follow apart.
            return Notes(notes=f"unwritten {len(missing)}") if shape is Notes else None

        self._sit(stored, repeats, threads=1)
        return len(missing)

    def run(self, caller: JudgeCalls, repeats: int) -> list[list[PairResult]]:
        """A result for each match, in each repeat."""
        return self._sit(caller.ask, repeats, self._settings.concurrency, caller.cancel.set)

    def _sit(
        self, ask: Ask, repeats: int, threads: int, stop: Callable[[], None] = lambda: None
    ) -> list[list[PairResult]]:
        series, sittings = list(dict.fromkeys(match.series for match in self._matches)), []
        with ThreadPoolExecutor(threads) as pool:
            try:
                for repeat in range(repeats):
                    notes = dict(zip(series, pool.map(partial(self._notes, ask, repeat), series), strict=True))
                    sittings.append(list(pool.map(partial(self._result, ask, repeat, notes), self._matches)))
            finally:
                stop()
                pool.shutdown(cancel_futures=True)
        return sittings

    def _notes(self, ask: Ask, repeat: int, series: Series) -> _Notebook:
        """The judge writes at each point where some match's memory ends, in order, and so never sees past it."""
        notebook: _Notebook = {0: ()}
        ends = {match.known for match in self._matches if match.series is series and writes_notes(self._settings)}
        for start, end in pairwise(sorted(ends | {0})):
            view = self._judge_memory(series, end, notebook[start]).notes_view(series.memory[start:end])
            reply = ask(self._briefs.render("judge_notes", view), Notes, repeat)
            notebook[end] = (*notebook[start], view.text(reply)) if reply and reply.notes.strip() else notebook[start]
        return notebook

    def _result(self, ask: Ask, repeat: int, notes: dict[Series, _Notebook], match: Match) -> PairResult:
        judge_memory = self._judge_memory(match.series, match.known, notes[match.series].get(match.known, ()))
        ideas, picks = (match.better.idea, match.worse.idea), set[int | None]()
        for pair in self._showings(match, repeat):
            view = judge_memory.judge_view(ideas, [pair])
            reply = ask(self._briefs.render("judge", view), view.shape(), repeat)
            picks.add(view.picks(reply, [pair])[0] if reply else None)
        return PairResult(match, None if None in picks or len(picks) > 1 else picks == {_BETTER})

    def _showings(self, match: Match, repeat: int) -> list[Pair]:
        """A single order is drawn by lot, so that a judge who favours a place gains nothing by it."""
        lot = Random(f"{repeat} {match.series.name} {match.better.depth} {match.worse.depth}")
        return [(0, 1), (1, 0)] if self._settings.both_orders else [lot.choice([(0, 1), (1, 0)])]

    def _judge_memory(self, series: Series, known: int, written: Sequence[str]) -> JudgeMemory:
        return JudgeMemory(self._settings, series.memory[:known], self._retriever.similar, written, series.subject)
