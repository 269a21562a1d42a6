"""Writes surefoot.toml for people to read, and changes one without losing their comments."""

import re
from collections.abc import Sequence

import tomlkit
from tomlkit.items import Item

from surefoot.work.toml_files import Table

HEADER = "# Written by `surefoot init`. Edit it freely."
_ORDER = ("run", "metric", "direction", "metric_file", "pick", "edit", "timeout")
_NOTES = {
    "direction": "min or max",
    "edit": "globs; everything else is protected",
    "timeout": "a run is ended after this long",
    "baseline": "there is no code yet, so the agent drafts it",
    "predictions": "in each run's SUREFOOT_OUT",
    "metric_file": "the run writes the metric there",
    "build": "runs first; a failed build spends no run",
    "score": "the only source of the metric",
    "holdout": "reported after the search, which it never steers",
    "trivial": "a constant's holdout score; `compare` also needs `reference`, a good one",
    "hide": "only `score` and `holdout` can read these",
    "inputs": "data and environments that git does not hold; linked, never copied",
    "use": "tuner needs no key; or claude, codex, opencode, provider:model",
    "hours": "a deadline, final runs included; also runs, compute and usd",
    "runs": "every run counts, repeats too; also hours, compute and usd",
    "slowdown": "past this many times the baseline's run time, a run may be ended and is never kept",
    "exclude": "these only shape sampled text, so they cannot move a loss",
    "training_seconds": "a trial over a limit cannot be a keep",
}
_PROTECT = "# A trial is rejected if it changes, moves or adds a line that matches one of these."
_NOTE_COLUMN = 28
_OPENING = "# ---- What `surefoot init` found in the code. It writes these comments afresh each time. ----"
_CLOSING = "# ---- End of what it found. ----"
_FINDINGS = re.compile(rf"(?m)(?:^\n)?^{re.escape(_OPENING)}\n(?:#.*\n)*?{re.escape(_CLOSING)}$\n?")


def fresh_text(table: Table) -> str:
    lines = [HEADER, *([f"preset = {_item('preset', table['preset']).as_string()}"] if "preset" in table else [])]
    for section in ("task", "limits", "gate", "tuner", "agent", "budget"):
        keys = table.get(section, {})
        lines += ["", f"[{section}]"] if keys else []
        for key in sorted(keys, key=lambda key: _ORDER.index(key) if key in _ORDER else len(_ORDER)):
            line = f"{key} = {_item(key, keys[key]).as_string()}"
            lines += [_PROTECT] if key == "protect" else []
            lines.append(f"{line:<{_NOTE_COLUMN}}  # {_NOTES[key]}" if key in _NOTES else line)
    return "\n".join(lines) + "\n"


def amended_text(text: str, old: Table, new: Table) -> str:
    document = tomlkit.parse(text)
    for name, keys in new.items():
        if keys != old.get(name):
            section, before = document.setdefault(name, tomlkit.table()), old.get(name, {})
            for key in before.keys() - keys.keys():
                del section[key]
            section.update({key: _item(key, value) for key, value in keys.items() if value != before.get(key)})
    return document.as_string()


def without_findings(text: str) -> str:
    return _FINDINGS.sub("", text)


def with_findings(text: str, lines: Sequence[str]) -> str:
    """They go last, as comments."""
    comments = [_OPENING, *(f"# {line}".rstrip() for line in (*lines, "")), _CLOSING]
    return text.removesuffix("\n") + "\n\n" + "\n".join(comments) + "\n" if lines else text


def _item(key: str, value: object) -> Item:
    if isinstance(value, dict):
        inline = tomlkit.inline_table()
        inline.update(value)
        return inline
    if key == "goal" and isinstance(value, str):
        return tomlkit.string(value, multiline=True)
    if key == "protect" and isinstance(value, list):
        patterns = tomlkit.array()
        patterns.extend(tomlkit.string(text, literal="'" not in text and text.isprintable()) for text in value)
        return patterns.multiline(True)
    item: Item = tomlkit.item(value)
    return item
