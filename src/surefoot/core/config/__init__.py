"""The shape of surefoot.toml: one module for each section."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from surefoot.core.config.whole import Config

__all__ = ["Config"]


def __getattr__(name: str) -> object:
    """`Config` is built when it is first used, since it holds the methods' sections and they import this package."""
    if name != "Config":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module("surefoot.core.config.whole").Config
