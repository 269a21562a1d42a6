"""How fast output is read, and how much memory a flood of it takes. The logs are synthetic, in real formats.

python benchmarks/reading.py [--floods]
"""

import json
import random
import resource
import string
import sys
import time
from collections.abc import Callable, Iterator

from surefoot.core.config.task import Task
from surefoot.metrics.output import OutputReader

TASK = Task(run="train", metric="val_loss", direction="min", edit=("train.py",))
CHUNK = 1 << 16
rng = random.Random(0)
r = rng.random
COMMON = "the of and to a in is that it was for on with as he she at by from not but we they test step"
WORDS = COMMON.split() * 150 + ["".join(rng.choices(string.ascii_lowercase, k=rng.randint(3, 9))) for _ in range(5000)]


def prose(words: int, numbers: float = 0.03) -> str:
    """Made-up words, with some punctuation, and that share of numbers."""
    chosen = (str(rng.randrange(2000)) if r() < numbers else word for word in rng.choices(WORDS, k=words))
    return " ".join(word + rng.choice(",,..?:") if r() < 0.1 else word for word in chosen)


def digest(bits: int) -> str:
    return f"{rng.getrandbits(bits):0{bits // 4}x}"


def path(n: int) -> str:
    return f"data/{rng.choice(WORDS)}/{rng.choice(WORDS)}_{n}.png"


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
    # No two of these lines are alike, even without their numbers.
    "sampled text": lambda n: f"{prose(14)}\n",
    "sampled arithmetic": lambda n: f"Step {n % 5}: {prose(10, 0.2)} = {n % 97}\n",
    "sampled code": lambda n: "    {} = {}({}, {}={})\n".format(*rng.choices(WORDS, k=4), n % 9),
    "steps with a sample": lambda n: f"step {n} | loss {r():.4f} | sample: {prose(14)}\n",
    "JSON with a sample": lambda n: json.dumps({"step": n, "text": prose(30), "reward": r()}) + "\n",
    "bars with a path": lambda n: f"{bar(n)[:-1]}, file={path(n)}]",
    "hashes": lambda n: f"{digest(160)}  {path(n)}\n",
    "steps with a hash": lambda n: f"step={n} batch={digest(64)} loss={r():.4f}\n",
    "a score for each path": lambda n: f"{path(n)}: {r():.4f}\n",
    "token ids": lambda n: f"{rng.choices(range(50_000), k=rng.randrange(400))}\n",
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
