"""What the name of a printed quantity says about it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from surefoot.core.run import Direction

Split = Literal["train", "validation", "test"]
Unit = Literal["epoch", "step"]

SPLIT_KEY = "split|phase|mode|stage|set|subset|dataset|partition"

_WORD = re.compile(r"[^\W_]+")
_SPLITS: dict[Split, re.Pattern[str]] = {
    "train": re.compile("train|training|trn|tr|learn"),
    "validation": re.compile("val|valid|validation|validating|eval|evaluation|dev"),
    "test": re.compile("test|testing"),
}
# The words that show which way is better, wherever a name is met: patterns for whole words, between spaces.
LOSSES = r"[^\W_]*loss(?:es)? nll xent ce bce crossentropy bp[bcd] ppl perplexity r?mse"
ERRORS = "m?err error [nr]{0,2}m[as]p?e rmsle [wc]er fid regret brier crps"
QUALITIES = (
    r"acc\d* accuracy auc[^\W_]* auroc auprc f1 precision prec recall m?ap\d* m?iou dice bleu\d* rouge[^\W_]* r2"
    r" ndcg mrr psnr ssim reward return top_?\d+ mcc sharpe"
)
SPEEDS = "throughput speedup fps qps"


def _one_of(words: str) -> re.Pattern[str]:
    return re.compile("|".join(words.split()))


# Reinforcement learning runs its words together, as in `EpRewMean`.
_GAINS = (
    r"[^\W_]*(?:reward|return|eprew|epret)(?:s|mean|avg|max|min)? rews? rets? success(?:es)? wins? winrate fitness"
    r" profit pnl payoff elbo (?:log)?likelihood loglik"
)
# Beside an epoch, `cost` and `l2` are losses. In a log's columns they are more often a bill and a setting.
_LOSS, _FALLS, _RISES = map(_one_of, (f"{LOSSES} cost", f"{ERRORS} l1 l2", f"{QUALITIES} {_GAINS}"))
_NEGATED = re.compile(r"\bneg(?:ative)? (?:log|elbo|rew|ret)")
_PACE = _one_of(f"{SPEEDS} speed mfu score")
_RATE = re.compile(r"(per[\W_]?|/)s(ec(ond)?)?$", re.IGNORECASE)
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


def stated_split(fields: Iterable[tuple[str, object]]) -> str:
    """The `val` of a record with a field such as `split` or `phase`. Empty unless it names just one."""
    stated = (value for key, value in fields if isinstance(value, str) and re.fullmatch(SPLIT_KEY, key.lower()))
    words = set(filter(split_named, stated))
    return words.pop() if len(words) == 1 else ""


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


def higher_is_better(name: str) -> bool:
    """A value is a cost, unless it is named as a rate (`tok/s`) or a measure of quality (`val_acc`)."""
    better = quantity(name).better
    return better == "max" if better else bool(_RATE.search(name)) or _has(_PACE, plain(name).split())


def _better(words: list[str]) -> Direction | None:
    if _has(_LOSS, words) or _has(_FALLS, words):
        return "max" if "neg" in words else "min"
    if not _has(_RISES, words):
        return None
    return "min" if _NEGATED.search(" ".join(words)) else "max"


def _has(pattern: re.Pattern[str], words: list[str]) -> bool:
    return any(map(pattern.fullmatch, words))
