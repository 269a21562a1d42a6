"""A model's conversation, kept on disk so that a later process can resume it."""

import hashlib
import json
from pathlib import Path

from platformdirs import user_state_path

from surefoot.core.errors import SurefootError

# What the user said, and what the model answered.
Exchange = tuple[str, str]

KEPT_CHARS = 100_000


def load(conversation: str | None) -> list[Exchange]:
    if not conversation:
        return []
    try:
        return [(asked, answered) for asked, answered in json.loads(_path(conversation).read_bytes())]
    except (OSError, ValueError) as error:
        raise SurefootError(f"The conversation cannot be resumed: {error}. Start a new one.") from error


def save(exchanges: list[Exchange]) -> str:
    """The oldest exchanges go first. A saved one never changes, so a job that runs twice starts from the same place."""
    while len(exchanges) > 1 and sum(len(part) for exchange in exchanges for part in exchange) > KEPT_CHARS:
        exchanges = exchanges[1:]
    data = json.dumps(exchanges).encode()
    conversation = hashlib.sha256(data).hexdigest()[:32]
    _path(conversation).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    _path(conversation).write_bytes(data)
    return conversation


def _path(conversation: str) -> Path:
    return user_state_path("surefoot") / "conversations" / f"{Path(conversation).name}.json"
