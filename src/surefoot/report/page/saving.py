"""Putting a page in the file that the user named, at no cost to anything else."""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path

from surefoot.core.errors import SurefootError
from surefoot.store.whole import write_whole

# How page.html has begun in every release.
_REPORT = re.compile(
    rb'<!doctype html>\s*<html lang="en">\s*<head>\s*(<meta [^>]*>\s*)+<title>[^<]* \xc2\xb7 Surefoot</title>'
)
_HEAD = 65_536


def save_html(html: str, path: Path) -> None:
    """A file is written whole or not at all."""
    check_destination(path)
    try:
        if is_standard_output(path):
            sys.stdout.buffer.write(html.encode())
            sys.stdout.buffer.flush()
        elif _is_stream(path):
            path.write_bytes(html.encode())
        else:
            write_whole(path, html.encode())
    except OSError as error:
        raise _cannot_write(path, error.strerror) from None


def check_destination(path: Path) -> None:
    """Only an earlier report, or an empty file, is replaced."""
    try:
        if is_standard_output(path) or _is_stream(path):
            return
        with path.open("r+b") as file:
            head = file.read(_HEAD)
    except FileNotFoundError as error:
        if Path(os.path.realpath(path)).parent.is_dir():
            return
        raise _cannot_write(path, error.strerror) from None
    except OSError as error:
        raise _cannot_write(path, error.strerror) from None
    if head and not _REPORT.match(head):
        raise SurefootError(f"{path} exists and is not a Surefoot report, so it stays. Give --out another name.")


def is_standard_output(path: Path) -> bool:
    with suppress(OSError):
        return os.path.samestat(path.stat(), os.fstat(sys.stdout.fileno()))
    return False


def _is_stream(path: Path) -> bool:
    return path.is_char_device() or path.is_fifo()


def _cannot_write(path: Path, cause: str | None) -> SurefootError:
    return SurefootError(f"Cannot write {path}: {cause}. Nothing was replaced. Give --out a file that can be written.")
