"""Finding the earlier attempts that are most like an idea."""

from collections.abc import Sequence
from pathlib import Path
from threading import Lock

import numpy as np

from surefoot.core.config.rehearse import RehearseSettings
from surefoot.memory.embeddings import Embedder, Vectors, load_embedder
from surefoot.memory.precedents import Precedent


class Retriever:
    """Safe for several threads. The model loads at the first use, and each text is embedded once."""

    def __init__(self, settings: RehearseSettings, project: Path) -> None:
        self._settings, self._project = settings, project
        self._lock = Lock()
        self._loaded: tuple[Embedder, str | None] | None = None
        self._rows: dict[str, int] = {}
        self._vectors: Vectors = np.zeros((0, 0), np.float32)

    def load(self) -> tuple[Embedder, str | None]:
        """The embedder, and a warning if it is not the one asked for."""
        with self._lock:
            self._loaded = self._loaded or load_embedder(self._settings.embeddings, self._project)
            return self._loaded

    def similar(self, description: str, earlier: Sequence[Precedent]) -> list[Precedent]:
        """The nearest first and, among equals, the latest."""
        if not earlier:
            return []
        vectors, (own, *rows) = self._index([description, *(precedent.description for precedent in earlier)])
        # Not `@`, whose BLAS would start a thread on every core.
        cosines = np.einsum("ij,j->i", vectors, vectors[own])[rows]
        near = np.flatnonzero(cosines >= self._settings.similarity - 1e-6)[::-1]
        nearest = near[np.argsort(-cosines[near], kind="stable")[: self._settings.precedents]]
        return [earlier[place] for place in nearest]

    def _index(self, texts: Sequence[str]) -> tuple[Vectors, list[int]]:
        embedder = self.load()[0]
        with self._lock:
            if new := list(dict.fromkeys(text for text in texts if text not in self._rows)):
                vectors, used = embedder.embed(new), len(self._rows)
                if used + len(new) > len(self._vectors):
                    self._vectors = np.resize(self._vectors, (2 * used + len(new), vectors.shape[1]))
                self._vectors[used : used + len(new)] = vectors
                self._rows.update((text, row) for row, text in enumerate(new, used))
            return self._vectors[: len(self._rows)], [self._rows[text] for text in texts]
