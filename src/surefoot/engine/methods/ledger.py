"""The failure ledger's part in a study."""

from surefoot.engine.context import Context
from surefoot.engine.method import Method


def methods(context: Context) -> list[Method]:
    return []
