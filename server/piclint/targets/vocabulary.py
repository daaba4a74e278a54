"""The words of one target that an editor offers."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from piclint.model.symbols import Kind


class Vocabulary(NamedTuple):
    mnemonics: Callable[[], Iterable[str]]
    registers: tuple[str, ...]
    clobbers: tuple[str, ...]
    suffixes: Mapping[str, Kind]  # the usual relocation modifiers
    openings: tuple[str, ...]  # what comes before one, or before a register
    closing: str = ""  # and after a modifier
    prefix: str = ""  # of a register
    # How to name a variable, and a function, with no operand: one of this module, and any other.
    local: tuple[str, str] = ("{}", "{}")
    exported: tuple[str, str] = ("{}", "{}")


def numbered(stem: str, count: int) -> tuple[str, ...]:
    return tuple(f"{stem}{number}" for number in range(count))
