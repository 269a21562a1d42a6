"""Reads a notebook's code cells as one script, and writes a changed script back."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

_AS_SCRIPT = ".ipynb.py"
_CELL = "\n# %% surefoot: next cell\n"
_HIDDEN = "pass  #\N{NO-BREAK SPACE}"  # before a line that is IPython's and not Python's
_MAGIC = re.compile(r"^([ \t]*)(?=%%?[A-Za-z]|![^=])", re.MULTILINE)
_PYTHON_CELLS = ("%%time", "%%capture", "%%prun")


def as_scripts(files: Mapping[str, str]) -> dict[str, str]:
    """Each notebook `a.ipynb` becomes the script `a.ipynb.py`. Other files, and a broken notebook, stay as they are."""
    scripts = {}
    for path, text in files.items():
        script = _script(text) if path.endswith(".ipynb") else None
        scripts[path if script is None else f"{path}.py"] = text if script is None else script
    return scripts


def real_path(path: str) -> str:
    return path.removesuffix(".py") if path.endswith(_AS_SCRIPT) else path


def where(path: str, text: str, line: int) -> str:
    """`train.py:12`, or `train.ipynb, code cell 3`."""
    if path == real_path(path):
        return f"{path}:{line}"
    return f"{real_path(path)}, code cell {text.splitlines()[:line].count(_CELL.strip()) + 1}"


def as_written(scripts: Mapping[str, str], files: Mapping[str, str]) -> dict[str, str]:
    """The reverse of `as_scripts`, for scripts that were made from `files` and then changed."""
    return {
        real_path(path): text if path in files else _notebook(files[real_path(path)], text)
        for path, text in scripts.items()
    }


def _script(text: str) -> str | None:
    try:
        sources = ["".join(cell["source"]) for cell in _code_cells(json.loads(text.removeprefix("\ufeff")))]
    except (ValueError, KeyError, TypeError, RecursionError):
        return None
    return _CELL.join(_MAGIC.sub(rf"\1{_HIDDEN}", source) for source in sources)


def _notebook(text: str, script: str) -> str:
    notebook = json.loads(text.removeprefix("\ufeff"))
    for cell, source in zip(_code_cells(notebook), script.replace(_HIDDEN, "").split(_CELL), strict=False):
        cell["source"] = source.splitlines(keepends=True)
    return json.dumps(notebook, indent=1)


def _code_cells(notebook: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for cell in notebook["cells"]:
        start = "".join(cell["source"]).lstrip() if cell["cell_type"] == "code" else "%%text"
        if not start.startswith("%%") or start.startswith(_PYTHON_CELLS):
            yield cell
