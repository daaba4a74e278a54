"""One line of assembly to its mnemonic and arguments. Most lines recur, so results are kept."""

from functools import lru_cache

from piclint.assembly.builder import ParsedInstruction, parse
from piclint.model.assembly import Expression
from piclint.targets.foreign import has_x86_register

KEPT_LINES = 50_000
_X86_GRAMMARS = ("att", "intel")


@lru_cache(maxsize=KEPT_LINES)
def parse_instruction(grammar: str, text: str) -> ParsedInstruction | None:
    # Every guessed target reads the line, and loading a grammar costs more than checking a small file.
    if grammar not in _X86_GRAMMARS and has_x86_register(text):
        return None
    parsed: ParsedInstruction | None = parse(grammar, "instruction", text)
    return parsed


@lru_cache(maxsize=KEPT_LINES)
def parse_values(grammar: str, text: str) -> tuple[Expression, ...] | None:
    """Expressions between commas, as a directive takes them."""
    values: tuple[Expression, ...] | None = parse(grammar, "values", text)
    return values
