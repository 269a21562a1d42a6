"""Finding the earlier attempts that are most like an idea."""

from collections.abc import Sequence
from pathlib import Path
from threading import Lock

import numpy as np

from surefoot.methods.rehearse.embeddings import Embedder, Vectors, load_embedder
from surefoot.methods.rehearse.precedents import Precedent
from surefoot.methods.rehearse.settings import RehearseSettings


class Retriever:
    """Safe for several threads. The model loads at the first use, and each text is embedded once."""

    def __init__(self, settings: RehearseSettings, project: Path) -> None:
        self._settings, self._project = settings, project
        self._lock = Lock()
        self._loaded: tuple[Embedder, str | None] | None = None
        self._rows: dict[str, int] = {}
        self._vectors: Vectors = np.zeros((0, 0), np.float32)
        # Every call of a round asks about the same ideas among the same precedents.
        self._earlier: tuple[Precedent, ...] = ()
        self._places = np.zeros(0, int)
        self._found: dict[str, list[Precedent]] = {}

    def load(self) -> tuple[Embedder, str | None]:
        """The embedder, and a warning if it is not the one asked for."""
        with self._lock:
            self._loaded = self._loaded or load_embedder(self._settings.embeddings, self._project)
            return self._loaded

    def similar(self, description: str, earlier: Sequence[Precedent]) -> list[Precedent]:
        """The nearest first and, among equals, the latest."""
        if not earlier:
            return []
        embedder = self.load()[0]
        with self._lock:
            if tuple(earlier) != self._earlier:
                self._places = np.array(self._index(embedder, [precedent.description for precedent in earlier]))
                self._earlier, self._found = tuple(earlier), {}
            if description not in self._found:
                self._found[description] = self._nearest(*self._index(embedder, [description]))
            return self._found[description]

    def _nearest(self, row: int) -> list[Precedent]:
        # Not `@`, whose BLAS would start a thread on every core.
        cosines = np.einsum("ij,j->i", self._vectors[: len(self._rows)], self._vectors[row])[self._places]
        near = np.flatnonzero(cosines >= self._settings.similarity - 1e-6)[::-1]
        nearest = near[np.argsort(-cosines[near], kind="stable")[: self._settings.precedents]]
        return [self._earlier[place] for place in nearest]

    def _index(self, embedder: Embedder, texts: Sequence[str]) -> list[int]:
        """Each text's row among the vectors."""
        if new := list(dict.fromkeys(text for text in texts if text not in self._rows)):
            vectors, used = embedder.embed(new), len(self._rows)
            if used + len(new) > len(self._vectors):
                self._vectors = np.resize(self._vectors, (2 * used + len(new), vectors.shape[1]))
            self._vectors[used : used + len(new)] = vectors
            self._rows.update((text, row) for row, text in enumerate(new, used))
        return [self._rows[text] for text in texts]
