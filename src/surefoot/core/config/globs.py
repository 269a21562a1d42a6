"""The limit on the globs of one setting."""

from collections.abc import Sequence

MAX_PATTERNS, MAX_LENGTH, MAX_BRACES = 10_000, 1000, 20


def within_limits(globs: Sequence[str]) -> Sequence[str]:
    """Raises ValueError for globs that could not be matched in reasonable time."""
    room = MAX_PATTERNS
    for pattern in globs:
        if len(pattern) > MAX_LENGTH or pattern.count("{") > MAX_BRACES:
            raise ValueError(f"a glob is over the limit of {MAX_LENGTH:,} characters or {MAX_BRACES} pairs of braces")
        room -= _expansions(pattern, room) if "{" in pattern else 1
        if room < 0:
            raise ValueError(f"the globs expand to over the limit of {MAX_PATTERNS:,} patterns; use `*` for a range")
    return globs


def _expansions(pattern: str, room: int) -> int:
    import bracex

    try:
        return len(bracex.expand(pattern, keep_escapes=True, limit=room + 1))
    except bracex.ExpansionLimitException:
        return room + 1
