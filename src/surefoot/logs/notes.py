"""What a user should know about how a log was read, each with the flag that changes it."""

from collections import Counter
from collections.abc import Iterator, Sequence

from surefoot.core.text import one_line
from surefoot.logs.columns import Columns
from surefoot.logs.log import Row, Segment
from surefoot.logs.metric import Choice
from surefoot.logs.repeats import same_code


def remarks(segments: Sequence[Segment], columns: Columns, choice: Choice) -> Iterator[str]:
    rows = [row for segment in segments for row in segment.rows]
    if choice.rivals:
        yield f"The keeps do not rule out {', '.join(choice.rivals[:4])} as the metric. --metric settles it."
    if len(segments) > 1:
        yield f"The log has {len(segments)} segments, told apart by {columns.task}. Each is judged by itself."
    if any(row.kept and row.status != "keep" for row in rows):
        yield "Where the log records no keeps, each new best score counts as one."
    if undecided := Counter(one_line(row.word, 20) for row in rows if row.status == "other" and row.word):
        listed = ", ".join(f"{word} ({count})" for word, count in undecided.most_common(6))
        yield f"Neither keep, discard nor crash: {listed}. --status WORD=keep gives a word a meaning."
    unscored = [row for row in rows if row.score is None and row.status != "crash"]
    if lost := [row for row in unscored if row.values.get(choice.column) == 0]:
        yield f"A score of 0 is taken as missing on {_lines(lost)}. --zero score counts it."
    if perfect := [row for segment in segments for row in _perfect(segment)]:
        yield f"A perfect score of 0 on {_lines(perfect)} may be a failed run or a leak. --zero crash drops it."
    if blank := [row for row in unscored if row.kept and choice.column not in row.values]:
        yield f"A keep has no score on {_lines(blank)}."
    if worse := [row for segment in segments for row in _worse_keeps(segment)]:
        yield f"A keep is worse than the one before on {_lines(worse)}. If the task changed there, split the file."


def _worse_keeps(segment: Segment) -> list[Row]:
    """Code that runs again may well score worse."""
    repeats = {row.number for group in same_code(segment.rows) for row in group[1:]}
    return [row for row, gain in segment.gains() if row.kept and gain and gain < 0 and row.number not in repeats]


def _perfect(segment: Segment) -> list[Row]:
    others = [segment.sign * row.score for row in segment.rows if row.score]
    return [row for row in segment.rows if row.score == 0] if others and max(others) < 0 else []


def _lines(rows: Sequence[Row]) -> str:
    more = f" and {len(rows) - 3} more" if len(rows) > 3 else ""
    return f"line{'s' * (len(rows) > 1)} {', '.join(str(row.line) for row in rows[:3])}{more}"
