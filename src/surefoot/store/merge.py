"""A three-way merge by lines. Unlike git's, it joins edits to neighbouring lines and parts edits to one setting."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

_ASSIGNMENT = re.compile(rb"""\s*(?:#define\s+(\w+)|(?:def|class)\s+(\w+)|["']?([\w.-]+)["']?\s*(?::|=(?!=)))(.*)""")
_KEYWORDS = (b"else", b"try", b"except", b"finally", b"default")

_Lines = Sequence[bytes]


class _Edit(NamedTuple):
    """Replaces the base's lines from `start` up to `end`."""

    start: int
    end: int
    lines: tuple[bytes, ...]


def merge(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """Both sides' edits, or None if they conflict. An edit that both sides made is applied once."""
    if ours in (base, theirs):
        return theirs
    if theirs == base:
        return ours
    if any(b"\0" in data for data in (base, ours, theirs)):
        return None
    # A missing final newline is no edit of the last line.
    old, left, right = ((data.removesuffix(b"\n") + b"\n").splitlines(keepends=True) for data in (base, ours, theirs))
    mine, yours = dict(_edits(old, left)), dict(_edits(old, right))
    only_mine, only_yours = mine.keys() - yours.keys(), yours.keys() - mine.keys()
    if not only_yours:
        return ours
    if any(_collide(one, other) for one in only_mine for other in only_yours):
        return None
    if _orphaned(only_mine, only_yours) or _orphaned(only_yours, only_mine):
        return None
    if _settings(left, {edit: mine[edit] for edit in only_mine}) & _settings(right, {e: yours[e] for e in only_yours}):
        return None
    for edit in sorted([*mine, *only_yours], key=lambda edit: edit[:2])[::-1]:
        old[edit.start : edit.end] = edit.lines
    merged = b"".join(old)
    return merged if ours.endswith(b"\n") else merged.removesuffix(b"\n")


def _edits(old: _Lines, new: _Lines) -> Iterator[tuple[_Edit, int]]:
    """Each edit, as small as it can be, with the place of its lines in `new`."""
    # Lining up by name first keeps `A = 1` opposite `A = 2`, even when lines beside them come and go.
    before, after = ([(_indent(line), _name(line) or line) for line in lines] for lines in (old, new))
    for _, start, end, first, last in SequenceMatcher(None, before, after).get_opcodes():
        if first == last:
            yield from ((_Edit(at, at + 1, ()), first) for at in range(start, end))
        elif end - start != last - first:
            yield _Edit(start, end, tuple(new[first:last])), first
        else:
            pairs = zip(range(start, end), range(first, last), strict=True)
            yield from ((_Edit(at, at + 1, (new[to],)), to) for at, to in pairs if old[at] != new[to])


def _collide(one: _Edit, other: _Edit) -> bool:
    if one.start == one.end == other.start == other.end:  # two insertions at one place: fine if they are unrelated
        shared = any(line.strip() for line in {*one.lines} & {*other.lines})
        return shared or _indent(one.lines[0]) != _indent(other.lines[0])
    return one.start < other.end and other.start < one.end


def _orphaned(edits: set[_Edit], others: set[_Edit]) -> bool:
    """Whether one side adds lines in the middle of what the other deletes."""
    deleted = {other.start for other in others if not other.lines}
    return any(edit.start == edit.end and {edit.start - 1, edit.start} <= deleted for edit in edits)


def _settings(lines: _Lines, edits: dict[_Edit, int]) -> set[tuple[bytes, ...]]:
    places = (index for edit, first in edits.items() for index in range(first, first + len(edit.lines)))
    return {setting for index in places if (setting := _setting(lines, index))}


def _setting(lines: _Lines, index: int) -> tuple[bytes, ...]:
    """The name that a line sets, after the blocks around it. An item of a list counts as setting the list."""
    blocks = list(_blocks(lines, index))
    if name := _name(lines[index]):
        return (name, *(lines[block].strip() for block in blocks))
    if blocks and lines[index].strip() and re.search(rb"(=\s*[\[(]|^\s*[\w\"'-]+:\s*\[?)\s*$", lines[blocks[0]]):
        return _setting(lines, blocks[0]) if _name(lines[blocks[0]]) else ()
    return ()


def _name(line: bytes) -> bytes | None:
    match = _ASSIGNMENT.match(line)
    if match is None:
        return None
    name = match[1] or match[2] or match[3]
    is_step = re.search(rb"\b%b\b" % re.escape(name), match[4].split(b"#")[0])  # x = relu(x) sets nothing
    return None if is_step or name in _KEYWORDS else name


def _blocks(lines: _Lines, index: int) -> Iterator[int]:
    """The lines that open the indented blocks and the [section] around a line, innermost first."""
    depth = _indent(lines[index])
    for above in range(index - 1, -1, -1):
        line = lines[above]
        if re.match(rb"\[+[\w.\"' -]+\]+\s*(#.*)?$", line):
            yield above
            return
        if line.strip() and not line.lstrip().startswith((b"#", b")")) and _indent(line) < depth:
            depth = _indent(line)
            yield above


def _indent(line: bytes) -> int:
    return len(line) - len(line.lstrip(b" \t"))
