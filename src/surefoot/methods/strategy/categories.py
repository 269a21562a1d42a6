"""Which kind of change a trial makes."""

import re
from collections import Counter
from functools import lru_cache

from surefoot.core.agent import CATEGORIES, Category
from surefoot.core.trial import Trial
from surefoot.source import vocabulary
from surefoot.source.vocabulary import Phrases

# Phrases in prose or code. The first match wins, so an embedding's learning rate is the optimizer's.
_PHRASES: dict[Category, Phrases] = {
    "regularization": Phrases(
        r"""regulari[sz]\w+, \w*dropout, drop (?:path|connect), weight decay, wd, label smooth\w*, mixup,
        cut(?:mix|out), \w*augment\w*, random (?:crop|flip|erasing), stochastic depth, early stop\w*, z loss,
        l[12] penalty"""
    ),
    "optimizer": Phrases(
        r"""optimi[sz]ers?, lrs?, learning rates?, adam\w*, sgd, \w*muon, lion, rms ?prop, momentum, betas?\d?,
        warm ?(?:up|down), cool ?down, schedulers?, cosine (?:decay|schedule|anneal\w*), one ?cycle, grad\w* clip\w*,
        clip grad\w*, nesterov, ema, swa"""
    ),
    "activation": Phrases(r"activations?, \w*(?:re|ge|si|se) ?lu\d?, \w*glu, swish, mish, tanh, soft ?cap\w*"),
    "embedding": Phrases(r"\w*embed\w*, ro ?pe, rotary, positional, alibi, vocab\w*, tokeni[sz]\w+, weight tying"),
    "efficiency": Phrases(
        r"""efficien\w+, batch(?:es)?(?! norm), accum\w*, compil\w+, [bf][fp] ?16, fp ?8, bfloat16, tf32, amp, autocast,
        precision, flash, fused?, kernels?(?! size), throughput, speed\w*, faster, cheaper, cach\w+, workers,
        vectori[sz]\w+, quanti[sz]\w+, checkpointing, alloc\w*, inlin\w+"""
    ),
    "architecture": Phrases(
        r"""arch\w*, layers?, depth, deep(?:er|en), shallow\w*, width, wide[rn]?, narrow\w*, hidden, heads?, attention,
        attn, mlp, ffn, conv\w{0,2}, convolution\w*, channels, filters, blocks?, residual, skip connections?, pool\w*,
        (?:batch|layer|rms|group|qk) ?norm\w*, (?:model|head) (?:dim|size), aspect ratio, capacity, experts, moe, gqa,
        (?:larger|bigger|smaller) (?:model|net\w*), lstm, gru, transformer, res ?net\w*, window\w*, kernel size"""
    ),
    "hyperparams": Phrases(r"hyper ?param\w*, epochs, init(?:iali[sz]\w+)?, temperature, threshold, seq\w* len\w*"),
}
_IDENTIFIER = re.compile(r"\b(?:[A-Za-z]\w*_\w+|[A-Z]{3,})\b")
# What follows the change itself is mostly its reason, its result or what it leaves alone.
_ASIDE = re.compile(
    r"\s[-\u2013\u2014]+\s|[(;]|\b(?:because|so that|since|while|keeping|on top of|to (?:reduce|allow|get))\b"
)
_LONGEST_DIFF = 400  # changed lines


def category_of(trial: Trial) -> Category:
    """The agent's own word, else what its changed settings and its description say."""
    return _category(trial.idea.category, tuple(trial.settings), trial.idea.description)


def category_of_diff(patch: str) -> Category:
    """The category that most of a patch's changed lines belong to."""
    changed = [line[1:300] for line in patch.splitlines() if line[:1] in ("+", "-") and line[:3] not in ("+++", "---")]
    return _commonest([_in_words(line) for line in changed[:_LONGEST_DIFF]]) or "other"


def category_of_setting(name: str) -> Category | None:
    label = vocabulary.category(name.rpartition(":")[2])
    return next((category for category in CATEGORIES if category == label), None)


@lru_cache(maxsize=1024)
def _category(word: str, settings: tuple[str, ...], description: str) -> Category:
    own = next((category for category in CATEGORIES[:-1] if category == word.lower()), None) or _in_words(word)
    said = _in_words(_ASIDE.split(description, maxsplit=1)[0]) or _in_words(description)
    changed = [category_of_setting(name) for name in settings]
    # Of several changed settings, the description tells which was the point.
    return own or (said if said in changed else None) or _commonest(changed) or said or _fallback(settings)


def _fallback(settings: tuple[str, ...]) -> Category:
    return "hyperparams" if settings else "other"


def _in_words(text: str) -> Category | None:
    found = next((category for category, phrases in _PHRASES.items() if phrases(text)), None)
    return found or _commonest([category_of_setting(name) for name in _IDENTIFIER.findall(text)])


def _commonest(categories: list[Category | None]) -> Category | None:
    counts = Counter(category for category in categories if category)
    return max(counts, key=counts.__getitem__, default=None)
