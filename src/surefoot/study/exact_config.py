"""A config that holds a key or a password: the journal has it redacted, and the private store as it was written."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from pydantic import TypeAdapter

from surefoot.core.study_event import Configured
from surefoot.runs.secrets import declare_values, redact
from surefoot.store.git import Git
from surefoot.store.layout import Layout
from surefoot.store.objects import PLAIN, Blob, first_commit
from surefoot.store.scrubbing import MASK, masked_parts

_FILE = "config.json"


def for_journal(layout: Layout, configured: Configured) -> Configured:
    """Ready to be recorded. The store is no new place for a key: its snapshot has surefoot.toml."""
    if all(redact(text) == text for text in _strings(vars(configured))):
        return configured
    files = [(_FILE, Blob(PLAIN, TypeAdapter(Configured).dump_json(configured)))]
    return replace(configured, exact=first_commit(Git.sealed(layout.git), files, "Config"))


def as_written(layout: Layout, recorded: Configured) -> Configured:
    """What the journal hides of it is a secret in this process too, whether or not a variable still holds it."""
    if recorded.exact is None:
        return recorded
    exact = _stored(layout.git, recorded.exact)
    for text, masked in zip(_strings(vars(exact)), _strings(vars(recorded)), strict=False):
        declare_values((MASK in masked and text != masked and masked_parts(text, masked)) or ())
    return exact


@lru_cache(maxsize=64)
def _stored(git: Path, commit: str) -> Configured:
    return TypeAdapter(Configured).validate_json(Git.sealed(git).run("cat-file", "blob", f"{commit}:{_FILE}"))


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for each in value.items() if isinstance(value, dict) else value:
            yield from _strings(each)
