"""The words that logs use for their columns and their decisions."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from surefoot.core.run import Direction
from surefoot.logs.log import Status
from surefoot.metrics.quantities import ERRORS, LOSSES, QUALITIES, SPEEDS


def _any(words: str) -> re.Pattern[str]:
    """Matches any of these patterns as whole words of a key."""
    return re.compile(rf"(?:^|_)(?:{'|'.join(words.split())})(?=_|$)")


def each(words: str) -> tuple[str, ...]:
    return tuple(words.split())


# Column names for each role, the likeliest first.
STATUS = each("status decision outcome result verdict action kept keep accepted improved state")
DESCRIPTION = each(
    "description desc title idea_title change changes idea hypothesis summary notes note comment message reasoning"
)
COMMIT = each("commit commit_hash commit_sha commit_id git_commit git_sha git_hash sha hash revision rev")
LABEL = each(
    "tag name run_name trial_name tags_mlflow_run_name experiment exp experiment_id exp_id run_id idea_id id run trial"
    " iteration iter"
)
TASK = each("segment task problem benchmark track kernel kernel_type")
PRIMARY = each("metric primary primary_metric metric_value objective fitness score")
METRIC_NAME = each("metric_name")
DIRECTION = each("best_direction metric_direction direction")
KNOWN = frozenset(STATUS + DESCRIPTION + COMMIT + LABEL + TASK + PRIMARY + METRIC_NAME + DIRECTION)

HASH = re.compile("[0-9a-f]{7,64}")
COUNTER = re.compile(
    r"(?:(?:exp|experiment|run|trial|iter|iteration|row|cycle|round)(?:_(?:no|num|number))?|n|no|number|idx|index"
    r"|segment|unnamed_0|(?:.*_)?(?:id|pid|seed|timestamp|date|parent|commit|exit_code)|ts(?:_.*)?|)"
)
# What trackers put before the names of a run's settings, and of its other records that are no results.
SETTINGS = re.compile(r"(?:params?|parameters?|config|cfg|hparams?|hp|args)_(?!(?:[kmb]|millions?|count|total)$)")
RECORDS = re.compile(r"(?:tags|sys|system|system_attrs|monitoring)_")
_PREFIX = f"(?:{SETTINGS.pattern}|{RECORDS.pattern}|user_attrs_)?(?:data_|(?:eval|val|validation|test)_)?"
_SUFFIX = "(?:_(?:name|id|version|type))?"
DATA_SET = re.compile(f"{_PREFIX}(?:data_?sets?|ds|corpus|(?:eval|val|validation|test)_?(?:set|data)){_SUFFIX}")
GROUP = re.compile(
    f"{_PREFIX}(?:task|problem|benchmark|bench|suite|workload|data|split|subset|env|environment|game){_SUFFIX}"
)
START = _any("start(?:ed)? created creation begin")
_MOMENT = _any(
    "start(?:ed)? created creation begin end(?:ed)? finished completed? timestamp ts date(?:time)? time when"
)
_BESIDE_MOMENT = _any("at on utc local iso unix sys run server")
# A column's name is no prose, so it can go by everyday words too.
_LOWER = f"{LOSSES} {ERRORS} errors bits latency"
_RATES = f"{SPEEDS} [tg]?flops (?:tok|toks|tokens|ops|samples|images|req|requests)_(?:per_)?(?:s|sec|second)"
_HIGHER = f"{QUALITIES} {_RATES} success win coverage performance pass_(?:at|rate)"
_TIME = "time runtime duration elapsed wallclock seconds secs? s ms us μs ns min minutes"
_SPACE = "memory mem vram ram rss bytes size [kmg]i?b"
LOWER, HIGHER = _any(_LOWER), _any(_HIGHER)
COST = _any(f"{_TIME} {_SPACE} cost usd params parameters")
_SPEED_OR_SIZE = _any(f"{_RATES} latency {_TIME} {_SPACE} params parameters")
_FIT = _any(f"{LOSSES} {ERRORS} {QUALITIES}")
QUALITY = _any(f"{_LOWER} {_HIGHER} score metric")
SETTING = _any("steps? epochs? lr batch depth layers dim tokens mfu delta gain diff change improvement confidence std")
# A setting can be named for a metric, as `loss_weight` and `target_accuracy` are.
KNOB = re.compile(
    r"(?:^|_)(?:weights?|coeff?(?:icient)?|scale|scaling|factor|mult(?:iplier)?|thresh(?:old)?|thr|tol(?:erance)?|target"
    r"|goal|prob(?:ability)?|smoothing|lambda|eps(?:ilon)?|margin|decay|momentum|dropout|temperature|patience|interval"
    r"|every|freq(?:uency)?|window|clip|penalty|bonus|cutoff)$|^(?:target|goal|lambda|weight|w|use|num|stop)_"
    r"|(?:^|_)(?:grad(?:ient)?_acc|acc_(?:steps|grad)|early_stop(?:ping)?|mixed_precision|learning_rate)(?:_|$)"
    r"|(?:loss|reward)_(?:alpha|beta|gamma)$"
)
SIDE = _any(r"baseline prev previous gap worst rank (?:split|fold)\d+")
TRAINING = _any("train training")
HELD_OUT = _any("val valid validation eval dev holdout heldout hold_out held_out test cv oof")
MEMORY = _any("memory mem vram rss")
NEVER_ZERO = _any(f"bp[bcd] bits ppl perplexity loss nll latency throughput [tg]?flops {_TIME} {_SPACE}")
NEVER_NEGATIVE = _any(f"bp[bcd] ppl perplexity r?mse mae [wc]er latency {_TIME} {_SPACE}")
_NEGATED = _any("neg negative minus")
_UNSIGNED = _any("delta gain diff change improvement reduction saved free")

_NOT_KEPT = _any("(?:not|no|dont|don_t)_(?:keep|kept|accepted|better|improved|improvement|gain)")
_STATUSES: tuple[tuple[Status, re.Pattern[str]], ...] = (
    ("invalid", _any("(?:checks?|tests?|guard)_fail(?:ed)? invalid violation")),
    ("keep", _any("keep kept baseline accept(?:ed)? adopt(?:ed)? promoted? merged improved better new_best")),
    (
        "discard",
        _any("discard(?:ed)? revert(?:ed)? reject(?:ed)? drop(?:ped)? worse regress(?:ed|ion) roll(?:ed)?_?back"),
    ),
    ("crash", _any("crash(?:ed)? oom timeout timed_out fail(?:ed|ure)? error diverged nan killed")),
)
FINISHED = _any("success succeeded ok done completed? finished terminated")
UNFINISHED = _any("running pruned waiting scheduled preempted stopped")
_UNDECIDED = _any(
    "success ok pass(?:ed)? done completed? finished run running pruned pending todo tbd wip final marginal retest"
)
_MARKS: dict[str, Status] = {
    **dict.fromkeys(each("true yes y ✅ ✓ ✔"), "keep"),
    **dict.fromkeys(each("false no n ❌ ✗ ✘"), "discard"),
    "💥": "crash",
}
_DIRECTIONS: dict[Direction, re.Pattern[str]] = {
    "min": _any("min lower minimi[sz]e ↓"),
    "max": _any("max higher maximi[sz]e ↑"),
}


@lru_cache(maxsize=4096)
def key(text: str) -> str:
    """A name or a word without its spelling: `Val BPB`, `valBpb` and `val-bpb` are all `val_bpb`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", text))
    return "_".join(re.findall(r"[^\W_]+|[↓↑]", spaced.casefold()))


@lru_cache(maxsize=4096)
def status_of(word: str) -> Status | None:
    """What a status word means, or None if it is unknown. The first known word leads: `reverted_oom` is a discard."""
    text = key(word)
    if text.count("_") > 4:  # prose
        return None
    if _NOT_KEPT.search(text):
        return "discard"
    found = [(match.start(), status) for status, words in _STATUSES if (match := words.search(text))]
    if found:
        return min(found, key=lambda pair: pair[0])[1]
    return "other" if _UNDECIDED.search(text) else None


def is_moment(column: str) -> bool:
    """Whether a name says when a run was, as `start_time`, `Created` and `datetime_complete` do."""
    name = key(column)
    return bool(_MOMENT.search(name)) and not _BESIDE_MOMENT.sub("", _MOMENT.sub("", name))


def may_be_duration(column: str) -> bool:
    """Of a moment's name: `time` and `run_time` more often say how long a run took."""
    return _BESIDE_MOMENT.sub("", key(column)).strip("_") == "time"


def has_status(cells: Iterable[str]) -> bool:
    """Whether any cell is a status word alone."""
    return any(status_of(cell) for cell in cells if " " not in cell)


def mark_of(word: str) -> Status | None:
    """What a tick or a yes means in a column that records decisions."""
    return _MARKS.get(key(word) or word[:1])


def stated_direction(text: str) -> Direction | None:
    """The direction that words such as `lower_is_better` state."""
    stated = [direction for direction, words in _DIRECTIONS.items() if words.search(key(text))]
    return stated[0] if len(stated) == 1 else None


def is_speed_or_size(name: str) -> bool:
    """`eval fps` is, and `min_val_loss` is not."""
    return bool(_SPEED_OR_SIZE.search(key(name))) and not _FIT.search(key(name))


def usual_direction(name: str) -> Direction | None:
    """The direction that a metric's name implies. `score` implies none."""
    text = key(name)
    if "↓" in text or "↑" in text or text.endswith("is_better"):
        return stated_direction(text.split("_is_better")[0].rsplit("_", 1)[-1])
    higher, lower = bool(HIGHER.search(text)), bool(LOWER.search(text))
    if _UNSIGNED.search(text) or _NEGATED.search(text) or (higher and lower):
        return None
    return "max" if higher else "min" if lower or (COST.search(text) and not re.search("per_s|score", text)) else None
