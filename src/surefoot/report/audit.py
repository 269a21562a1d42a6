"""An audit as terminal text and as JSON."""

from collections.abc import Iterator
from typing import Any

from surefoot.core.text import one_line
from surefoot.logs.audit import Audit, Finding, Kind
from surefoot.report.reading import percent, reading_json, reading_lines, tally
from surefoot.report.words import signed

_HEADINGS: dict[Kind, str] = {
    "likely_real": "Keeps that are likely real",
    "within_noise": "Keeps within noise",
    "worse": "Keeps that scored worse",
    "untold": "Keeps that this log cannot tell about",
    "second_run": "Discards that deserve a second run",
}
_SHOWN_DISCARDS = 10


def audit_text(audit: Audit) -> str:
    lines = [one_line(f"{audit.log.path.name}, {tally(audit.log)}", 300), *reading_lines(audit.log, audit.noise)]
    if audit.baseline is not None:
        lines.append(f"Score      {audit.baseline:.8g} at the baseline, {audit.final:.8g} at the last keep")
    for kind, heading in _HEADINGS.items():
        if findings := audit.of(kind):
            shown = findings[:_SHOWN_DISCARDS] if kind == "second_run" else findings
            lines += ["", f"{heading} ({len(findings)})", *_table(shown)]
            if len(shown) < len(findings):
                lines.append(f"  and {len(findings) - len(shown)} more, which --json lists")
    if not audit.findings:
        lines += ["", "No keep follows the baseline, and no discard came close."]
    return "\n".join(lines)


def _table(findings: list[Finding]) -> Iterator[str]:
    yield f"  {'line':>5}  {'score':>11}  {'gain':>10}  {'confidence':>10}  description"
    for finding in findings:
        row = finding.row
        score = "-" if row.score is None else f"{row.score:.8g}"
        gain = signed(finding.gain) or "-"
        confidence = "-" if finding.confidence is None else percent(finding.confidence)
        yield f"  {row.line:>5}  {score:>11}  {gain:>10}  {confidence:>10}  {one_line(row.description, 72)}".rstrip()
        if finding.warning:
            yield f"{'':9}check it: {finding.warning}"


def audit_json(audit: Audit) -> dict[str, Any]:
    log = audit.log
    return {
        **reading_json(log, audit.noise),
        "experiments": len(log.rows),
        "keeps": log.count("keep"),
        "discards": log.count("discard"),
        "crashes": log.count("crash"),
        "baseline": audit.baseline,
        "final": audit.final,
        **{kind: [_finding(finding) for finding in audit.of(kind)] for kind in _HEADINGS},
    }


def _finding(finding: Finding) -> dict[str, Any]:
    row = finding.row
    return {
        "index": row.number,
        "line": row.line,
        "commit": row.commit,
        "description": row.description,
        "score": row.score,
        "gain": finding.gain,
        "confidence": finding.confidence,
        "warning": finding.warning,
    }
