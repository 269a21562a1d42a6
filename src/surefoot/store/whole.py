"""Writing a file whole or not at all."""

import os
import shutil
import uuid
from contextlib import suppress
from pathlib import Path


def write_whole(path: Path, data: bytes) -> None:
    """Even if the disk fills or the machine dies. A file that was there keeps its permissions, and a link stays one."""
    path = Path(os.path.realpath(path))
    draft = path.with_name(f".surefoot-{uuid.uuid4().hex}.new")
    try:
        with draft.open("xb") as file:
            with suppress(OSError):  # there is none yet, or its file system has no permissions
                shutil.copymode(path, draft)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with suppress(OSError):
            draft.unlink()
