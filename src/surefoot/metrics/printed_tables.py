"""Tables in a run's output: rows of numbers under a line of names."""

import re
from collections.abc import Iterator

from surefoot.metrics.quantities import plain, quantity
from surefoot.metrics.rows import Cell, Rows
from surefoot.metrics.text.numbers import VALUE, value_of

_BAR = "|│┃"
_GAP = rf"[ \t,;{_BAR}]"
_WORD_CELL = r"(?i:nan|inf|none|null|n/a)"
_CELL = rf"(?:[-+]?\.?\d[\w.:%/+-]*+|{_WORD_CELL}|-|±)"
_LABEL = rf"(?>(?:[^\W\d][\w./()-]*+{_GAP}++){{0,3}})"
# After its first number, a row has only numbers and perhaps a closing mark. Most lines fail the quick test for that.
_NOT_A_ROW = r"[a-zA-Z]++ \d++ (?!nan|inf|null)[a-z]{2,}+ "
_ROW = re.compile(
    rf"\n(?!{_NOT_A_ROW})({_GAP}*+{_LABEL}{_CELL}(?>(?:{_GAP}++{_CELL})*)(?>(?:{_GAP}++[^\s\d]{{1,8}}+)?){_GAP}*+)(?=\n)"
)
_RULE = re.compile(r"[\W_]*")
_PROGRESS = re.compile(r":?(?<! ) ++\d++%[| ].*|:\s*+$")
_USUAL_COLUMNS = re.compile("fold|class|model|name|split|time|images|labels|instances|p|r|support|lr|seed")
_GROUP = re.compile(r"\b(\w+)\(P +R +mAP50 +mAP50-95\)")
_LONGEST_HEADER = 1000
_LOOK_BACK = 4096


class PrintedTables:
    """A table has a column for the `metric` or for a quantity that is known to be better one way."""

    def __init__(self, metric: str) -> None:
        self._metric = plain(metric)
        self._earlier = "\n"
        self._header: list[str] = []
        self._separator = ""
        self._rows = Rows()
        self._last_row, self._numbers = "", 0

    def read(self, text: str) -> Iterator[tuple[Cell, str]]:
        """Each cell in `text`, which is whole lines, with its row as printed."""
        start, text = len(self._earlier) - 1, self._earlier + text + "\n" * (not text.endswith("\n"))
        for row in _ROW.finditer(text, start):
            line, above = row[1], _line_above(text, row.start())
            follows = above == self._last_row or self._opens(above, line) or self._resumes(line)
            if self._header and follows:
                self._last_row = line
                yield from ((cell, line) for cell in self._rows.cells(self._record(line) or {}))
        self._earlier = "\n" + text[-_LOOK_BACK:]

    def _opens(self, above: str, line: str) -> bool:
        names = _PROGRESS.sub("", above[: _LONGEST_HEADER + 100]).rstrip()
        if (
            not names
            or len(names) > _LONGEST_HEADER
            or re.search(r"[:=] |=|(?<![^\s,;|])[-+]?\.?\d+(?:\.\d+)?(?![^\s,;|])", names)
        ):
            return False
        separator = next((mark for mark in f"{_BAR}\t;," if mark in names and mark in line.replace("│", mark)), "")
        header = _split(names := _ungrouped(names), separator)
        if not separator and len(header) > len(line.split()):  # some names have a space in them
            header = re.split(r"\s{2,}", names.strip())
        telling = [name for name in header if quantity(name).better or plain(name) == self._metric != ""]
        usual = [name for name in header if quantity(name).counts or _USUAL_COLUMNS.fullmatch(plain(name))]
        # A sentence that names the metric is no header, though a line of numbers follows it.
        if not telling or not (separator or "  " in names or len({*telling, *usual}) > 1):
            return False
        self._header, self._separator, self._rows, self._numbers = header, separator, Rows(), _count(line)
        return True

    def _resumes(self, line: str) -> bool:
        """Other output may come between the rows, which then show by a rising count that they go on."""
        if not self._header or not self._last_row or _count(line) != self._numbers:
            return False
        before, now = (_split(row, self._separator)[0].partition("/")[0] for row in (self._last_row, line))
        return bool(quantity(self._header[0]).counts) and value_of(now) > value_of(before)

    def _record(self, line: str) -> dict[str, str] | None:
        header, cells = self._header, _split(line, self._separator)
        if self._separator:
            return dict(zip(header, cells, strict=True)) if len(cells) == len(header) else None
        start = next((at for at, cell in enumerate(cells) if re.fullmatch(_CELL, cell)), None)
        if start is None:
            return None
        label, numbers = " ".join(cells[:start]), [cell for cell in cells[start:] if re.fullmatch(_CELL, cell)]
        # Names stand above the last columns. Only a row's own label or number may be without one.
        spare = len(numbers) - len(header)
        if spare < -1 or (spare > 1 and label.lower() != "all") or (spare == -1 and not label):
            return None
        columns = dict(zip(header[max(0, -spare) :], numbers[max(0, spare) :], strict=True))
        if spare < 0 and not quantity(header[0]).better and plain(header[0]) != self._metric:
            return {header[0]: label} | columns
        if spare < 0:
            return None
        return {"": label or numbers[0]} | columns if label or spare else columns


def _ungrouped(names: str) -> str:
    """Ultralytics heads four columns `Box(P R mAP50 mAP50-95)`. The last such group is the task's own, as for masks."""

    def columns(group: re.Match[str]) -> str:
        kind = "" if group.end() == len(names) else f"{group[1].lower()}_"
        return "  ".join(kind + name for name in ("precision", "recall", "mAP50", "mAP50-95"))

    return _GROUP.sub(columns, names)


def _line_above(text: str, end: int) -> str:
    """The nearest that is not blank or a rule."""
    for _ in range(4):
        start = text.rfind("\n", 0, end)
        if start < 0 or not _RULE.fullmatch(text, start, end):
            return text[start + 1 : end]
        end = start
    return ""


def _split(line: str, separator: str) -> list[str]:
    if not separator:
        return line.replace(" ± ", "±").split()
    if separator in _BAR:
        return [cell.strip() for cell in re.split(f"[{_BAR}]", line.strip().strip(_BAR))]
    return [cell.strip() for cell in line.split(separator)]


def _count(line: str) -> int:
    return sum(VALUE.match(cell) is not None for cell in re.split(f"{_GAP}+", line.replace(" ± ", "±")))
