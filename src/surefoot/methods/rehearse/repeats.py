"""Telling an idea that only repeats a trial from one of the same family. Doubt says that it is new."""

import re
from collections.abc import Sequence
from functools import lru_cache

from surefoot.core.history import History
from surefoot.core.trial import Idea, Trial

_TOKEN = re.compile(r"(?P<number>(?<![\w.])(?:\d+\.?\d*|\.\d+)(?:e-?\d+)?)|->|[^\W_]+|(?<!\w)-(?=[\d.])|[+*/%<>^]")
_FILLER = frozenset({"a", "an", "the", "try", "from"})


@lru_cache(maxsize=16384)  # on a plateau, thousands of trials share one parent
def gist(description: str) -> str:
    """A description without its case, punctuation or way of writing numbers."""
    tokens = _TOKEN.finditer(description.casefold().replace("→", "->"))
    words = (repr(float(token[0])) if token["number"] else "to" if token[0] == "->" else token[0] for token in tokens)
    return " ".join(word for word in words if word not in _FILLER)


def split_repeats(history: History, parent: int | None, ideas: Sequence[Idea]) -> tuple[list[Idea], list[Idea]]:
    """The new ideas, and those already tried on this parent. A rejected edit never tried its idea."""
    siblings = (trial for trial in history.trials.values() if trial.parent == parent and _was_made(trial))
    tried = {gist(trial.idea.description) for trial in siblings}
    repeats = [idea for idea in ideas if gist(idea.description) in tried]
    return [idea for idea in ideas if idea not in repeats], repeats


def _was_made(trial: Trial) -> bool:
    return not trial.rejection or trial.same_as is not None
