"""Where in its output a run gave its score, so that other runs can be read the same way."""

from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True, kw_only=True)
class LineKind:
    """What stays the same each time one statement prints the metric. All words are in lower case.

    `name` is the metric as it was printed, `split` the one that its line names, and `words` the other words before it
    that name no value. `counters` are the likes of `epoch`. `place` counts earlier values of that name on the line.
    """

    name: str
    split: str = ""
    words: tuple[str, ...] = ()
    counters: tuple[str, ...] = ()
    place: int = 0


@dataclass(frozen=True, slots=True, kw_only=True)
class ScoreForm:
    """The score came from a line of this `kind`, such as `line`, and from none of the `others` that had the metric.

    The best value is picked from its `peers` too. `fields` has the other names on each variant of the line, which was
    printed `prints` times. `units` has the unit of the metric and of each limited value. `survived` is the signature
    of a handled error that followed the score. With no `kind`, only the units are known.
    """

    kind: LineKind | None = None
    peers: tuple[LineKind, ...] = ()
    line: str = ""
    fields: tuple[tuple[str, ...], ...] = ()
    others: tuple[LineKind, ...] = ()
    prints: int = 0
    units: dict[str, str] = field(default_factory=dict)
    survived: str = ""
