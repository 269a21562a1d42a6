"""Split the text of Python's reference manual into training bytes, contexts and hidden answers."""

from pathlib import Path
from pydoc_data.topics import topics

import numpy as np

CONTEXT = 12
STRIDE = 16  # a context, its answer, and a gap that keeps neighbours from being matched up again
PASSAGE = 2048


def manual() -> np.ndarray:
    # Topics repeat one another, and a repeated paragraph would put answers in the training text.
    paragraphs = (" ".join(paragraph.split()) for name in sorted(topics) for paragraph in topics[name].split("\n\n"))
    return np.frombuffer("\n".join(dict.fromkeys(paragraphs)).encode(), np.uint8)


rng = np.random.default_rng(0)
text = manual()
passages = rng.permutation(text[: len(text) // PASSAGE * PASSAGE].reshape(-1, PASSAGE))
val, test, train = np.split(passages, [len(passages) // 5, 2 * (len(passages) // 5)])

Path("data").mkdir()
Path("hidden").mkdir()
np.save("data/train.npy", train.ravel())
for split, part in {"val": val, "test": test}.items():
    windows = rng.permutation(part.reshape(-1, STRIDE))
    np.save(f"data/{split}_contexts.npy", windows[:, :CONTEXT])
    np.save(f"hidden/{split}.npy", windows[:, CONTEXT])
