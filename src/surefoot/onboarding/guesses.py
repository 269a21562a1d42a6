"""What a project's files say about its task. Each guess is None, or empty, where it would not be safe."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from surefoot.agents.tuner.choice import matches
from surefoot.core.config.task import Task
from surefoot.logs.words import is_speed_or_size, usual_direction
from surefoot.metrics.quantities import plain
from surefoot.onboarding.findings import project_sources
from surefoot.source.notebooks import as_scripts
from surefoot.source.number import Number, Place
from surefoot.source.reach import reach
from surefoot.source.reading import read, uses_of
from surefoot.source.settings import find_settings
from surefoot.source.vocabulary import Phrases
from surefoot.store.paths import matcher
from surefoot.store.project.inputs import default_inputs

_SPLIT = r"(?i:train|training|val|valid|validation|eval|dev|test)"
_LABEL = re.compile(
    rf"""(?<![\w/])((?:{_SPLIT} )?[A-Za-z][\w/]*)["']?\s*(?:[:=]\s*(?:[{{%]|["']\s*[,+])|(?<=["']):\s*\w|=[:}}]"""
    r"""|(?:is|was) \{)|(?<=print\(["'])([A-Za-z][\w/ ]*?) ?["'], ?\w"""
)
# As in `val loss {loss:.4f}`. With no colon, only a metric's name tells a label from prose.
_BARE_LABEL = re.compile(rf"(?<![\w/])({_SPLIT}[ _/][A-Za-z]\w*) +(?:\{{|%[\d.]*[fges])")
_PRINTS = re.compile(r"\b(?:print\w*|info|echo|write)\b")
_LOGGERS = re.compile(
    r"(?m)^\s*(?:from|import) .*(?:tensorboard|lightning|transformers|ultralytics|wandb|mlflow|stable_baselines)"
    r"|\byolo "
)
_RETURN = re.compile(r"(?:(?:ep\w*|total|mean|avg|average) )*(?:reward|return)")
_VALIDATION = re.compile(r"(?:val|valid|validation|eval|dev)[_/ ]", re.IGNORECASE)
_LOSS = Phrases(r"loss, nll, bp[bc], perplexity, ppl")
_DECODING = Phrases(r"temperature, top ?[kp], new tokens, beams")
# Not a bare "sample": the temperature of a Gumbel sample, or of a mix of data sets, is a setting of training.
_GENERATES = Phrases(r"generate, generation, (?:print|show) samples?, sample (?:text|top ?[kp])")


def autoresearch_budget(project: Path) -> float | None:
    """The seconds of training that prepare.py allows, if this is the layout of karpathy/autoresearch."""
    if not is_autoresearch(project):
        return None
    numbers = read("prepare.py", _text(project / "prepare.py")).numbers
    return next((number.value for number in numbers if number.name == "TIME_BUDGET"), None)


def is_autoresearch(project: Path) -> bool:
    return (project / "prepare.py").is_file() and "val_bpb" in _text(project / "train.py")


def own_python(project: Path) -> str | None:
    """That of the environment in the project's folder, as a path from there."""
    pythons = (f"{name}/bin/python" for name in (".venv", "venv", "env"))
    return next((python for python in pythons if (project / python).exists()), None)


def printed_names(files: Mapping[str, str]) -> list[str]:
    """The names that the code seems to print a value under."""
    lines = (line for text in as_scripts(files).values() for line in text.splitlines() if _PRINTS.search(line))
    names: list[str] = []
    for line in (re.sub(r"\\[nrt]", " ", line) for line in lines):
        names += [*map("".join, _LABEL.findall(line)), *filter(_is_quality, _BARE_LABEL.findall(line))]
    return list(dict.fromkeys(names))


def guess_metric(project: Path, names: Iterable[str]) -> str | None:
    """The one validation metric, or else the episodes' return. Never a training loss or a test score."""
    names = list(names)
    if is_autoresearch(project) and "val_bpb" in names:
        return "val_bpb"
    validation = [name for name in names if _VALIDATION.match(name) and _is_quality(name)]
    likely = validation or [name for name in names if _RETURN.fullmatch(plain(name))]
    return likely[-1] if len(set(map(plain, likely))) == 1 else None


def library_names_metric(project: Path, run: str, edit: list[str], printed: Iterable[str]) -> bool:
    """Whether the run logs through a library, and the code prints no validation metric for the user to choose."""
    task = Task(run=run, metric="-", direction="min", edit=tuple(edit))
    texts = [run, *reach(as_scripts(project_sources(project)), task).files.values()]
    return not any(map(_VALIDATION.match, printed)) and any(map(_LOGGERS.search, texts))


def guess_inputs(project: Path, task: Task) -> list[str]:
    """The usual inputs, less what the task hides, edits or writes."""
    taken = matcher("", [*task.hide, *task.cache, *filter(None, (each.metric_file for each in task.each_case))])
    likely = default_inputs(project, [command for each in task.each_case for command in (each.run, each.score or "")])
    return [path for path in likely if not taken(path) and path not in task.edit]


def sampling_settings(task: Task, files: Mapping[str, str]) -> list[str]:
    """Those that the tuner would change, but that only shape sampled text, which no loss depends on."""
    scripts = as_scripts(files)

    def generates(place: Place) -> bool:
        return _GENERATES(*place.scope, *place.calls)

    def only_samples(number: Number) -> bool:
        uses = uses_of(scripts, number.key)
        return _GENERATES(number.key) or generates(number.place) or (bool(uses) and all(map(generates, uses)))

    tuned = [each for each in find_settings(files) if not each.left_alone] if _LOSS(task.metric) else []
    sampling = [each for each in tuned if _DECODING(each.number.key) and only_samples(each.number)]
    # In `exclude`, `temperature` also means a `TEMPERATURE` that training uses.
    others = [each for each in tuned if each not in sampling]
    return [each.name for each in sampling if not any(matches(other, [each.name]) for other in others)]


def _is_quality(name: str) -> bool:
    """Unlike `val size` or `eval time`, which also have a better direction."""
    return bool(usual_direction(name)) and not is_speed_or_size(name)


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""
