"""An agent's words, made fit to keep: bounded, free of keys and, where asked for, typed."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, Generic, TypeVar

from pydantic import TypeAdapter, ValidationError

from surefoot.core.text import one_line, printable
from surefoot.core.trial import Idea
from surefoot.runs.secrets import redact

T = TypeVar("T")
Schema = dict[str, Any]

KEPT_CHARS = 20_000
LONGEST_REPLY = 400_000
ANSWERING = "You advise a machine-learning study. Answer in the shape that is asked for, and change nothing."
_WRAPPER = "response"
_OBJECTS_TRIED = 50


class Unusable(Exception):
    """A reply that cannot be used. The message tells its author what to correct."""


def shown(text: str) -> str:
    """The end of `text`, where an agent concludes."""
    return printable(redact(text)[-KEPT_CHARS:]).strip()


def described(text: str) -> Idea:
    lines = [line for line in text.splitlines() if line.strip("` \t")]
    return Idea(one_line(lines[-1]) if lines else "(no description)")


class Shape(Generic[T]):
    """A type as the JSON Schema that services accept: an object at the top, with every field required."""

    def __init__(self, kind: type[T]) -> None:
        self._adapter = TypeAdapter(kind)
        schema = self._adapter.json_schema()
        self._wrapped = "properties" not in schema
        if self._wrapped:
            shared = {"$defs": schema.pop("$defs")} if "$defs" in schema else {}
            schema = {"type": "object", "properties": {_WRAPPER: schema}, **shared}
        parts = list(_parts(schema))
        self.strict = all(map(_enforceable, parts))
        for part in parts:
            _close(part)
        self.schema = schema

    @property
    def instructions(self) -> str:
        return f"Reply with one JSON object, and nothing else, that fits this JSON Schema:\n{json.dumps(self.schema)}"

    def parse(self, text: str) -> T:
        """Prose or a code fence around the object does no harm. Raises `Unusable`."""
        if len(text) > LONGEST_REPLY:
            raise Unusable(f"The reply is longer than {LONGEST_REPLY:,} characters.")
        problem = "The reply holds no complete JSON object." if text.strip() else "The reply is empty."
        for found in _objects(text):
            try:
                value = found.get(_WRAPPER) if self._wrapped else found
                return self._adapter.validate_json(json.dumps(value))
            except ValidationError as error:
                problems = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:5])
                problem = one_line(f"The reply does not fit the schema. {'; '.join(problems)}", 600)
        raise Unusable(problem)


def _parts(schema: Schema) -> Iterator[Schema]:
    yield schema
    inner = [*schema.get("properties", {}).values(), *schema.get("$defs", {}).values(), schema.get("items")]
    inner += [*schema.get("anyOf", ()), *schema.get("oneOf", ()), *schema.get("prefixItems", ())]
    for part in [*inner, schema.get("additionalProperties")]:
        if isinstance(part, dict):
            yield from _parts(part)


def _enforceable(part: Schema) -> bool:
    """Services refuse to enforce free keys, tuples and tagged unions."""
    return not {"prefixItems", "oneOf"} & part.keys() and ("properties" in part or part.get("type") != "object")


def _close(part: Schema) -> None:
    if "enum" in part and all(isinstance(choice, str) for choice in part["enum"]):
        part["type"] = "string"  # OpenAI wants a type on every part
    part.pop("default", None)
    part.pop("title", None)
    if "$ref" in part:
        part.pop("description", None)  # OpenAI allows nothing beside a reference
    if "properties" in part:
        part.update(required=list(part["properties"]), additionalProperties=False)


def _objects(text: str) -> Iterator[Schema]:
    # Small models put real line breaks inside strings, and nothing else can be meant by them.
    decoder, done = json.JSONDecoder(strict=False), 0
    for opening in islice(re.finditer(r'\{\s*["}]', text), _OBJECTS_TRIED):
        if opening.start() >= done:
            try:
                found, done = decoder.raw_decode(text, opening.start())
            except json.JSONDecodeError as error:
                done = error.pos  # an object inside a broken one is a fragment, not the reply
            except (ValueError, RecursionError):
                return
            else:
                yield found
