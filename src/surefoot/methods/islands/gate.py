"""The gate of a study with islands: one gate for each, and the contest and pollination between them."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from surefoot.core.config import Config
from surefoot.core.event import IslandKept, Judged, Kept
from surefoot.core.gate import Combine, Measure, Outcome, Outlook
from surefoot.core.history import History
from surefoot.gate.closing import final_runs, finals_owed, next_final, outcome
from surefoot.gate.confident import ConfidentGate
from surefoot.gate.greedy import GreedyGate
from surefoot.gate.repeats import sure_to_need
from surefoot.gate.statistics.appraisal import Appraisal, appraise_with
from surefoot.gate.statistics.noise import Noise, measure_noise
from surefoot.gate.statistics.window import Window
from surefoot.gate.verdicts import Criteria
from surefoot.methods.islands.contest import Contest
from surefoot.methods.islands.history import Line
from surefoot.methods.islands.pollination import keeps_to_import

_SHELF_RUNS = 2  # held back for all the islands' shelves together
_SHORT_STUDY = 6  # runs


class IslandGate:
    """An island's keep is an `IslandKept`. It is `Kept` too once it is shown to beat the study's incumbent."""

    def __init__(self, config: Config) -> None:
        self._config, self._judge = config, Criteria.of(config)
        self._greedy = GreedyGate(config) if config.gate.rule == "greedy" else None
        self._gates = {name: self._greedy or _LineGate(self._judge, self._whole) for name in config.islands}
        self._lines: list[Line] = []
        self._appraisal: tuple[tuple[int, int], Appraisal] | None = None

    def decide(self, history: History, outlook: Outlook) -> Sequence[Judged | Kept | IslandKept]:
        if kept := next((each for each in self._contests(history) if isinstance(each, Kept)), None):
            return [kept]
        for line in self._caught_up(history):
            decided = self._gates[line.island].decide(line, self._local(line, outlook))
            if events := [_in_study(line, event) for event in decided if _may_judge(line, event.trial)]:
                return events
        return []

    def request(self, history: History, outlook: Outlook) -> Measure | Combine | None:
        whole, reserve = self._whole(history), self.reserve(history)
        finals = any(isinstance(job, Measure) and job.purpose == "final" for job in outlook.pending)
        closing = outlook.closes(reserve)
        begun = finals or (closing and len(history.runs) > whole.window.now)
        if not begun and (wanted := next(self._wanted(history, outlook, closing), None)):
            return wanted
        return next_final(whole, outlook, reserve) if begun or (closing and not outlook.pending) else None

    def reserve(self, history: History, under_way: int = 0) -> int:
        """The final runs, some for the shelves, and one to carry a last keep to the leading island."""
        if self._greedy:
            return 0
        whole = self._whole(history)
        shelves = sum(self._gates[line.island].reserve(line) - self._finals(line) for line in self._caught_up(history))
        carries = self._config.parallel.pollinate_every and len(self._gates) > 1 and whole.window.now >= _SHORT_STUDY
        return max(final_runs(whole) + min(shelves, _SHELF_RUNS) + bool(carries), sure_to_need(whole, under_way))

    def outcome(self, history: History) -> Outcome:
        return self._greedy.outcome(history) if self._greedy else outcome(self._whole(history))

    def _wanted(self, history: History, outlook: Outlook, closing: bool) -> Iterator[Measure | Combine]:
        """The leading island is served first."""
        leader = history.incumbent.island if history.incumbent else None
        spare = outlook.runs_left is None or outlook.runs_left > self._owed(history, outlook)
        repeats = (each for each in self._contests(history) if isinstance(each, Measure))
        yield from (repeat for repeat in repeats if spare and repeat not in outlook.pending)
        for line in sorted(self._caught_up(history), key=lambda line: line.island != leader):
            local = self._local(line, outlook)
            if spare and (line.island == leader or not closing):
                yield from self._pollination(line, local)
            match self._gates[line.island].request(line, local):
                case Combine() as combine:
                    yield replace(combine, island=line.island)
                case Measure() as measure if measure.purpose != "final":
                    yield measure

    def _pollination(self, line: Line, outlook: Outlook) -> Iterator[Combine]:
        """One combination at a time: a second would be overtaken by the first."""
        if line.incumbent is None or any(isinstance(job, Combine) for job in outlook.pending):
            return
        running = (line.whole.trials[job.trial] for job in outlook.pending if isinstance(job, Measure))
        if any(trial.sources and not trial.measured for trial in running):
            return
        if sources := keeps_to_import(line.whole, line.island, self._config.parallel.pollinate_every):
            yield Combine(line.incumbent.id, sources, island=line.island)

    def _contests(self, history: History) -> Iterator[Kept | Measure | None]:
        whole = self._whole(history)
        contest = Contest(whole.window, whole.noise.typical if whole.noise and whole.noise.known else None, self._judge)
        return (contest.next(history.trials[keeps[-1]]) for keeps in history.island_keeps.values())

    def _local(self, line: Line, outlook: Outlook) -> Outlook:
        """An island's gate holds back final runs by its own length, and the study's are the ones that are made."""
        left = outlook.runs_left
        if left is not None:
            left = min(left, max(0, left - self._owed(line.whole, outlook)) + self._finals(line))
        ours = (
            job
            for job in outlook.pending
            if (job.trial in line.trials if isinstance(job, Measure) else job.island == line.island)
        )
        return replace(outlook, runs_left=left, pending=tuple(ours))

    def _owed(self, history: History, outlook: Outlook) -> int:
        return 0 if self._greedy else finals_owed(self._whole(history), outlook)

    def _finals(self, line: Line) -> int:
        if self._greedy:
            return 0
        whole = self._whole(line.whole)
        return final_runs(whole, len(line.runs) - whole.window.now)

    def _caught_up(self, history: History) -> list[Line]:
        if not self._lines or self._lines[0].whole is not history:
            self._lines = [Line(history, name) for name in self._gates]
        for line in self._lines:
            line.catch_up()
        return self._lines

    def _whole(self, history: History) -> Appraisal:
        """The study's window and noise. It weighs no trial, which is for the islands' gates."""
        key = len(history.runs), len(history.keeps)
        if not self._appraisal or self._appraisal[0] != key or self._appraisal[1].window.history is not history:
            window = Window(history)
            noise = None if self._greedy else measure_noise(window, self._config.gate.noise)
            self._appraisal = key, Appraisal(window, noise, {}, {})
        return self._appraisal[1]


class _LineGate(ConfidentGate):
    """It takes the noise from the whole study."""

    def __init__(self, judge: Criteria, whole: Callable[[History], Appraisal]) -> None:
        super().__init__(judge)
        self._whole = whole
        self._latest: tuple[Appraisal, int, Appraisal] | None = None

    def _appraise(self, history: History) -> Appraisal:
        assert isinstance(history, Line)
        whole = self._whole(history.whole)
        if not self._latest or self._latest[0] is not whole or self._latest[1] != len(history.keeps):
            noise = _by_its_clock(history, whole.noise) if whole.noise else None
            self._latest = whole, len(history.keeps), appraise_with(Window(history), noise, linear=True)
        return self._latest[2]


def _by_its_clock(line: Line, noise: Noise) -> Noise:
    return replace(
        noise, repeats=tuple(each._replace(when=bisect_left(line.clock, each.when)) for each in noise.repeats)
    )


def _may_judge(line: Line, trial: int) -> bool:
    """Not a keep from before there were islands, which its gate takes for the baseline."""
    return line.whole.trials[trial].island == line.island or line.whole.trials[trial].kind == "baseline"


def _in_study(line: Line, event: Judged | Kept) -> Judged | IslandKept:
    return IslandKept(line.island, event.trial) if isinstance(event, Kept) else event
