"""Descriptions as unit vectors: all-MiniLM-L6-v2 through ONNX, or their words where that cannot be had."""

import hashlib
import re
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from surefoot.core.errors import SurefootError
from surefoot.core.text import one_line
from surefoot.store.cache import Cache

Vectors = NDArray[np.float32]

_REPOSITORY, _REVISION = "Xenova/all-MiniLM-L6-v2", "751bff37182d3f1213fa05d7196b954e230abad9"
_TOKENIZER = "tokenizer.json"
_MODELS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_BUCKETS = 512
_STEM = 5
_COMMON = frozenset(
    re.findall(
        r"\w+",
        "a an and as at by for from in instead into it of on so than that the to while with x try use set change add "
        "increase decrease raise lower reduce switch replace",
    )
)


class Embedder(Protocol):
    name: str

    def embed(self, texts: Sequence[str]) -> Vectors: ...


class Lexical:
    """Hashed word stems. Numbers and verbs such as "raise" are left out: they do not say what was changed."""

    name = "lexical"

    def embed(self, texts: Sequence[str]) -> Vectors:
        vectors = np.zeros((len(texts), _BUCKETS), np.float32)
        for vector, text in zip(vectors, texts, strict=True):
            for stem in {word[:_STEM] for word in re.findall(r"[^\W\d_]+", text.casefold()) if word not in _COMMON}:
                code = zlib.crc32(stem.encode())
                vector[code % _BUCKETS] += 1 if code >> 31 else -1
        return _unit(vectors)


class MiniLM:
    name = "all-MiniLM-L6-v2"

    def __init__(self, tokenizer: Path, model: Path) -> None:
        import onnxruntime  # type: ignore[import-untyped]
        from tokenizers import Tokenizer

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # the other cores belong to the runs
        weights = model.read_bytes()
        self._session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
        self._tokenizer = Tokenizer.from_file(tokenizer).compile()
        self._cache = Cache(f"vectors-{hashlib.sha256(weights).hexdigest()[:16]}")
        self._vector("a model that cannot run fails here")

    def embed(self, texts: Sequence[str]) -> Vectors:
        known = self._cache.get(texts)
        # One at a time: a quantised model scales by the batch, so a text's vector would depend on its neighbours.
        new = {text: self._vector(text).tobytes() for text in texts if text not in known}
        self._cache.put(new)
        known |= new
        return np.stack([np.frombuffer(known[text], np.float32) for text in texts])

    def _vector(self, text: str) -> Vectors:
        ids = np.array([self._tokenizer.encode(one_line(text, 1000), padding=None).ids], np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return _unit(self._session.run(None, feed)[0][0].mean(axis=0))


def named_files(choice: str | None, project: Path) -> tuple[Path, Path] | None:
    """The tokenizer and the model in the folder that the user names, if they name one."""
    if choice in (None, Lexical.name):
        return None
    folder = project / Path(choice or "").expanduser()
    model = next((folder / name for name in _MODELS if (folder / name).is_file()), None)
    if model is None or not (folder / _TOKENIZER).is_file():
        raise SurefootError(
            f"The embeddings folder {folder} needs {_TOKENIZER} and {_MODELS[0]}. Copy them from "
            f'https://huggingface.co/{_REPOSITORY}, or set embeddings to "lexical".'
        )
    return folder / _TOKENIZER, model


def load_embedder(choice: str | None, project: Path) -> tuple[Embedder, str | None]:
    """The embedder for the `embeddings` setting, and a warning if words have to stand in for the model."""
    files = named_files(choice, project)
    if choice == Lexical.name:
        return Lexical(), None
    try:
        return MiniLM(*(files or (_fetched(_TOKENIZER), _fetched(_MODELS[0])))), None
    except ImportError:
        cause = "its libraries are not installed. In Surefoot's folder, run `pip install '.[embeddings]'`"
    except Exception as error:  # the hub's client and ONNX Runtime each raise classes of their own
        cause = f"it could not be {'loaded' if files else 'fetched'} ({type(error).__name__}). "
        cause += f"Copy {_TOKENIZER} and {_MODELS[0]} from {_REPOSITORY} to a folder, and name it as `embeddings`"
    return Lexical(), f"Precedents are found by shared words (lexical), not with {MiniLM.name}: {cause}."


def _fetched(name: str) -> Path:
    """With a fixed revision, a file that is in the hub's cache needs no network. HF_HUB_OFFLINE=1 forbids it."""
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(_REPOSITORY, name, revision=_REVISION, token=False))


def _unit(vectors: Vectors) -> Vectors:
    lengths = np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
    return np.asarray(vectors / lengths, np.float32)
