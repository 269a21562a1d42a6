"""Reading a long history once for each change that matters, and not once for each job."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from surefoot.core.event import Event
from surefoot.core.history import History

F = TypeVar("F", bound=Callable[..., Any])


def until_next(*kinds: type[Event]) -> Callable[[F], F]:
    """Keep what a function reads from a history until the next event of those kinds, which alone may change it.

    A job's frozen copy of history shares its events, and so the reading. Callers must not change what they are given.
    """

    def decorate(read: F) -> F:
        latest: dict[tuple[object, ...], tuple[object, object, object]] = {}

        @wraps(read)
        def kept(history: History, *arguments: object) -> object:
            # The events are held on to, so that no other can come to have their ids.
            events = [history.last(kind) for kind in kinds]
            stamp = [(len(history.all(kind)), id(event)) for kind, event in zip(kinds, events, strict=True)]
            known = latest.get(arguments)
            if known is None or known[0] != stamp:
                latest[arguments] = known = stamp, events, read(history, *arguments)
            return known[2]

        return cast(F, kept)

    return decorate
