"""The lock that makes one process a study's coordinator. It is free again when that process dies."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from surefoot.core.errors import SurefootError
from surefoot.store.disk.locks import Busy, is_locked, locked_past_readers
from surefoot.store.git import writing_to
from surefoot.store.layout import Layout

ALREADY_RUNNING = "is already running"


class StudyBusy(SurefootError):
    """Another process coordinates the study."""


@contextmanager
def coordinating(layout: Layout) -> Iterator[None]:
    with ExitStack() as held:
        try:
            with writing_to(layout.lock):
                held.enter_context(locked_past_readers(layout.lock, 0.5))
        except Busy as busy:
            raise StudyBusy(
                f"Study {layout.name} {ALREADY_RUNNING}. Watch it with `surefoot status`, or end it with "
                f"`surefoot stop`.{busy.elsewhere}"
            ) from None
        yield


def is_coordinated(layout: Layout) -> bool:
    return is_locked(layout.lock)
