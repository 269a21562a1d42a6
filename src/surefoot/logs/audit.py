"""Which keeps of a finished log are likely real, and which of its discards deserve a second run."""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean
from typing import Literal, NamedTuple

from surefoot.gate.flags import suspicious
from surefoot.logs.log import Log, Row, Segment
from surefoot.logs.noise import LIKELY, Noise, estimate_noise
from surefoot.logs.repeats import same_code

# `untold` is a keep that has no score, or a gain in a log whose noise is unknown.
Kind = Literal["likely_real", "within_noise", "worse", "untold", "second_run"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Finding:
    """`gain` is over the keep before, positive when better. `confidence` is the chance that noise gives a smaller one.

    `warning` says why a gain may be too good to be true.
    """

    kind: Kind
    row: Row
    gain: float | None
    confidence: float | None
    warning: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Audit:
    """`noise`, `baseline` and `final`, the last keep's score, are the latest segment's. Findings cover them all."""

    log: Log
    noise: Noise | None
    baseline: float | None
    final: float | None
    findings: tuple[Finding, ...]

    def of(self, kind: Kind) -> list[Finding]:
        """Keeps come in the log's order, and discards with the most promising first."""
        found = [finding for finding in self.findings if finding.kind == kind]
        if kind == "second_run":
            return sorted(found, key=lambda finding: (-(finding.confidence or 0), -(finding.gain or 0)))
        return sorted(found, key=lambda finding: finding.row.number)


class _Code(NamedTuple):
    """The runs of one version of the code, which first ran in the row with this `number`."""

    number: int
    mean: float
    runs: int


def audit_log(log: Log, noise: float | None = None) -> Audit:
    """`noise` is a known standard deviation of one run, in the latest metric's units."""
    noises = [estimate_noise(segment, noise if segment.metric == log.metric else None) for segment in log.segments]
    kept = [row for row in log.latest.rows if row.kept and row.score is not None]
    starts = [row for row in kept if row.baseline][-1:] or kept[:1]
    return Audit(
        log=log,
        noise=noises[-1],
        baseline=starts[0].score if starts else None,
        final=kept[-1].score if kept else None,
        findings=tuple(f for segment, its in zip(log.segments, noises, strict=True) for f in _findings(segment, its)),
    )


def _findings(segment: Segment, noise: Noise | None) -> Iterator[Finding]:
    """Code that ran more than once is judged by its mean, and running the incumbent again is not a keep."""
    warnings = suspicious(segment.history())
    measured: dict[int, _Code] = {}
    for group in same_code(segment.rows):
        code = _Code(group[0].number, fmean(row.score or 0.0 for row in group), len(group))
        measured.update((row.number, code) for row in group)
    incumbent = None
    for row in segment.rows:
        own, gain, confidence = measured.get(row.number), None, None
        if own and incumbent:
            gain = segment.sign * (own.mean - incumbent.mean)
            confidence = noise.confidence(gain, own.runs, incumbent.runs) if noise else None
        kind: Kind | None = None
        if row.kept and not row.baseline and not (own and own == incumbent):
            kind = _keep_kind(gain, confidence)
        elif not row.kept and own and own.runs == 1 and _near_miss(row, gain, noise):
            kind = "second_run"
        if kind:
            yield Finding(kind=kind, row=row, gain=gain, confidence=confidence, warning=warnings.get(row.number))
        if row.kept and own:
            incumbent = own


def _keep_kind(gain: float | None, confidence: float | None) -> Kind:
    if confidence is None:
        return "worse" if gain is not None and gain < 0 else "untold"
    return "likely_real" if confidence >= LIKELY else "worse" if confidence <= 1 - LIKELY else "within_noise"


def _near_miss(row: Row, gain: float | None, noise: Noise | None) -> bool:
    """It beat the incumbent, or lost by less than the incumbent's own luck is likely to be."""
    if gain is None or row.status == "invalid" or row.verdict is None:
        return False
    return gain > (-noise.value if noise and noise.source != "exact ties" else 0)
