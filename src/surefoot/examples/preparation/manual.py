"""Split the text of Python's reference manual into training bytes, contexts and hidden answers."""

from pydoc_data.topics import topics

import numpy as np
from splits import save, state

CONTEXT = 12
STRIDE = 16  # a context, its answer, and a gap that keeps neighbours from being matched up again
PASSAGE = 2048


def manual() -> np.ndarray:
    # Topics repeat one another, and a repeated paragraph would put answers in the training text.
    paragraphs = (" ".join(paragraph.split()) for name in sorted(topics) for paragraph in topics[name].split("\n\n"))
    return np.frombuffer("\n".join(dict.fromkeys(paragraphs)).encode(), np.uint8)


def occurrences(grams: np.ndarray, text: np.ndarray) -> np.ndarray:
    digits = 256 ** np.arange(grams.shape[1])
    seen, wanted = np.sort(np.lib.stride_tricks.sliding_window_view(text, len(digits)) @ digits), grams @ digits
    return seen.searchsorted(wanted, "right") - seen.searchsorted(wanted)


def bits_per_byte(train: np.ndarray, windows: np.ndarray, order: int) -> float:
    """Under counts of up to `order` bytes of context, each smoothed towards the next shorter."""
    chances = np.full(len(windows), 1 / 256)
    for size in range(order + 1):
        grams = windows[:, CONTEXT - size : CONTEXT + 1]
        chances = (occurrences(grams, train) + 4 * chances) / (occurrences(grams[:, :-1], train) + 4)
    return -np.log2(chances).mean()


rng = np.random.default_rng(0)
text = manual()
passages = rng.permutation(text[: len(text) // PASSAGE * PASSAGE].reshape(-1, PASSAGE))
val, test, train = np.split(passages, [len(passages) // 5, 2 * (len(passages) // 5)])

save("data", train=train.ravel())
for split, part in {"val": val, "test": test}.items():
    windows = rng.permutation(part.reshape(-1, STRIDE))
    save("data", **{f"{split}_contexts": windows[:, :CONTEXT]})
    save("hidden", **{split: windows[:, CONTEXT]})
state(*(bits_per_byte(train.ravel(), test.reshape(-1, STRIDE), order) for order in (0, 3)))
