"""What a page holds. Every string is plain text, which only `render` turns into markup."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

Tone = Literal["good", "unsure", "bad", "plain"]
# How a series is drawn. The first four are what became of a trial.
Role = Literal[
    "kept", "open", "discarded", "crashed", "beyond",
    "level", "band", "edge", "source", "lineage", "front",
    "reference", "leading", "curve", "estimate",
]  # fmt: skip
Estimate = tuple[str, float, float | None, float | None]  # a name, its value and its interval


@dataclass(frozen=True, slots=True)
class Cell:
    """`prose` wraps, a `badge` has the shape and colour of its `role`, and a `meter` draws `share` as a bar."""

    text: str
    kind: Literal["figure", "word", "prose", "badge", "meter"] = "figure"
    trial: int | None = None
    role: Role | None = None
    share: float = 0.0


@dataclass(frozen=True, slots=True)
class Table:
    """Anything in a row that is not a `Cell` is a figure."""

    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    caption: str = ""


@dataclass(frozen=True, slots=True)
class Series:
    """A None in `x` and `y` breaks a line. `trials` gives each point's trial, and `low` and `high` its interval."""

    name: str
    role: Role
    x: Sequence[float | None]
    y: Sequence[float | str | None]
    trials: Sequence[int] = ()
    low: Sequence[float | None] = ()
    high: Sequence[float | None] = ()


@dataclass(frozen=True, slots=True)
class Chart:
    """An axis with no title is not drawn, unless it holds names.

    `close_up` is a narrower `y_range` that the reader can switch to. `counts` says that x takes whole numbers, `zero`
    marks x = 0, and `numbers` is where a keep's number stands beside its mark.
    """

    series: Sequence[Series]
    x_title: str = ""
    y_title: str = ""
    y_range: tuple[float, float] | None = None
    close_up: tuple[float, float] | None = None
    height: int = 340
    counts: bool = False
    zero: bool = False
    numbers: Literal["top left", "top right", "bottom left"] | None = None


@dataclass(frozen=True, slots=True)
class Section:
    """`lead` says how to read it, and stands for the chart to a screen reader. Two that are `half` share a row,
    and one that is left alone sets its chart and tables side by side.
    """

    key: str
    title: str
    lead: str = ""
    chart: Chart | None = None
    tables: Sequence[Table] = ()
    notes: Sequence[str] = ()
    half: bool = False


@dataclass(frozen=True, slots=True)
class Answer:
    """`trials` are worth opening, and `command` is one to copy."""

    question: str
    headline: str
    lines: Sequence[str] = ()
    tone: Tone = "plain"
    trials: Sequence[int] = ()
    command: str = ""


@dataclass(frozen=True, slots=True)
class Listing:
    """A trial's line in the list of all trials, and its label in the charts."""

    id: int
    idea: str
    role: Role
    verdict: str
    score: str


@dataclass(frozen=True, slots=True)
class Text:
    """A diff, the end of a log, a brief or a reply."""

    title: str
    body: str
    kind: Literal["diff", "log", "call"]


@dataclass(frozen=True, slots=True)
class Detail:
    """A trial in full. Each of `runs` is a run's cells, and `missing` says what was left out."""

    idea: str
    facts: Mapping[str, str]
    related: Mapping[str, Sequence[int]]
    runs: Sequence[Sequence[str]]
    texts: Sequence[Text] = ()
    missing: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Page:
    """`notes` close the page, and say what it leaves out."""

    title: str
    subtitle: str
    answers: Sequence[Answer]
    sections: Sequence[Section]
    metric: str = ""
    trials: Sequence[Listing] = ()
    details: Mapping[int, Detail] = field(default_factory=dict)
    notes: Sequence[str] = ()


def estimates(rows: list[Estimate], x_title: str, zero: bool = False) -> Chart:
    """A value and its interval for each name, from the top down."""
    names, values, low, high = zip(*rows, strict=True)
    return Chart(
        [Series("", "estimate", values, names, low=low, high=high)], x_title, height=80 + 34 * len(rows), zero=zero
    )
