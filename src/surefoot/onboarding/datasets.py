"""Finds an example's public data files on this machine, or downloads them."""

import hashlib
import os
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from surefoot.core.errors import SurefootError

DEBIAN_DATA = Path("/usr/share/datasets")
_PATIENCE = 30  # seconds of silence from the server


@dataclass(frozen=True, slots=True)
class DataFile:
    """`name` is the file's public name. Only a download has to match `sha256`: a user's own copy is their choice.

    `package` is the folder of a Python package that ships the file, and `install` is a command that brings it.
    """

    name: str
    url: str
    sha256: str
    credit: str
    package: str | None = None
    install: str | None = None


def obtain(file: DataFile, given: Path | None, downloads: Path, say: Callable[[str], None]) -> Path:
    """The user's own path, else a copy in SUREFOOT_DATA, from Debian or in a package, else a download."""
    if given:
        if found := given if given.is_file() else _within(given, file.name):
            return found
        raise SurefootError(f"There is no {file.name} in {given}. Give --data the file, or a folder that holds it.")
    folders = [Path(folder).expanduser() for folder in os.environ.get("SUREFOOT_DATA", "").split(os.pathsep) if folder]
    packages = [Path(place, file.package) for place in sys.path] if file.package else []
    for folder in [*folders, DEBIAN_DATA, *packages]:
        if found := _within(folder, file.name):
            say(f"Using {found}")  # MNIST's files have the same names as Fashion-MNIST's
            return found
    say(f"Downloading {file.name} ({file.credit}) from {file.url}")
    return _download(file, downloads / file.name)


def _within(folder: Path, name: str) -> Path | None:
    candidates = [*folder.glob(name), *sorted(folder.glob(f"*/{name}"))]
    return next((path for path in candidates if path.is_file()), None)


def _download(file: DataFile, target: Path) -> Path:
    try:
        with urlopen(file.url, timeout=_PATIENCE) as response, target.open("wb") as saved:
            shutil.copyfileobj(response, saved)
    except (OSError, HTTPException) as error:
        raise _missing(file, str(getattr(error, "reason", error))) from error
    with target.open("rb") as downloaded:
        if hashlib.file_digest(downloaded, "sha256").hexdigest() != file.sha256:
            raise _missing(file, "what arrived is not the published file")
    return target


def _missing(file: DataFile, cause: str) -> SurefootError:
    return SurefootError(
        f"Could not download {file.name}: {cause}.\nGet it from {file.url}\n"
        "Then pass `--data PATH`, or set SUREFOOT_DATA to the folder that holds it."
        + (f" Or run `{file.install}`." if file.install else "")
    )
