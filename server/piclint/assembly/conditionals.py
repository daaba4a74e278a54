"""The assembler's `.if` family, and the statements that it leaves out."""

import operator
import re
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass
from itertools import count, groupby

from piclint.model.traced import Traced

_COMPARISONS: dict[str, Callable[[int, int], bool]] = {
    **dict.fromkeys([".if", ".elseif", ".ifne"], operator.ne),
    **{".ifeq": operator.eq, ".iflt": operator.lt, ".ifle": operator.le},
    **{".ifgt": operator.gt, ".ifge": operator.ge},
}
_IDLE_SPACE = re.compile(r"(?<!\w) | (?!\w)")


def decide(
    directive: str, argument: str, value: Callable[[], int | None], defined: Container[str]
) -> bool | None:
    """Whether a branch is taken, or None if that depends on an address or an operand."""
    if directive in _COMPARISONS:
        number = value()
        return None if number is None else _COMPARISONS[directive](number, 0)
    wanted = not directive.startswith(".ifn")
    if directive in (".ifdef", ".ifndef", ".ifnotdef"):
        return (argument in defined) == wanted
    if directive in (".ifb", ".ifnb"):
        return (not argument) == wanted
    if directive in (".ifc", ".ifnc", ".ifeqs", ".ifnes") and "\u27e6" not in argument:
        comma = argument.find(",", argument.find('"', 1) if argument.startswith('"') else 0)
        left, right = (argument[:comma], argument[comma + 1 :]) if comma >= 0 else (argument, "")
        return (_scrubbed(left) == _scrubbed(right)) == wanted
    return None


def _scrubbed(text: str) -> str:
    """gas keeps a space only between two words."""
    return _IDLE_SPACE.sub("", " ".join(text.split())).strip("'")


@dataclass(eq=False)
class _Level:
    live: bool
    settled: bool  # no later branch can be taken
    doubtful: bool  # it, or one around it, could not be decided


class Conditionals:
    """The open conditionals. Every branch of one that cannot be decided is read."""

    def __init__(self) -> None:
        self._levels: list[_Level] = []

    @property
    def live(self) -> bool:
        return not self._levels or self._levels[-1].live

    @property
    def doubtful(self) -> bool:
        return bool(self._levels) and self._levels[-1].doubtful

    @property
    def depth(self) -> int:
        return len(self._levels)

    def open(self, taken: Callable[[], bool | None]) -> None:
        self._levels.append(_Level(live=False, settled=not self.live, doubtful=self.doubtful))
        self.branch(taken)

    def branch(self, taken: Callable[[], bool | None]) -> None:
        if not self._levels:
            return
        level = self._levels[-1]
        decision = False if level.settled else taken()
        level.live = decision is not False
        level.settled |= decision is True
        level.doubtful |= decision is None

    def close_to(self, depth: int) -> None:
        del self._levels[max(depth, 0) :]


class Idle:
    """A file's statements that are never carried out: under a false `.if`, or in an unused macro."""

    def __init__(self) -> None:
        self._numbers: dict[Traced, int] = {}  # neighbours in the source have consecutive ones
        self._counter = count()

    def add(self, statements: Iterable[Traced]) -> None:
        self._numbers.update(zip(statements, self._counter, strict=False))

    def end_run(self) -> None:
        next(self._counter)

    def discard(self, statement: Traced) -> None:
        self._numbers.pop(statement, None)

    def runs(self) -> Iterator[tuple[Traced, Traced]]:
        """The first and last statement of each."""
        numbered = enumerate(self._numbers.items())
        for _, run in groupby(numbered, key=lambda entry: entry[1][1] - entry[0]):
            statements = [each.stripped() for _, (each, _) in run]
            if code := [
                each for each in statements if not each.text.lower().startswith((".if", ".else", ".endif"))
            ]:
                yield code[0], code[-1]
