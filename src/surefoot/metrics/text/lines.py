"""A stream of bytes as whole lines of clean text, in bounded memory."""

import re
from collections.abc import Iterator

from surefoot.core.text import printable

_BLOCK = 1 << 17
_LINE_END = 1 << 14  # bytes kept at each end of an overlong line
_CONTEXT = 256
_TAIL = 1 << 16
_TAIL_LINE = 2000
_BACKSPACES = re.compile(b"\x08\x08*")


class Lines:
    """An overlong line keeps its two ends, and the last place between them that mentions `keep`."""

    def __init__(self, keep: str = "") -> None:
        self._keep = keep.encode()
        self._open = b""
        self._end = bytearray()

    def feed(self, chunk: bytes) -> Iterator[str]:
        """Blocks of the lines that `chunk` completes. Each redraw of a line is a line."""
        for start in range(0, len(chunk), _BLOCK):
            data = self._open + chunk[start : start + _BLOCK]
            cut = max(data.rfind(b"\n"), data.rfind(b"\r"), data.rfind(b"\x08")) + 1
            self._open = self._shortened(data[cut:])
            if cut:
                yield self._cleaned(data[:cut])

    def close(self) -> str:
        """The last line, if nothing ended it."""
        data, self._open = self._open, b""
        return self._cleaned(data)

    def tail(self) -> str:
        """The last lines, as a terminal would have left them."""
        lines = self._end.decode(errors="replace").split("\n")
        shown = (printable(line.rstrip("\r").rpartition("\r")[2]).rstrip() for line in lines)
        return "\n".join(map(_clipped, shown)).strip("\n")[-_TAIL:]

    def _cleaned(self, data: bytes) -> str:
        data = _BACKSPACES.sub(b"\r", data)
        self._end += data
        del self._end[: -4 * _TAIL]
        return printable(data.decode(errors="replace")).replace("\N{MINUS SIGN}", "-")

    def _shortened(self, line: bytes) -> bytes:
        if len(line) <= 4 * _LINE_END:
            return line
        spans = [(0, _LINE_END), (len(line) - _LINE_END, len(line))]
        mention = line.rfind(self._keep, 0, -_LINE_END + _CONTEXT) if self._keep else -1
        if mention > _LINE_END - _CONTEXT:
            spans.insert(1, (mention - _CONTEXT, mention + 2 * _CONTEXT))
        # A number that the cut shortens must not be read, and `_0` after it makes it a word.
        return b"_0 ... _".join(line[start:stop] for start, stop in spans)


def _clipped(line: str) -> str:
    half = _TAIL_LINE // 2
    return line if len(line) <= _TAIL_LINE else f"{line[:half]} ... {line[-half:]}"
