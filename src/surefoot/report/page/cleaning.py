"""Text made fit for a page that may be mailed: no keys, and no control characters."""

import os
from collections.abc import Callable
from functools import lru_cache

from surefoot.core.text import printable
from surefoot.runs.secrets import Redactor

Clean = Callable[[str], str]


def cleaner() -> Clean:
    """`redact` for very many texts. Clean before cutting or escaping, as either would hide a key from it."""
    redactor = Redactor(os.environ)

    @lru_cache(maxsize=4096)
    def clean(text: str) -> str:
        return (redactor.feed(printable(text).encode()) + redactor.finish()).decode(errors="replace")

    return clean
