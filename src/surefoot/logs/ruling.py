"""A verdict on the last row of a log, for a loop that somebody else runs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from statistics import fmean

from surefoot.core.trial import Verdict
from surefoot.gate.flags import suspicious
from surefoot.gate.pareto import pareto_front
from surefoot.logs.log import Log, Row, Segment
from surefoot.logs.noise import LIKELY, Noise, estimate_noise, printed_step
from surefoot.logs.repeats import same_code

_LADDER = ((0.995, Verdict.STRONG_KEEP), (LIKELY, Verdict.KEEP), (0.7, Verdict.MARGINAL))
_BLIND_SHARE = 0.01  # of the best score: the least gain that is kept while the noise is unknown
_DEVIATIONS_TO_KEEP = 2.3262  # a gain of this many times the noise has the confidence LIKELY


@dataclass(frozen=True, slots=True, kw_only=True)
class Ruling:
    """`gain` is over `best`, the best earlier keep, and positive when better. It rests on the mean of `runs` runs.

    `confidence` is in the side that the verdict takes. `front` is the Pareto front of score and memory.
    """

    log: Log
    row: Row
    verdict: Verdict
    reason: str
    confidence: float = 1.0
    best: Row | None = None
    gain: float | None = None
    runs: int = 1
    noise: Noise | None = None
    front: tuple[Row, ...] = ()

    @property
    def rejected(self) -> bool:
        return self.verdict in (Verdict.DISCARD, Verdict.CRASH)


def rule_on_last_row(log: Log, noise: float | None = None) -> Ruling:
    """The last row's own keep or discard plays no part. Rows just before it that ran its commit count as its runs."""
    segment, row = log.latest, log.latest.rows[-1]
    groups = same_code(segment.rows)
    group = next((group for group in groups if group[-1] is row), [])
    own = _own_runs(segment.rows, group)
    keeps = _rivals([other for other in segment.rows if other.number < own[0].number])
    kept = {keep.number for keep in keeps}
    best = None if row.word.lower() == "baseline" else _best(keeps, segment.sign)
    # The last row is evidence of the noise only as a repeat.
    measured = estimate_noise(segment if len(group) > 1 else replace(segment, rows=segment.rows[:-1]), noise)
    ruling = Ruling(log=log, row=row, verdict=Verdict.KEEP, reason="It is the baseline.", best=best, noise=measured)
    if row.score is None:
        reason = "The run crashed." if row.status == "crash" else f"The row has no usable {log.metric}."
        ruling = replace(ruling, verdict=Verdict.CRASH, reason=reason)
    elif best and (original := next((other for other in group if other.number in kept), None)):
        ruling = _repeated(ruling, original)
    elif best:
        theirs = next(group for group in groups if group[0].number <= best.number and best in group)
        ruling = _compared(ruling, own, [other for other in theirs if other.number < own[0].number])
    if not ruling.rejected and (warning := suspicious(segment.history()).get(row.number)):
        ruling = replace(ruling, reason=f"{ruling.reason} Check the change: {warning}.")
    if row.status == "invalid" and row.score is not None:
        ruling = replace(ruling, verdict=Verdict.DISCARD, confidence=1.0, reason=f"The log marks it {row.word}.")
    return replace(ruling, front=_front(segment, keeps if ruling.verdict is Verdict.CRASH else [*keeps, row]))


def _own_runs(rows: Sequence[Row], group: Sequence[Row]) -> list[Row]:
    """The last row, and those just before it that ran its commit."""
    last, repeats = rows[-1], {row.number for row in group}
    before = takewhile(lambda row: row.number in repeats and row.commit == last.commit, reversed(rows[:-1]))
    return [last, *before][::-1]


def _rivals(earlier: Sequence[Row]) -> list[Row]:
    """The scored keeps since the latest baseline."""
    keeps = [row for row in earlier if row.kept and row.score is not None]
    start = max((place for place, row in enumerate(keeps) if row.baseline), default=0)
    return keeps[start:]


def _best(rows: Sequence[Row], sign: int) -> Row | None:
    return max(rows, key=lambda row: sign * (row.score or 0), default=None)


def _repeated(ruling: Ruling, original: Row) -> Ruling:
    """A new seed or commit is to be undone. The keep's own commit is not, and a script would undo it on a DISCARD."""
    row = ruling.row
    untouched = bool(row.commit) and row.commit == original.commit and "seed" not in row.description.lower()
    reason = f"It is a repeat of the keep on line {original.line}, so it measures the noise and is no gain."
    return replace(ruling, verdict=Verdict.KEEP if untouched else Verdict.DISCARD, reason=reason)


def _compared(ruling: Ruling, own: Sequence[Row], theirs: Sequence[Row]) -> Ruling:
    segment = ruling.log.latest
    level = fmean(row.score or 0 for row in theirs)
    gain = segment.sign * (fmean(row.score or 0 for row in own) - level)
    noise = ruling.noise or _assumed(segment, level)
    confidence = noise.confidence(gain, len(own), len(theirs))
    ruling = replace(ruling, gain=gain, runs=len(own), confidence=confidence)
    if gain <= 0:
        reason = f"It is {-gain:.3g} worse than the best keep." if gain else "It ties the best keep."
        return replace(ruling, verdict=Verdict.DISCARD, confidence=1 - confidence, reason=reason)
    verdict = next((verdict for least, verdict in _LADDER if confidence >= least), Verdict.RETEST)
    if ruling.noise is None:
        verdict = Verdict.KEEP if confidence >= LIKELY else Verdict.RETEST
        scale = f"and while the noise is unknown a keep needs {noise.value * _DEVIATIONS_TO_KEEP:.2g}"
    else:
        verdict = Verdict.MARGINAL if confidence >= LIKELY and gain < noise.value else verdict
        scale = f"{gain / noise.value:.1f} times the noise"
    means = f" (means of {len(own)} and {len(theirs)} runs)" if len(own) + len(theirs) > 2 else ""
    return replace(ruling, verdict=verdict, reason=f"It beats the best keep by {gain:.3g}{means}, {scale}.")


def _assumed(segment: Segment, level: float) -> Noise:
    """A stand-in for unknown noise. The closer discards may be pure noise, so a keep must clear those too."""
    losses = sorted(-gain for row, gain in list(segment.gains())[:-1] if gain and gain < 0 and not row.kept)
    needed = max(_BLIND_SHARE * abs(level), losses[len(losses) // 4] if len(losses) >= 3 else 0)
    rounding = printed_step(segment.rows) / math.sqrt(12)
    return Noise.stated(max(needed / _DEVIATIONS_TO_KEEP, rounding))


def _front(segment: Segment, rows: Sequence[Row]) -> tuple[Row, ...]:
    """Without memory figures, only the best score is on the front."""
    by_number = {row.number: row for row in rows}
    front = pareto_front(replace(segment, rows=tuple(rows)).history(), "peak_memory_mb")
    best = _best(rows, segment.sign)
    found = [by_number[trial.id] for trial in front]
    return tuple([best, *found] if best and not best.memory_gb else found)
