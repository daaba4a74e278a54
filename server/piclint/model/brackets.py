"""Matches brackets in text whose comments and literals have been masked."""

import re
from collections.abc import Iterator

_PAIRS = {pair[0]: re.compile(f"[{re.escape(pair)}]") for pair in ("()", "[]", "{}")}
_ARGUMENT_MARK = re.compile("[(,)]")


def closing(code: str, opening: int) -> int:
    """The offset of the bracket that closes the one at `opening`, or the length. Other kinds do not count."""
    depth = 0
    for bracket in _PAIRS[code[opening]].finditer(code, opening):
        depth += 1 if bracket[0] == code[opening] else -1
        if not depth:
            return bracket.start()
    return len(code)


def arguments(code: str, opening: int) -> Iterator[tuple[int, int]]:
    """Where each starts and ends, after the parenthesis at `opening`. As for a macro, only `()` nest."""
    start = position = opening + 1
    while mark := _ARGUMENT_MARK.search(code, position):
        if mark[0] == "(":
            position = closing(code, mark.start()) + 1
            continue
        yield start, mark.start()
        if mark[0] == ")":
            return
        start = position = mark.end()
