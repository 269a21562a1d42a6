"""Tells which of a folder's files are the training table, the test table and the sample submission."""

import re
from dataclasses import dataclass
from pathlib import Path

from surefoot.core.errors import SurefootError

_TABLE = re.compile(r"[^.].*\.(csv|tsv)(\.gz)?", re.I)
_ARCHIVE = re.compile(r".*\.(zip|7z|tar|tgz|tar\.\w+)", re.I)
_SAMPLE = r"sample.?sub|submission"


@dataclass(frozen=True, slots=True)
class Files:
    train: Path
    test: Path | None
    sample: Path | None

    def with_copies(self) -> list[Path]:
        """These files, and those beside them that may hold the same labels: archives, and other formats."""
        stem = _stem(self.train)
        beside = (path for path in self.train.parent.iterdir() if path.is_file())
        copies = [path for path in beside if _ARCHIVE.fullmatch(path.name) or (_stem(path) == stem and _is_data(path))]
        return list(dict.fromkeys([*filter(None, (self.train, self.test, self.sample)), *sorted(copies)]))


def find_files(data: Path, test: Path | None, sample: Path | None) -> Files:
    """A single file has companions only if they are named."""
    if data.is_file():
        return Files(data, test, sample)
    tables = sorted(path for path in data.iterdir() if path.is_file() and _TABLE.fullmatch(path.name))
    if not tables:
        raise SurefootError(f"{data} holds no .csv or .tsv file. Unpack or export your table there, or name its file.")
    rest = [path for path in tables if path not in (test, sample)]
    samples = [path for path in rest if re.search(_SAMPLE, path.name, re.I)]
    rest = [path for path in rest if path not in samples]
    tests = _named(rest, "test")
    rest = [path for path in rest if path not in tests]
    train = _one(_named(rest, "train") or rest, "train", "Give --data the one with the labels, and --test the other.")
    if not train:
        raise SurefootError(f"No table in {data} looks like training data. Give --data the file with the labels.")
    return Files(
        train,
        test or _one(tests, "test", "Name it with --test FILE."),
        sample or _one(samples, "sample_submission", "Name it with --sample FILE."),
    )


def _named(paths: list[Path], word: str) -> list[Path]:
    return [path for path in paths if re.search(rf"(?<![a-z]){word}", path.name.lower())]


def _one(paths: list[Path], usual: str, fix: str) -> Path | None:
    paths = [path for path in paths if _stem(path) == usual] or paths
    if len(paths) > 1:
        raise SurefootError(f"The {usual} table could be {' or '.join(path.name for path in paths[:8])}. {fix}")
    return next(iter(paths), None)


def _stem(path: Path) -> str:
    return path.name.lower().partition(".")[0]


def _is_data(path: Path) -> bool:
    return re.search(r"\.(csv|tsv|xlsx?|ods|parquet|feather|jsonl?|pkl|arff)\b", path.name, re.I) is not None
