"""NASM's listing. Unlike its line table, this covers data, and shows which line used a macro."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

_ROW = re.compile(r"\s*(\d+) (?:([0-9A-F]{8}) (\S+))?\s*(?:<(\d+)>)?(.*)")
_BYTES = re.compile(r"([\[(])|[0-9A-F]{2}|<.*")
_SECTION = re.compile(r"\s*\[?(?:section|segment)\s+([^\s\]]+)", re.IGNORECASE)


class Frame(NamedTuple):
    number: int  # of a line, in a file that the listing does not name
    text: str


class Row(NamedTuple):
    frames: tuple[Frame, ...]  # the line itself, then the macro uses and includes that led to it
    section: str  # as last named, though perhaps in a branch that was not taken


def read_listing(lines: Iterable[str]) -> dict[int, list[Row]]:
    """By offset in whichever section, the rows that have a relocation there."""
    rows: dict[int, list[Row]] = defaultdict(list)
    stack: dict[int, Frame] = {}
    section = ".text"
    continued = False
    for match in filter(None, map(_ROW.match, lines)):
        number, offset, code, depth, text = match.groups("")
        level = int(depth or 0)
        if not continued:
            stack = {at: frame for at, frame in stack.items() if at < level}
            stack[level] = Frame(int(number), text.strip())
        continued = code.endswith("-")
        if switch := _SECTION.match(text):
            section = switch[1]
        position = int(offset or "0", 16)
        for piece in _BYTES.finditer(code):
            if piece[1]:
                rows[position].append(Row(tuple(reversed(stack.values())), section))
            position += not piece[1]
    return rows
