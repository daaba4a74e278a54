"""One line of assembly to its mnemonic and arguments. Most lines recur, so results are kept."""

from functools import lru_cache
from typing import Any, NamedTuple

from piclint.model.assembly import Argument, Expression
from piclint.model.patterns import lazy_pattern

KEPT_LINES = 50_000
_X86_GRAMMARS = ("att", "intel")
_X86_REGISTER = lazy_pattern(r"%(?:[re](?:[abcd]x|[sd]i|[sbi]p)\b|[xyz]?mm\d)")


class ParsedInstruction(NamedTuple):
    prefixes: tuple[str, ...]
    mnemonic: str  # empty for a prefix on a line of its own
    arguments: tuple[Argument, ...]  # in the order written
    separators: tuple[int, ...]  # the offset just before each argument
    indirect: bool  # AT&T's `*`, or Intel's brackets, on the only argument of a branch


@lru_cache(maxsize=KEPT_LINES)
def parse_instruction(grammar: str, text: str) -> ParsedInstruction | None:
    # Every guessed target reads the line, and loading a grammar costs more than checking a small file.
    if grammar not in _X86_GRAMMARS and '"' not in text and _X86_REGISTER.search(text):
        return None
    parsed: ParsedInstruction | None = _parse(grammar, "instruction", text)
    return parsed


@lru_cache(maxsize=KEPT_LINES)
def parse_values(grammar: str, text: str) -> tuple[Expression, ...] | None:
    """Expressions between commas, as a directive takes them."""
    values: tuple[Expression, ...] | None = _parse(grammar, "values", text)
    return values


def _parse(grammar: str, start: str, text: str) -> Any:
    from piclint.assembly.builder import parse  # Lark is slow to import

    return parse(grammar, start, text)
