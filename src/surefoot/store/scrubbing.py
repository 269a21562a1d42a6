"""Taking keys out of a journal entry without changing anything that a study acts on."""

import json
import re
from collections.abc import Callable
from typing import Any

Scrub = Callable[[str], str]

MASK = "[redacted]"
# By field, at any depth. `_TEXT` is only ever read, and `_EXACT` names something in the project or the store.
_TEXT = frozenset(
    {"config", "written", "flags", "credentials", "task", "budget", "strategy"}
    | {"description", "hypothesis", "plan", "fix", "guidance", "repeats", "note", "text", "warning"}
    | {"reason", "cause", "rejection", "message", "traceback", "signature", "error", "survived"}
    | {"line", "score_line", "score_note"}
    | {"wording", "lines", "added", "culprit", "claim", "fails_when", "change", "result", "do", "why", "stop"}
)
_EXACT = frozenset(
    {"commit", "head", "exact", "code", "logic", "metric", "island", "conversation"}
    | {"subfolder", "inputs", "files", "wrote", "settings"}
)
# Any other string is a name, such as a printed value's. There, a password like `postgres` or `resnet50` is only a word.
_WORD = r"(?:[a-z_ /]{1,32}|\w{1,12})"
_STRING = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"')


def scrubbed(body: str, scrub: Scrub) -> str:
    """Only JSON's strings, without their escapes: a password may hold a quote, or be digits that a score has too."""
    texts = "\n".join(json.loads(f"[{','.join(_STRING.findall(body))}]"))
    if scrub(texts) == texts:
        return body
    return json.dumps(_walked(json.loads(body), scrub, is_text=False), ensure_ascii=False, separators=(",", ":"))


def masked_parts(text: str, masked: str, part: str = ".+?") -> tuple[str, ...] | None:
    """What each mask in `masked` stands for in `text`. None unless each fits the pattern `part`."""
    found = re.fullmatch(f"({part})".join(map(re.escape, masked.split(MASK))), text, re.DOTALL)
    return found.groups() if found else None


def _is_text(field: str, value: Any) -> bool:
    """A card's `action` and `scope` are sentences. Those of other records are one word from a fixed few."""
    if field == "reason" and isinstance(value, dict):
        return False  # a verdict's code and figures
    return field in _TEXT or (field in ("action", "scope") and " " in str(value))


def _walked(value: Any, scrub: Scrub, is_text: bool) -> Any:
    if isinstance(value, list):
        return [_walked(each, scrub, is_text) for each in value]
    if isinstance(value, dict):
        return {
            _walked(key, scrub, is_text=False): (
                each if key in _EXACT and not is_text else _walked(each, scrub, is_text or _is_text(key, each))
            )
            for key, each in value.items()
        }
    if not isinstance(value, str) or (masked := scrub(value)) == value:
        return value
    return masked if is_text or masked_parts(value, masked, _WORD) is None else value
