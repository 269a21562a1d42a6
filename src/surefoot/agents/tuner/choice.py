"""Chooses the settings to tune, from what the files hold and what the user asks for."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from difflib import get_close_matches

from surefoot.agents.tuner.axis import Axis, axis_for
from surefoot.core.config import Config
from surefoot.core.errors import SurefootError
from surefoot.source.number import line_of
from surefoot.source.protection import protected_lines
from surefoot.source.reading import read
from surefoot.source.settings import Setting, find_settings


def all_settings(files: Mapping[str, str], config: Config) -> list[Setting]:
    """Every setting, with `left_alone` as it stands once surefoot.toml has had its say."""
    guarded = {path: _guarded(path, text, config.task.protect) for path, text in files.items()}
    return [
        replace(
            setting,
            left_alone=_reason(setting, line_of(files[setting.path], setting.number), guarded[setting.path], config),
        )
        for setting in find_settings(files)
    ]


def tunable(files: Mapping[str, str], config: Config) -> list[Axis]:
    """What the tuner changes, each with its `name`, `setting` and `range`."""
    bounds = config.tuner.bounds
    return [
        axis_for(setting, next((bounds[pattern] for pattern in bounds if _matches(setting, [pattern])), None))
        for setting in all_settings(files, config)
        if not setting.left_alone
    ]


def _reason(setting: Setting, line: str, guarded: set[int], config: Config) -> str | None:
    tuner = config.tuner
    if any(re.search(pattern, line) for pattern in config.task.protect) or setting.line in guarded:
        return "is on a line that matches `protect`"
    if _matches(setting, tuner.exclude):
        return "is in `exclude`"
    if setting.left_alone == "is a seed":
        return setting.left_alone
    if _given_in(config.task.run, setting):
        return "is overridden by the `run` command"
    # A wildcard picks among the settings, and only an exact name overrules a reason to leave one alone.
    if _matches(setting, (name for name in (*tuner.settings, *tuner.bounds) if "*" not in name)):
        return None
    if tuner.settings and not _matches(setting, tuner.settings):
        return setting.left_alone or "is not in `settings`"
    return setting.left_alone


def _guarded(path: str, text: str, patterns: tuple[str, ...]) -> set[int]:
    """The lines of each protected statement, which may span several."""
    statements = protected_lines(path, text, patterns) if patterns else []
    return {s.line + extra for s in statements for extra in range(max(1, len(s.commented)))}


def _given_in(command: str, setting: Setting) -> bool:
    """As `--lr 0.1`, or as `optim.lr=0.1` or `LR=0.1`."""
    number = setting.number
    flag = re.escape(number.name.partition("[")[0].lstrip("-")).replace(r"\-", "[-_]")
    return bool(re.search(rf"(?<!\S)(?:--?{flag}(?![^\s=])|\+*{flag}=)", command)) and (
        number.form != "constant" or f"{number.key}=" in command
    )


def _matches(setting: Setting, patterns: Iterable[str]) -> bool:
    """`lr` also means `--lr`, `Config.lr` and `LR`, and `betas` each of its parts."""
    names = (setting.name, setting.name.partition("[")[0], setting.number.name, setting.number.key)
    return any(
        re.fullmatch(re.escape(pattern).replace(r"\*", ".*"), name, re.IGNORECASE)
        for pattern in patterns
        for name in names
    )


def check_choice(files: Mapping[str, str], config: Config) -> None:
    """Raise unless every name in `[tuner]` exists and there is something to tune."""
    if not config.task.baseline:
        raise SurefootError("With no baseline, the task needs an agent that writes code. Name one under [agent].")
    settings, tuner = all_settings(files, config), config.tuner
    for key, patterns in (("settings", tuner.settings), ("exclude", tuner.exclude), ("bounds", tuner.bounds)):
        for pattern in patterns:
            if not any(_matches(setting, [pattern]) for setting in settings):
                raise SurefootError(f"`{key}` in [tuner] names {pattern!r}, {_no_such(pattern, settings)}")
    if all(setting.left_alone for setting in settings):
        skipped = "".join(f" {setting.name} {setting.left_alone}." for setting in settings[:5])
        skipped += "".join(f" {path} does not parse." for path, text in files.items() if read(path, text).broken)
        raise SurefootError(
            f"The tuner found nothing to tune in {', '.join(config.task.edit)}.{skipped} It changes numbers such as "
            "`LR = 0.01` in Python, YAML, TOML and JSON files. Add such a file to `edit`, name a setting in "
            "`settings` under [tuner], or choose an agent that writes code with `use` under [agent]."
        )


def _no_such(pattern: str, settings: list[Setting]) -> str:
    names = {setting.name.lower(): setting.name for setting in settings}
    close = [names[name] for name in get_close_matches(pattern.lower(), names, n=1)]
    tuned = ", ".join([setting.name for setting in settings][:20]) or "none"
    hint = f"Did you mean {close[0]!r}?" if close else f"The numbers found there are: {tuned}."
    return f"which is not a number in the editable files. {hint}"
