"""Removing the words that give an experiment's outcome away from a description written after it ran."""

import re
from collections.abc import Iterator
from functools import lru_cache

from surefoot.core.text import one_line

# Patterns for whole words. A ~ stands for a space.
_OUTCOME = r"""
    wors(?:e\w*|t) better (?:new|is|now|current)~best best~(?:so~far|yet|ever) improv\w* regress\w* degrade[sd] hurts?
    help(?:s|ed) harm(?:s|ed|ful) fail(?:s|ed|ure)? crash\w* oom nan diverg\w* explo(?:de|sion)\w* collapsed unstable
    instability stable timeout timed~out exit_code revert\w* discard\w* kept reject\w* accepted win(?:s|ner)? won
    loses lost beats? outperform\w* underperform\w* surpass\w* works worked succe(?:ss|ed)\w* breakthrough
    catastroph\w* terrible bad good great huge neutral marginal\w* negligible plateau\w* saturat(?:ed|es)
    over-?fit(?:s|ted)? under-?fit(?:s|ted)? under-?train(?:ed|s) overshoots? too~\w+
    no~(?:change|gain|effect|benefit|difference|help|speedup) not~enough (?:did|does)(?:~not|n't) within~noise
    noise~floor tie[sd]~with same~as confirm(?:s|ed) optimal sweet~spot superior destroy\w* stalled slower slows
    faster fell rose dropped spiked stayed remained still but however
"""
_TELLING = re.compile(
    rf"\b(?:{'|'.join(_OUTCOME.split()).replace('~', ' ')})\b"
    r"|\b(?:keep|best|pass|ok|flat|noise|peak|same|tie|unchanged)\W*$|\bdelta\s*[=:]|[Δδ✅❌✓✗!]"
    r"|(?<![\w.])[-+\u2212]\d[\d.]*\s?(?:%|pp)|\b(?:val|bpb|acc|score)\s*[=:]?\s*\d+\.\d\d",
    re.I,
)
_CLAUSE = re.compile(r"(\s*[(\[|]\s*|[;:,.)\]]+\s+|;|\s*[\u2013\u2014]\s*|\s+-{1,2}\s+)")
# In a log, the later of two ideas on one baseline is the one that was kept, so their order gives the outcome away too.
_SERIAL = re.compile(r"\b(?:exp(?:eriment)?|run|trial|iter(?:ation)?|cycle|round|idea)[ _#-]?\d+[a-z]?[_:]?|#\d+", re.I)
_NUMBER = re.compile(r"\d+\.\d+|\d{3,}")


@lru_cache(maxsize=16384)
def without_outcome(description: str, score: float | None = None, metric: str = "") -> str:
    """What comes before the first clause that tells of the result. It is empty if no change is described there."""
    parts = _CLAUSE.split(_SERIAL.sub("", one_line(description, 1000)))
    kept = ""
    for before, clause in zip(["", *parts[1::2]], parts[::2], strict=True):
        telling = min(_tells(clause, score, metric), default=None)
        if telling is None:
            kept += before + clause
        elif len(kept.split()) > 1 or re.search(r"\d|_", kept):
            break
        elif len(clause[:telling].split()) > 1:
            kept = re.sub(r"\s(?:on|for|from|of|the|with|is|was|and)\s*$", "", clause[:telling])
            break
        else:
            kept = ""  # a label such as "NEW BEST", with the change after it
    kept = one_line(kept).lstrip(" :;,.)]\u2013\u2014").rstrip(" :;,.-=@→")
    closing = "".join(end for start, end in ("()", "[]") if kept.count(start) > kept.count(end))
    return kept + closing if re.search(r"[^\W\d]", kept) else ""


def _tells(clause: str, score: float | None, metric: str) -> Iterator[int]:
    """Where a clause has a word of outcome, the metric's name with a value, or the score itself."""
    yield from (found.start() for found in _TELLING.finditer(clause))
    if metric and (found := re.search(rf"\b{re.escape(metric)}\W{{1,3}}\d", clause, re.I)):
        yield found.start()
    for number in _NUMBER.finditer(clause) if score else ():
        digits, places = number[0].replace(".", "").lstrip("0"), len(number[0].partition(".")[2])
        if score and len(digits) >= 3 and abs(float(number[0]) - abs(score)) <= 10**-places:
            yield number.start()
