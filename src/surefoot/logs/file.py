"""From a path to a log's cells, within stated limits."""

import re
import unicodedata
from pathlib import Path

from surefoot.core.errors import SurefootError
from surefoot.core.text import printable
from surefoot.logs.json_lines import read_json_array, read_json_lines
from surefoot.logs.sheet import MAX_BYTES, MAX_LINE, Sheet, check_size
from surefoot.logs.table import read_table


def read_sheet(path: Path) -> Sheet:
    text = _text(path)
    lines = ["" if line.lstrip().startswith("```") else line for line in text.split("\n")]
    first = next((line.lstrip() for line in lines if line.strip() and not line.startswith(("#", "//"))), "")
    if first.startswith("[") and re.match(r"\s*\[\s*[{\]]", "\n".join(lines)):
        sheet = read_json_array("\n".join(lines))
    else:
        check_size(max(map(len, lines)), MAX_LINE, "characters in one line")
        sheet = read_json_lines(lines) if first.startswith("{") else read_table(lines)
    if not sheet.records:
        raise SurefootError("no experiments found. A log is a table or JSON Lines, with a row for each experiment")
    return sheet


def _text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise SurefootError(f"cannot be read ({error.strerror})") from error
    check_size(len(data), MAX_BYTES, "bytes")
    return printable(unicodedata.normalize("NFC", data.decode("utf-8-sig", errors="replace")))
