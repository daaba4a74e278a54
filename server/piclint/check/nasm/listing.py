"""NASM's listing. Unlike its line table, this covers data, and shows which line used a macro."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

_SECTION = r"\s*\[?(?i:section|segment)\s+([^\s\]]+)"
_ROW = re.compile(rf" *(\d+) (?:([0-9A-F]{{8}}) (\S+))? *(?:<(\d+)>)?(?:(?={_SECTION}))?(.*)")
_BYTES = re.compile(r"([\[(])|[0-9A-F]{2}|<.*")


class Frame(NamedTuple):
    number: int  # of a line, in a file that the listing does not name
    text: str


class Row(NamedTuple):
    frames: tuple[Frame, ...]  # the line itself, then the macro uses and includes that led to it
    section: str  # as last named, though perhaps in a branch that was not taken


def read_listing(lines: Iterable[str]) -> dict[int, list[Row]]:
    """By offset in whichever section, the rows that have a relocation there."""
    rows: dict[int, list[Row]] = defaultdict(list)
    stack: list[tuple[int, re.Match[str]]] = []  # with their depths, the outermost first
    section = ".text"
    continued = False
    for match in filter(None, map(_ROW.match, lines)):
        _, offset, code, depth, switch, _ = match.groups("")
        if not continued:
            level = int(depth or 0)
            while stack and stack[-1][0] >= level:
                stack.pop()
            stack.append((level, match))
        continued = code.endswith("-")
        section = switch or section
        if "[" in code or "(" in code:
            frames = tuple(Frame(int(each[1]), each[6].strip()) for _, each in reversed(stack))
            position = int(offset, 16)
            for piece in _BYTES.finditer(code):
                if piece[1]:
                    rows[position].append(Row(frames, section))
                position += not piece[1]
    return rows
