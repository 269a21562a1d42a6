"""The methods that a config turns on, in the order that they are consulted."""

from surefoot.core.job import Work
from surefoot.core.method import Method
from surefoot.core.study_history import StudyHistory
from surefoot.registry import METHODS, hooks, provided
from surefoot.schedule.duplicates import Duplicates
from surefoot.schedule.streaks import Excuses
from surefoot.work.context import Context


def make_methods(context: Context) -> list[Method]:
    """A method that says `PER_ISLAND` is made anew for each island, by the one that has `on_each`."""
    # Excuses come before any method can learn from a failure that they excuse.
    methods: list[Method] = [Excuses(), Duplicates(context.fingerprints)]
    on_each = next(iter(hooks("method", "on_each")), None)
    for name in METHODS:
        if make := provided(name, "method", "methods"):
            methods += on_each(context, make) if on_each and provided(name, "method", "PER_ISLAND") else make(context)
    return methods


def seen_by(history: StudyHistory, work: Work) -> StudyHistory:
    """History as whoever does a job is to see it."""
    for narrow in hooks("method", "seen_by"):
        history = narrow(history, work)
    return history
