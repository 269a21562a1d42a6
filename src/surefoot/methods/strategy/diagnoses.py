"""Why the latest trials failed, from their curves and scores taken together. No model is needed."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import median

from surefoot.briefs.trials import summary_of
from surefoot.core.history import History
from surefoot.core.trial import Trial
from surefoot.methods.strategy.categories import category_of_setting
from surefoot.methods.strategy.events import Step
from surefoot.methods.strategy.yields import Tried, Yield
from surefoot.metrics.curves import CurveSummary
from surefoot.metrics.quantities import quantity
from surefoot.source.vocabulary import Phrases, words

_READ = 10  # of the latest misses
_PATTERN = 3  # trials that make a pattern
_FEWER = 0.87  # of the parent's epochs; a time limit gives or takes a tenth by itself
_FAR_FEWER = 0.6
_DRY = 6
_CAPACITY = ("architecture", "embedding")
_BLEW_UP = Phrases(r"nans?, diverg\w+, explod\w+, blew up")
_FILLER = re.compile(r"\d+|e|a|an|the|to|from|of|for|in|on|by|with|and|try|use|set|again|more|further|edit|py")


def diagnose(history: History, misses: Sequence[Tried], yields: Sequence[Yield], noise: float | None) -> list[Step]:
    """`misses` are the ideas since the last keep. The most specific diagnosis comes first."""
    misses = misses[-_READ:]
    endings = [ending for miss in misses if not miss.trial.stopped and (ending := _ending(history, miss))]
    found = (
        _starved(endings),
        _unstable(misses, endings),
        _overfitting(endings),
        _repeated(misses),
        _below_noise(misses, noise),
        _exhausted(misses, yields),
    )
    return [step for step in found if step]


def listed(ids: Iterable[int]) -> str:
    """As in "trials 3, 4 and 7"."""
    *others, last = map(str, ids)
    return f"trials {', '.join(others)} and {last}" if others else f"trial {last}"


@dataclass(frozen=True, slots=True)
class _Ending:
    """A miss and its curve. `pace` is its epochs over its parent's `usual`, if the two had about the same time."""

    miss: Tried
    curve: CurveSummary
    pace: float = 1.0
    usual: float = 0.0


def _ending(history: History, miss: Tried) -> _Ending | None:
    curve = summary_of(history, miss.trial)
    if curve is None:
        return None
    runs = () if miss.trial.parent is None else history.trials[miss.trial.parent].runs
    before = [(r.progress.count, r.seconds) for r in runs if r.progress and r.progress.unit == curve.unit]
    # A new batch size changes what a step is.
    if not before or not curve.count or (curve.unit == "step" and _rebatched(miss)):
        return _Ending(miss, curve)
    counts, seconds = zip(*before, strict=True)
    stopped_early = curve.count < min(counts) and curve.seconds < 0.6 * median(seconds) - 1
    if stopped_early or min(counts) <= curve.count <= max(counts):
        return _Ending(miss, curve)
    return _Ending(miss, curve, curve.count / max(median(counts), 1), median(counts))


def _rebatched(miss: Tried) -> bool:
    return miss.category == "efficiency" or "efficiency" in map(category_of_setting, miss.trial.settings)


def _resized(miss: Tried) -> bool:
    return miss.category in _CAPACITY or any(category_of_setting(name) in _CAPACITY for name in miss.trial.settings)


def _starved(endings: Sequence[_Ending]) -> Step | None:
    trends = [each.curve.trend for each in endings if each.curve.trend not in ("diverged", "unknown")]
    climbing = trends.count("improving")
    slowed = [each for each in endings if each.curve.trend in ("improving", "unknown") and _crowded_out(each)]
    enough = len(slowed) >= _PATTERN or (len(slowed) == 2 and climbing >= 4)
    if not enough or 3 * climbing < max(2 * len(trends), 1) or len(slowed) <= sum(map(_objection, endings)):
        return None
    unit, ids = slowed[-1].curve.unit, _ids(slowed)
    counts = ", ".join(str(each.curve.count) for each in slowed)
    return Step(
        name="starved",
        why=f"Training is cut short: {listed(ids)} cost more to train, finished fewer {unit}s ({counts}, against "
        f"{slowed[-1].usual:g}) and were still improving when time ran out.",
        stop="Making the model wider or deeper.",
        do=f"Make epochs cheaper, so that more {unit}s fit in the time: a smaller model, larger batches, lower "
        "precision or faster data loading.",
        cites=ids,
        categories=("efficiency", "architecture"),
        leans=("smaller model", "larger batches") if unit == "epoch" else ("smaller model",),
    )


def _crowded_out(ending: _Ending) -> bool:
    """A change that is not known to add capacity must cost more epochs before a busy machine is ruled out."""
    if _resized(ending.miss):
        return ending.pace <= _FEWER
    return ending.pace <= _FAR_FEWER and ending.miss.category == "other"


def _objection(ending: _Ending) -> int:
    """How much a trial says that time is not what larger models lack."""
    if _resized(ending.miss):  # cheaper epochs failed too, or the size made no difference to them
        return 2 if ending.pace >= 1 / _FEWER else int(ending.pace > _FEWER)
    # A new learning rate costs no time, so the machine itself has slowed.
    return 2 * (ending.pace <= _FEWER and ending.miss.category == "optimizer" and not _rebatched(ending.miss))


def _unstable(misses: Sequence[Tried], endings: Sequence[_Ending]) -> Step | None:
    by_curve = _ids(each for each in endings if each.curve.trend == "diverged")
    ids = tuple(miss.id for miss in misses if miss.id in by_curve or _blew_up(miss.trial))
    if len(ids) < 2 or 4 * len(ids) < len(misses):
        return None
    return Step(
        name="unstable",
        why=f"Training is unstable: {listed(ids)} diverged.",
        stop="Raising the learning rate or the size of updates.",
        do="Stabilize training: a lower learning rate, a longer warm-up, gradient clipping or normalization.",
        cites=ids,
        categories=("optimizer",),
        leans=("lower learning rate",),
    )


def _blew_up(trial: Trial) -> bool:
    """Another tool's log says so only in its description."""
    told = not trial.files and not trial.scores and _BLEW_UP(trial.idea.description)
    return told or any(run.status == "diverged" for run in trial.runs)


def _overfitting(endings: Sequence[_Ending]) -> Step | None:
    ids = _ids(each for each in endings if _overfits(each.curve))
    if len(ids) < _PATTERN or 5 * len(ids) < 3 * len(endings):
        return None
    return Step(
        name="overfitting",
        why=f"The model overfits: in {listed(ids)}, validation stalled or worsened while training went on.",
        stop="Adding capacity or epochs.",
        do="Regularize: more weight decay, dropout or augmentation, a smaller model, or stopping earlier.",
        cites=ids,
        categories=("regularization",),
        leans=("more regularization", "smaller model"),
    )


def _overfits(curve: CurveSummary) -> bool:
    worsens = curve.trend == "declining" and quantity(curve.curve.name).held_out
    return worsens or (curve.widening_gap and curve.trend != "improving")


def _repeated(misses: Sequence[Tried]) -> Step | None:
    # Only an idea that is still being repeated is worth a warning.
    groups = ([other for other in misses if _same_idea(miss, other)] for miss in misses[-2:])
    group = max(groups, key=len, default=[])
    if len(group) < _PATTERN or any(miss.near for miss in group):
        return None
    ids = tuple(miss.id for miss in group)
    return Step(
        name="repeated",
        why=f"One idea keeps coming back: {listed(ids)} are much alike, and none scored better than the code before.",
        stop="Trying variants of that idea.",
        do="Change something that the repeated idea leaves alone.",
        cites=ids,
    )


def _same_idea(one: Tried, other: Tried) -> bool:
    if one.trial.settings or other.trial.settings:
        return one.trial.settings.keys() == other.trial.settings.keys()
    ours, theirs = gist(one.trial), gist(other.trial)
    if one.category == "other":  # its numbers may be all that tells it from another
        return bool(ours) and one.trial.idea.description == other.trial.idea.description
    return bool(ours) and len(ours & theirs) >= 0.7 * len(ours | theirs)


def gist(trial: Trial) -> set[str]:
    said = set(words(trial.idea.description).split()) - set(words(" ".join(trial.files)).split())
    return {word for word in said if not _FILLER.fullmatch(word)}


def _below_noise(misses: Sequence[Tried], noise: float | None) -> Step | None:
    changes = {miss.id: miss.change for miss in misses if miss.change is not None}
    ids = tuple(trial for trial, change in changes.items() if noise and abs(change) <= 2 * math.sqrt(2) * noise)
    if len(ids) < 5 or len(ids) < 0.8 * len(changes):
        return None
    return Step(
        name="below noise",
        why=f"The changes are too small to measure: {listed(ids)} moved the score by no more than noise does "
        f"({noise:.2g} a run).",
        stop="Small adjustments, one at a time.",
        do="Make larger changes: double or halve a setting, combine the near misses, or change the method.",
        cites=ids,
        leans=("larger changes",),
    )


def _exhausted(misses: Sequence[Tried], yields: Sequence[Yield]) -> Step | None:
    for group in sorted(yields, key=lambda group: -len(group.dry)):
        lately = sum(miss.category == group.category for miss in misses)
        promising = sum(each.near for each in group.dry[-_DRY:]) > 1
        if (
            group.category != "other"
            and not promising
            and len(group.dry) >= _DRY
            and lately >= max(_PATTERN, len(misses) / 2)
        ):
            ids = tuple(each.id for each in group.dry[-_READ:])
            return Step(
                name="exhausted",
                why=f"The last {len(group.dry)} trials in the category {group.category} gained nothing "
                f"({listed(ids)}).",
                stop=f"Changes in {group.category} for now, except to follow up a near miss.",
                do=f"Rest {group.category} and work on another category. It may pay again once other things change.",
                cites=ids,
            )
    return None


def _ids(endings: Iterable[_Ending]) -> tuple[int, ...]:
    return tuple(each.miss.id for each in endings)
