"""What a file's name, or the code that mentions it, says about it: source, data, a run's output, or litter."""

import re
from posixpath import basename, dirname, splitext


def _suffixes(names: str) -> frozenset[str]:
    return frozenset(f".{name}" for name in names.split())


_SETTINGS = _suffixes("toml yaml yml cfg ini sql")
_SOURCE = _SETTINGS | _suffixes(
    "py pyi pyx ipynb sh bash r jl lua c h cc cpp cxx hpp cu cuh rs go java scala js ts m f90 mk cmake"
)
_WEIGHTS = _suffixes("pt pth ckpt safetensors onnx gguf keras h5 pkl pickle joblib bin model msgpack")
_TABLES = _suffixes(
    "csv tsv jsonl parquet arrow feather npy npz hdf5 mat nc tfrecord tfrecords rec lmdb mdb db sqlite xlsx txt json"
    " dat data arff gz bz2 xz zst zip tar tgz 7z"
)
_MEDIA = _suffixes("png jpg jpeg gif svg pdf tif tiff webp bmp wav flac mp3 mp4")
_BUILT = _suffixes("o a so dylib out log prof lock html")

_DATA_WORDS = re.compile(r"data(sets?)?|corpus|corpora|inputs?|weights|pretrained|embeddings?|assets|raw|fixtures")
_TRUTH_WORDS = re.compile(r"labels?|targets?|answers?|truth|gold|expected|reference|holdout")
_SPLIT_WORDS = re.compile(r"train|val|valid|validation|tests?|eval|dev")
_OUTPUT_WORDS = re.compile(
    r"out(puts?)?|results?|logs?|metrics?|scores?|loss(es)?|history|preds?|predictions?|submissions?|reports?|plots?"
    r"|fig(ure)?s?|runs?|multirun|checkpoints?|ckpts?|best|last|latest|final|saved|artifacts?|wandb|mlruns|tensorboard"
    r"|tfevents|build|dist|tmp|temp|cache"
)
_LITTER = re.compile(
    r"(^|/)(__pycache__|__MACOSX|[^/]*\.egg-info|\.(git|surefoot|DS_Store|ipynb_checkpoints|(mypy|pytest|ruff)_cache))"
    r"(/|$)|(\.py[co]|\.sw[op]|\.orig|\.rej|\.bak|~)$"
)
_WRITES = re.compile(r"""(save|dump|write|export|\.to_)\w*\(|["'][wax]b?\+?["']|\s-o\s""")
_NAMING = re.compile(r"""\s*(\w+)\s*[:=](?!.*\b(?!(?:Path|join|str|get|getenv)\()\w+\()|.*add_argument\(["']--(\w+)""")


def _suffix(path: str) -> str:
    return splitext(path)[1].lower()


def _says(words: re.Pattern[str], path: str) -> bool:
    return any(words.fullmatch(word) for word in re.findall("[a-z]+", path.lower()))


def is_litter(path: str) -> bool:
    return _LITTER.search(path) is not None


def is_source(path: str) -> bool:
    return _suffix(path) in _SOURCE or basename(path).lower() in ("makefile", "cmakelists.txt")


def is_settings(path: str) -> bool:
    """Source that holds values and not code. SQL is as often a dump as a query."""
    return _suffix(path) in _SETTINGS


def is_data_format(path: str) -> bool:
    return any(_suffix(path) in kind for kind in (_WEIGHTS, _TABLES, _MEDIA))


def named_as_data(path: str) -> bool:
    return _says(_DATA_WORDS, splitext(path)[0])


def named_as_output(path: str) -> bool:
    return _says(_OUTPUT_WORDS, splitext(path)[0])


def named_as_truth(path: str) -> bool:
    return _says(_TRUTH_WORDS, path)


def named_as_split(path: str) -> bool:
    return _says(_SPLIT_WORDS, path)


def is_artifact(path: str) -> bool:
    """In a format that programs write and nobody edits."""
    return any(_suffix(path) in kind for kind in (_WEIGHTS, _MEDIA, _BUILT))


def is_saved_settings(path: str) -> bool:
    """Frameworks save their settings beside a run's logs."""
    return _suffix(path) in (".yaml", ".yml") and _says(_OUTPUT_WORDS, dirname(path))


def is_output(path: str) -> bool:
    """A guess that runs write it: a plot, a log, results, a model, a lock file. No score rests on it."""
    if is_litter(path) or basename(path) == "_version.py":  # packaging tools write this one
        return True
    if named_as_truth(path):
        return False
    if is_source(path):
        return is_saved_settings(path)
    if _suffix(path) in _BUILT:
        return True
    if _says(_DATA_WORDS, dirname(path)):
        return False
    if named_as_output(path) and (is_data_format(path) or _suffix(path) == ".md" or named_as_output(dirname(path))):
        return True
    return is_artifact(path) and not _says(_SPLIT_WORDS, path) and not re.search("data|pretrained", path.lower())


def saves(source: str, name: str) -> bool:
    """Whether a line of the source writes to a file of this name, directly or through one variable."""
    if name not in source:
        return False
    lines = source.splitlines()
    aliases = [match[1] or match[2] for line in lines if name in line and (match := _NAMING.match(line))]
    mention = re.compile("|".join(rf"(?<!\w){re.escape(word)}(?!\w)" for word in (name, *aliases)))
    return any(mention.search(line) and _WRITES.search(line) for line in lines)


def is_program(data: bytes) -> bool:
    """Compiled for Linux or macOS."""
    return data.startswith((b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe"))
