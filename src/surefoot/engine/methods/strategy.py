"""Curves in briefs, and the outer loop."""

from surefoot.engine.context import Context
from surefoot.engine.method import Method


def methods(context: Context) -> list[Method]:
    return []
