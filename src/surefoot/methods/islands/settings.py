"""`[islands.NAME]`: several lines of search on one task."""

import re
from typing import Annotated, Literal, get_args

from pydantic import BeforeValidator

from surefoot.core.config.agent import Agents
from surefoot.core.config.section import Section, Text
from surefoot.core.trial import MAIN_ISLAND

IslandStrategy = Literal[
    "architecture-first", "hyperparams-first", "optimizer-first", "regularization-first", "efficiency-first", "radical"
]


class Island(Section):
    strategy: IslandStrategy | None = None  # None: the one that the island is named after, if any
    guidance: Text | None = None
    agent: Agents | None = None  # None: the study's


def _named(tables: object) -> object:
    if not isinstance(tables, dict):
        raise ValueError("give each island a table with its name, like [islands.radical]")
    for name in tables:
        if name == MAIN_ISLAND:
            raise ValueError(f"{name!r} stands for what all islands start from; choose another name")
        if not re.fullmatch(r"[\w-]{1,40}", name):
            raise ValueError(f"{name!r} cannot name an island; use up to 40 letters, digits, hyphens and underscores")
    if flat := [name for name, table in tables.items() if not isinstance(table, dict)]:
        raise ValueError(f"`{flat[0]}` belongs in one island's table, like [islands.radical]")
    return {
        name: {"strategy": name} | table if name in get_args(IslandStrategy) else table
        for name, table in tables.items()
    }


Islands = Annotated[dict[str, Island], BeforeValidator(_named)]
