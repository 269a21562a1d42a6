"""How fast output is read, and how much memory a flood of it takes. The logs are synthetic, in real formats.

python benchmarks/reading.py [--floods]
"""

import json
import random
import resource
import sys
import time
from collections.abc import Callable, Iterator

from surefoot.core.config.task import Task
from surefoot.runs.output import OutputReader

TASK = Task(run="train", metric="val_loss", direction="min", edit=("train.py",))
CHUNK = 1 << 16
r = random.Random(0).random


def bar(n: int) -> str:
    done = n % 500
    drawn = ("█" * (done // 50) + " ▏▎▍▌▋▊▉"[done % 8]).ljust(10)
    return (
        f"\rEpoch {n // 500}: {done // 5:3d}%|{drawn}| {done}/500 [00:{done // 10:02d}<00:{50 - done // 10:02d}, "
        f"{r() * 120:5.2f}it/s, v_num=3, train_loss={r():.3g}, val_loss={1 / (1 + n // 500):.3g}]"
    )


def keras(n: int) -> str:
    return (
        f"\r\x1b[1m{n % 300:3d}/300\x1b[0m \x1b[32m{'━' * (n % 300 // 15)}\x1b[0m\x1b[37m{'━' * (20 - n % 300 // 15)}"
        f"\x1b[0m \x1b[1m{n % 30}s\x1b[0m 52ms/step - accuracy: {r():.4f} - loss: {r():.4f}" + "\b" * 76
    )


FORMATS: dict[str, Callable[[int], str]] = {
    "step lines": lambda n: (
        f"\rstep {n:05d} ({r() * 100:.1f}%) | loss: {r() * 9:.6f} | lrm: {r():.2f} | dt: {r() * 900:.0f}ms"
        f" | tok/sec: {int(r() * 2e6):,} | mfu: {r() * 50:.1f}% | epoch: 1 | remaining: {r() * 300:.0f}s    "
    ),
    "epoch lines": lambda n: f"Epoch {n}/99999 - train loss: {r():.4f}, val_loss: {r():.4f}, val acc: {r():.2%}\n",
    "short lines": lambda n: f"step {n} loss {r():.4f}\n",
    "JSON lines": lambda n: json.dumps({"step": n, "loss": r(), "val_loss": r(), "lr": r() / 1e4}) + "\n",
    "tqdm bars": bar,
    "Keras bars": keras,
}


def ten_megabytes(line: Callable[[int], str]) -> bytes:
    data, n = bytearray(), 0
    while len(data) < 10**7:
        data += line(n).encode()
        n += 1
    return bytes(data)


def read(chunks: Iterator[bytes]) -> tuple[float, float | None]:
    """CPU seconds, and the score."""
    start, reader = time.process_time(), OutputReader(TASK)
    for chunk in chunks:
        reader.feed(chunk)
    reader.feed(b" val_loss: 0.25\n")
    score = reader.finish().score
    return time.process_time() - start, score


def speeds() -> None:
    for name, line in FORMATS.items():
        data = ten_megabytes(line)
        times = [read(data[at : at + CHUNK] for at in range(0, len(data), CHUNK))[0] for _ in range(3)]
        print(f"10 MB of {name}: {sorted(times)[1]:.2f} s of CPU (median of 3)")


def floods() -> None:
    inputs = {
        "300 MB on one line": (b"loss=0.5 " * (CHUNK // 9) for _ in range(300 * 10**6 // CHUNK)),
        "5 million lines": (b"step 1 loss 0.5\n" * 5000 for _ in range(1000)),
        "200,000 names": ("".join(f"m{n}_{k}=1\n" for k in range(1000)).encode() for n in range(200)),
    }
    for name, chunks in inputs.items():
        seconds, score = read(chunks)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        print(f"{name}: {seconds:.1f} s of CPU, score {score}, process peak so far {peak:.0f} MB")


if __name__ == "__main__":
    floods() if "--floods" in sys.argv else speeds()
