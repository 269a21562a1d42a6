"""Making many objects that are here to stay, without the cycle collector going over them again and again."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def lasting_objects() -> Iterator[None]:
    """Collection would be a third of the time that a long study takes to open.

    Not for work that is repeated: each use puts off the collection of all that is alive, so garbage would pile up.
    """
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():  # or this would undo the program's own freeze
            gc.freeze()
            gc.unfreeze()  # all are now in the oldest generation, and none was looked at
        if collecting:
            gc.enable()
