"""Find the bodies of private keys in output: whole, cut off at either end, or printed without their first line."""

import re
from collections.abc import Iterator

_LONGEST = 2**14  # an RSA key of 8,192 bits, with a log's prefix on every line
_EDGE = rb"[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?-{4,5}"
_BEGIN, _END = re.compile(rb"BEGIN " + _EDGE), re.compile(rb"-{4,5} ?END " + _EDGE)
_CLOSES = re.compile(rb"END " + _EDGE)
# Letters of both cases and a digit tell these from a digest, a rule or a word.
_ENCODED = rb"(?=[\w+/]{0,80}[a-z])(?=[\w+/]{0,80}[A-Z])(?=[\w+/]{0,80}\d)"
_BARE_LINE = re.compile(rb"\n" + _ENCODED + rb"((?:[A-Za-z0-9+/]{6}){0,2}[A-Za-z0-9+/]{64})(?=\r?\n|\Z)")
_RUN = re.compile(rb"(?:(?<![A-Za-z0-9+/\\])|(?<=\\[nr]))" + _ENCODED + rb"[A-Za-z0-9+/]{20,}=*")
# How a body starts: DER, OpenSSH's format, and a whole PEM file that was encoded again.
_STARTS = [
    re.compile(start + _ENCODED + rb"[A-Za-z0-9+/]{30,}=*")
    for start in (rb"MII[A-J]", rb"b3BlbnNzaC1r", rb"LS0tLS1CRUdJTi")
]
_FIRST_LINE = re.compile(rb"(?:\s|\\[nr])*([A-Za-z0-9+/]{8,}=*)(?=[\r\n'\"\\]|\.\.\.|\Z)")
_LAST_LINE = re.compile(rb"(?:^|\\n)([A-Za-z0-9+/=]+)(?:\s|\\[nr])*\Z", re.MULTILINE)
_NEARBY = 200


def key_spans(data: bytes) -> Iterator[tuple[int, int]]:
    """`data` starts a line. The spans may overlap."""
    yield from ((found.start(1) - 1, found.end(1) - 1) for found in _BARE_LINE.finditer(b"\n" + data))
    yield from (found.span() for start in _STARTS for found in start.finditer(data))
    if b"PRIVATE KEY" not in data:
        return
    done = 0
    for begin in _BEGIN.finditer(data):
        if begin.end() > done:
            end = _END.search(data, begin.end(), begin.end() + _LONGEST)
            done = end.end() if end else begin.end() + _LONGEST
            yield from _between(data, begin.end(), end.start()) if end else _cut_off(data, begin.end())
    done = 0
    for end in _END.finditer(data):  # the end of a log may start in the middle of a key
        start, done = max(done, end.start() - _LONGEST), end.end()
        yield from (run.span() for run in _RUN.finditer(data, start, end.start()))
        if last := _LAST_LINE.search(data, max(start, end.start() - _NEARBY), end.start()):
            yield last.span(1)


def unfinished_key(data: bytes, cut: int) -> int:
    """How much of `data[:cut]` can be searched now: all that comes before a key whose end may yet arrive."""
    for begin in _BEGIN.finditer(data, max(0, cut - _LONGEST), cut):
        if not _CLOSES.search(data, begin.end(), cut):
            return max(data.rfind(b"\n", 0, begin.start()) + 1, begin.start() - _NEARBY)
    return cut


def _between(data: bytes, start: int, end: int) -> Iterator[tuple[int, int]]:
    body = data[start:end]
    if body.strip():
        yield start + len(body) - len(body.lstrip()), start + len(body.rstrip())


def _cut_off(data: bytes, start: int) -> Iterator[tuple[int, int]]:
    """With no end to go by, only what looks encoded: a score may follow."""
    if first := _FIRST_LINE.match(data, start):
        yield first.span(1)
    yield from (run.span() for run in _RUN.finditer(data, start, start + _LONGEST))
