"""An arm: a way to run a stream, described by words joined with `+`, as in `vanilla+codex+stateful`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from surefoot.agents.choose import PROGRAMS
from surefoot.core.errors import SurefootError
from surefoot.registry import provided
from surefoot.study.configuration import merged, preset_names
from surefoot.work.toml_files import Table, read_table

_AGENTS = ("tuner", *PROGRAMS)
_SHARED = ("task", "budget", "conversation")
# What describes the task's own agent would be wrong for another.
_NO_AGENT: Table = dict.fromkeys(("use", "command", "model", "base_url", "key_env", "price")) | {"args": []}
_LONGEST_NAME = 48


@dataclass(frozen=True, slots=True)
class Arm:
    """`overrides` go over each task's surefoot.toml. A `matched` arm passes its own cards from task to task."""

    name: str
    overrides: Table = field(default_factory=dict)
    conversation: Literal["stateful", "reset"] | None = None
    matched: bool = False


def read_arms(descriptions: Sequence[str]) -> list[Arm]:
    """An arm may be given twice, to see what chance alone does."""
    arms: list[Arm] = []
    for arm in map(read_arm, descriptions):
        taken = any(other.name.lower() == arm.name.lower() for other in arms)
        arms.append(replace(arm, name=f"{arm.name}-{len(arms) + 1}") if taken else arm)
    return arms


def read_arm(description: str) -> Arm:
    words = [description] if Path(description).is_file() else [word.strip() for word in description.split("+")]
    arm = Arm("-".join(map(_name, words))[-_LONGEST_NAME:].strip("-") or "arm")
    for word in words:
        arm = _with(arm, word)
    return arm


def _with(arm: Arm, word: str) -> Arm:
    match word.lower():
        case "stateful" | "reset" if arm.conversation:
            raise SurefootError("An arm is `stateful` or `reset`. To compare them, give each as an arm of its own.")
        case "stateful":
            return replace(arm, conversation="stateful")
        case "reset":
            return replace(arm, conversation="reset")
        case "matched":
            return replace(arm, matched=True)
    return replace(arm, overrides=merged(arm.overrides, _overrides(word)))


def _overrides(word: str) -> Table:
    plain = word.lower()
    if plain == "default":
        return {}
    if plain in preset_names():
        return {"preset": plain}
    if plain.startswith("cards="):
        return {"cards": {"read": _card_sources(Path(), [word[len("cards=") :]])}}
    if plain.endswith(".toml"):
        return _file(Path(word).expanduser())
    if plain in _AGENTS or ":" in word:
        return {"agent": _NO_AGENT | {"use": word if ":" in word else plain}}
    raise SurefootError(
        f"{word!r} does not describe an arm. Join any of these with `+`: default, a preset "
        f"({', '.join(preset_names())}), an agent ({', '.join(_AGENTS)}, provider:model), stateful, reset, matched, "
        "cards=FOLDER, or a .toml file of overrides."
    )


def _file(path: Path) -> Table:
    table = read_table(path)
    cards, agent, search = (_section(table, key) for key in ("cards", "agent", "search"))
    fixed = [f"[{key}]" for key in _SHARED if key in table]
    fixed += ["`search.seed`"] * ("seed" in search) + ["`cards.write`"] * ("write" in cards)
    if fixed:
        raise SurefootError(f"{path} sets {fixed[0]}, which the stream decides for every arm. Remove it.")
    if isinstance(read := cards.get("read"), str | list):
        cards["read"] = _card_sources(path.parent, [read] if isinstance(read, str) else read)
    return table | {"agent": _NO_AGENT | agent} if agent.keys() & {"use", "command"} else table


def _section(table: Table, key: str) -> Table:
    """Anything but a table is left for the check of the whole config to explain."""
    return table[key] if isinstance(table.get(key), dict) else {}


def _card_sources(base: Path, written: Sequence[object]) -> list[str]:
    sources = [(base / Path(str(each)).expanduser()).resolve() for each in written]
    read_cards = provided("cards", "files", "read_cards")  # without that method, the config's check refuses [cards]
    if sources and read_cards and not read_cards(sources):
        raise SurefootError(f"There are no cards in {sources[0]}. `surefoot stream --arm matched` writes some.")
    return list(map(str, sources))


def _name(word: str) -> str:
    if word.lower().startswith("cards="):
        word = f"cards-{Path(word[len('cards=') :]).name}"
    elif word.lower().endswith(".toml"):
        word = Path(word).stem
    return re.sub(r"\W+", "-", word, flags=re.ASCII).strip("-")
