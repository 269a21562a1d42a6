"""Surefoot runs the edit, run, keep-or-discard loop on a training script, and keeps only what holds up."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from surefoot.core.errors import SurefootError
    from surefoot.core.trial import Idea, Verdict
    from surefoot.study.outside import Assignment
    from surefoot.study.study import Study
    from surefoot.study.summary import Status

__all__ = ["Assignment", "Idea", "Status", "Study", "SurefootError", "Verdict"]

# Each name loads when it is first used, so that the command line starts quickly.
_HOMES = {
    "Assignment": "study.outside",
    "Idea": "core.trial",
    "Status": "study.summary",
    "Study": "study.study",
    "SurefootError": "core.errors",
    "Verdict": "core.trial",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'surefoot' has no attribute {name!r}")
    return getattr(import_module(f"surefoot.{_HOMES[name]}"), name)
