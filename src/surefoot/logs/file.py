"""From a path to a log's cells, within stated limits."""

import re
import unicodedata
from pathlib import Path

from surefoot.core.errors import SurefootError
from surefoot.core.text import printable
from surefoot.logs.json_lines import read_json_array, read_json_lines
from surefoot.logs.sheet import MAX_BYTES, MAX_CELLS, MAX_LINE, MAX_LINES, Sheet, check_size
from surefoot.logs.table import read_table


def read_sheet(path: Path) -> Sheet:
    sheet = _parse(["" if line.lstrip().startswith("```") else line for line in _text(path).split("\n")])
    if not sheet.records:
        raise SurefootError("no experiments found. A log is a table or JSON Lines, with a row for each experiment")
    return sheet


def _parse(lines: list[str]) -> Sheet:
    text = "\n".join(lines)
    # Cells take many times the memory of their text, so they are counted by their separators before any is made.
    check_size(sum(map(text.count, "\t|;,[{")), MAX_CELLS, "cells")
    if re.match(r"\s*\[\s*[{\]]", text):
        return read_json_array(text)
    check_size(max(map(len, lines)), MAX_LINE, "characters in one line")
    start = next((place for place, line in enumerate(lines) if line.lstrip().startswith("{")), None)
    titles = [line for line in lines[:start] if line.strip() and not line.startswith(("#", "//"))]
    if start is not None and len(titles) <= 1:
        return read_json_lines([""] * start + lines[start:])
    return read_table(lines)


def _text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise SurefootError(f"cannot be read ({error.strerror}). Give the path of an experiment log") from error
    check_size(len(data), MAX_BYTES, "bytes")
    check_size(max(data.count(b"\n"), data.count(b"\r")), MAX_LINES, "lines")
    try:
        return printable(unicodedata.normalize("NFC", data.decode("utf-8-sig")))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise SurefootError(f"line {line} is not UTF-8 text. Save the log as text in UTF-8") from error
