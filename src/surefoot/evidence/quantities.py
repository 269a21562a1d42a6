"""What the name of a printed quantity says about it."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from surefoot.core.run import Direction

Split = Literal["train", "validation", "test"]
Unit = Literal["epoch", "step"]

_WORD = re.compile(r"[^\W_]+")
_SPLITS: dict[Split, re.Pattern[str]] = {
    "train": re.compile("train|training|trn|tr|learn"),
    "validation": re.compile("val|valid|validation|validating|eval|evaluation|dev"),
    "test": re.compile("test|testing"),
}
_LOSS = re.compile(r"\w*loss|nll|xent|ce|bce|crossentropy|bpb|bpc|ppl|perplexity|cost|r?mse")
_FALLS = re.compile(r"m?err|error|mae|s?mape|rmsle|wer|cer|fid|l1|l2|regret")
_RISES = re.compile(
    r"acc\d*|accuracy|auc\w*|auroc|f1|precision|prec|recall|map\d*|m?iou|dice|bleu\d*|rouge\w*|r2|ndcg|mrr|psnr|ssim"
    r"|reward|return|top\d+|mcc"
)
_BOOKKEEPING = re.compile(
    r"\w*time|dt|eta|elapsed|remaining|ms|secs?|seconds?|lrm?|learning|mfu|mem|memory|vram|tok|tokens|throughput"
    r"|speed|scale|weight|norm|num|size|samples|batch|best|patience|momentum|step|steps"
)
_STEP = re.compile(r"(global )?step|iter|iteration|it|update|round")


@dataclass(frozen=True, slots=True)
class Quantity:
    """`stem` is the name without its split, so that `val_loss` and `train/loss` share one.

    `bookkeeping` marks what describes the run and not the model: timings, rates, a best-so-far.
    """

    split: Split | None
    stem: str
    better: Direction | None
    is_loss: bool
    bookkeeping: bool
    counts: Unit | None

    @property
    def held_out(self) -> bool:
        return self.split in ("validation", "test")


def plain(name: str) -> str:
    """One spelling for `val_loss`, `val/loss` and `Val Loss`."""
    return " ".join(_WORD.findall(name.lower()))


def split_named(word: str) -> Split | None:
    return next((split for split, pattern in _SPLITS.items() if pattern.fullmatch(word.lower())), None)


@lru_cache(maxsize=2048)
def quantity(name: str) -> Quantity:
    words = plain(re.sub(r"(?<=\w)(_\d+)?'s\b|(?<=[a-z])_\d+(?=-)", "", name)).split()  # valid_0's l2
    split = next(filter(None, map(split_named, words)), None)
    words = ["acc" if word == "accuracy" else word for word in words if not split_named(word)]
    if len(words) > 1 and words[-1] in ("step", "epoch") and _better(words):  # Lightning's train_loss_step
        words.pop()
    stem = " ".join(word for word in words if word not in ("final", "avg", "average", "mean"))
    counts: Unit | None = "epoch" if stem == "epoch" else "step" if _STEP.fullmatch(stem) else None
    bookkeeping = bool(counts) or _has(_BOOKKEEPING, [w for w in words if w != "batch" or not _better(words)])
    better = None if bookkeeping else _better(words)
    return Quantity(split, stem, better, _has(_LOSS, words) and not bookkeeping, bookkeeping, counts)


def _better(words: list[str]) -> Direction | None:
    if _has(_LOSS, words) or _has(_FALLS, words):
        return "max" if "neg" in words else "min"
    return "max" if _has(_RISES, words) else None


def _has(pattern: re.Pattern[str], words: list[str]) -> bool:
    return any(map(pattern.fullmatch, words))
