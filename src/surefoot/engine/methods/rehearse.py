"""Propose, predict, execute."""

from surefoot.engine.context import Context
from surefoot.engine.method import Method


def methods(context: Context) -> list[Method]:
    return []
