"""Tells the numbers that a tuner should leave alone from a model's settings."""

import re
from collections.abc import Mapping

from surefoot.source.number import Call, Number, Place, Reading
from surefoot.source.reading import calls_of, read, uses_of
from surefoot.source.vocabulary import Phrases, category, evaluation, is_seed, learning_rate, splitting

_LONGEST_TUPLE = 4
_EVALUATION = "sets the evaluation"
_TIME, _TRAINING = "is a time budget", "sets the length of training"
OFF_LIMITS = (_EVALUATION, _TIME, _TRAINING)  # only the user can have these tuned
_BY_NAME = {
    _TIME: Phrases(
        r"budget\w*, time ?out, deadline, sec(?:ond)?s?, min(?:ute)?s, hours?, duration, ms, "
        r"(?:max|train\w*|run|wall|total) ?time, time (?:limit|s|cap)"
    ),
    _EVALUATION: Phrases(r"horizon, (?:pred|prediction|forecast) (?:len\w*|steps), tolerance, target (?:loss|acc\w*)"),
    "only affects logging or saving": Phrases(
        r"^log(?:ging)? (?:steps?|freq\w*|period), print\w*, verbos\w+, report\w*, save\w*, checkpoint\w*, ckpt, "
        r"every, interval, display, plot\w*, dpi, figsize, wandb, tensorboard, progress, debug, version, log level"
    ),
    "describes the machine": Phrases(
        r"\w*flops, workers?, threads, jobs, gpus?, cpus?, devices, device(?: id)?$, nodes$, port, world size, "
        r"(?:local|global|ddp) rank, [gm]i?b, precision, prefetch\w*, bandwidth, retries, cuda"
    ),
    "describes the data": Phrases(
        r"vocab\w*, n?classes, labels, (?:in|input|out|output|n|num) (?:channels?|chans|features?|dim|size), "
        r"(?:n|num) (?:samples|rows|train(?! epochs| steps)|examples|points|inputs|outputs|columns|cols|targets), "
        r"(?:image|img) size, "
        r"^channels$, sampl(?:e|ing) rate, (?:pad|bos|eos|unk)\w*, "
        r"^(?:mean|std)$, (?:data|dataset) (?:size|std), shards?"
    ),
    "is not a setting": Phrases(
        r"ax[ie]s, ^dims?$, index, idx, id, ^pi$, eps, epsilon, tol, [ar]tol, inf, tiny, ^best, "
        r"start (?:epoch|step|iter), per (?:day|hour|week|year|byte), offset, digits, decimals"
    ),
}
# More of it buys a better score with more compute, and a schedule's length must stay equal to it.
_HOW_LONG = Phrases(
    r"^(?:(?:n|num|min|max|total|train\w*|lr|decay) )*"
    r"n?(?:epochs?|steps|iters?|iterations|updates|timesteps|episodes)$, "
    r"(?:max|total|train\w*) (?:steps?|iters?|epochs?), ^(?:total|train\w*) tokens$, ^t max$"
)
_BUILDS_MODEL = Phrases(r"\w*classifier, \w*regressor, sv[cr], regression, config, hparams, hyper\w*, params")
_WHOLE_BATCH = Phrases(r"(?:total|global|effective) batch")
_PART_BATCH = Phrases(r"(?:device|micro) batch")
_ACCUMULATION = Phrases(r"accum\w*")
_LENGTH = Phrases(r"batch\w*, steps, iters?")
_REPORTS = Phrases(r"print, log(?:ger|ging)?, tqdm, plt, wandb")
_EXPORTS = Phrases(r"^export, onnx, ^save")
_TRAINS = Phrases(r"train, fit, hyper\w*, hparams, config")


def is_declared(number: Number) -> bool:
    """Whether it stands where a project lists its settings, as opposed to in the middle of its code."""
    return number.form in ("constant", "field", "option", "config") or (
        number.form == "entry" and not number.place.scope
    )


def why_untunable(number: Number, files: Mapping[str, str]) -> str | None:
    """The end of a sentence that starts with the number's name, or None for a setting."""
    reason = _by_name(number) or _by_structure(number, files) or _by_use(number, files)
    return reason or (_TRAINING if _HOW_LONG(number.key) else None)


def _by_name(number: Number) -> str | None:
    key, tables = number.key, number.place.scope if number.form == "config" else ()
    if is_seed(key):
        return "is a seed"
    if evaluation(key, *tables) or splitting(key, *tables):
        return _EVALUATION
    if learning_rate(key):
        return None
    reason = next((reason for reason, phrases in _BY_NAME.items() if phrases(key)), None)
    exports = _EXPORTS(number.place.call) and not _TRAINS(number.place.call)
    if reason is None and (_REPORTS(*tables) or exports):
        return "only affects logging or saving"
    # `DIM = 64` is a setting, where `dim=1` in a call is not.
    if key in ("mean", "std") and number.form == "keyword":
        return None
    return None if key.lower() == "dim" and is_declared(number) else reason


def _by_structure(number: Number, files: Mapping[str, str]) -> str | None:
    reading = read(number.place.path, files[number.place.path])
    if number.siblings > _LONGEST_TUPLE or number.name.count("[") > 1:
        return "is part of a table"
    if _is_counter(number, reading):
        return "changes as the script runs"
    if number.key in ("lr0", "momentum") and _has_auto_optimizer(number, files):
        return "is ignored by Ultralytics unless `optimizer` is named"
    if number.form in ("field", "default") and _overridden(number, files):
        return "is a default that every caller overrides"
    if _PART_BATCH(number.key) and _WHOLE_BATCH(*(other.key for other in reading.numbers)):
        return "only divides the total batch to fit memory"
    if _ACCUMULATION(number.key) and any(map(_counts_steps, reading.numbers)):
        return _TRAINING
    if number.form != "config" and _evaluates(number.place, number):
        return _EVALUATION
    if not (is_declared(number) or _well_known(number)):
        return "is not a well-known setting"
    if number.value < 0 and number.integer and (category(number.key) or number.value == -1):
        return "is a switch"
    if number.value == 0 and number.integer and not category(number.key):
        return "is a switch"
    return None


def _counts_steps(number: Number) -> bool:
    """Training for a fixed number of steps sees more data with each batch that a step accumulates."""
    return number.value > 0 and _HOW_LONG(number.key) and not re.search("epoch|token", number.key.lower())


def _has_auto_optimizer(number: Number, files: Mapping[str, str]) -> bool:
    text = files[number.place.path]
    named = re.search(r"""optimizer["']?\s*[=:,](?!\s*["']auto)""", text)
    return "ultralytics" in text and not named and not any("" in call.keywords for call in calls_of(files, "train"))


def _is_counter(number: Number, reading: Reading) -> bool:
    """A setting may be reassigned too, as by `lr *= 0.9`, but it has a well-known name and does not start at zero."""
    if number.form == "field" and not number.value:  # a placeholder, as for `args.batch_size = envs * steps`
        return ((), f".{number.key}") in reading.changing
    reassigned = number.form in ("constant", "local") and (number.place.scope, number.key) in reading.changing
    return reassigned and not (number.value and category(number.key))


def _well_known(number: Number) -> bool:
    if number.place.in_loop and number.form == "local":
        return False
    if category(number.key):
        return bool(number.value) or number.form != "local"
    owners = number.place.targets if number.form == "entry" else (number.place.call,)
    return number.form in ("keyword", "entry") and _BUILDS_MODEL(*owners)


def _evaluates(place: Place, number: Number) -> bool:
    """A model may well be built inside `evaluate()`, so there only a batch size or an unknown name is left alone."""
    if category(number.key) and not _LENGTH(number.key):
        return False
    loaders = place.targets if "load" in place.call.lower() else ()
    built = _BUILDS_MODEL(place.call)
    return not built and (evaluation(place.call, *place.scope, *loaders) or splitting(place.call, *place.scope))


def _overridden(number: Number, files: Mapping[str, str]) -> bool:
    owner = next((name for name in reversed(number.place.scope) if name != "__init__"), "")
    calls = calls_of(files, owner)
    return bool(calls) and all(_passes(call, number, files) for call in calls)


def _passes(call: Call, number: Number, files: Mapping[str, str]) -> bool:
    """`Config(**given)` passes whatever some `dict(...)` names."""
    if "" in call.keywords and any(number.key in each.keywords for each in calls_of(files, "dict")):
        return True
    return number.key in call.keywords or (number.position is not None and number.position < len(call.arguments))


def _by_use(number: Number, files: Mapping[str, str]) -> str | None:
    if number.form not in ("constant", "field", "option"):
        return None
    uses = uses_of(files, number.key)
    if not uses:
        alone = number.form == "constant" and read(number.place.path, files[number.place.path]).script
        return "is never used" if alone and not calls_of(files, "globals") else None
    if any(use.takes_seed for use in uses):
        return "is a seed"
    if any(splitting(use.call) and _evaluates(use, number) for use in uses):
        return _EVALUATION
    # A small script may compute its whole result in `score()`, so only a count is skipped for being used there alone.
    working = [use for use in uses if not _REPORTS(*use.calls[:1])]
    counts = number.integer and any(use.call == "range" or _LENGTH(number.key, use.keyword) for use in working)
    return _EVALUATION if counts and all(_evaluates(use, number) for use in working) else None
