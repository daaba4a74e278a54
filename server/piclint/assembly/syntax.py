"""One line of assembly to its mnemonic and arguments, by Lark. Most lines recur, so results are kept."""

import string
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any, NamedTuple, cast

from lark import Lark, LarkError, Token, Transformer, v_args

from piclint.assembly import intel
from piclint.assembly.grammars import load_grammar
from piclint.model.assembly import (
    Argument,
    Binary,
    Direct,
    Expression,
    Immediate,
    Literal,
    Memory,
    Modified,
    Name,
    Number,
    Option,
    Placeholder,
    Register,
    Unary,
    leaves,
)
from piclint.targets.foreign import has_x86_register

_CHARACTER_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "0": "\0"}

KEPT_LINES = 50_000
_X86_GRAMMARS = ("att", "intel")


class ParsedInstruction(NamedTuple):
    prefixes: tuple[str, ...]
    mnemonic: str  # empty for a prefix on a line of its own
    arguments: tuple[Argument, ...]  # in the order written
    separators: tuple[int, ...]  # the offset just before each argument
    indirect: bool  # AT&T's `*`, or Intel's brackets, on the only argument of a branch


class _Indirect(NamedTuple):
    argument: Argument


def _extent(token: Token) -> tuple[int, int]:
    start = token.start_pos or 0
    return start, start + len(token)


@v_args(inline=True)
class Builder(Transformer[Token, Any]):
    """Builds the model while Lark parses. Every instruction grammar names its rules after these methods."""

    def instruction(self, *parts: Any) -> ParsedInstruction:
        tokens = [part for part in parts if isinstance(part, Token)]
        written = [part for part in parts if not isinstance(part, Token)]
        return ParsedInstruction(
            prefixes=tuple(token.lower() for token in tokens if token.type == "PREFIX"),
            mnemonic=next((t.lower().partition(",")[0] for t in tokens if t.type == "MNEMONIC"), ""),
            arguments=tuple(part.argument if isinstance(part, _Indirect) else part for part in written),
            separators=tuple(_extent(token)[1] for token in tokens if token.type != "PREFIX")[: len(written)],
            indirect=any(isinstance(part, _Indirect) for part in written),
        )

    def register_alias(self, name: Token, register: Argument) -> ParsedInstruction:
        """`name .req register`, as if it were written `.req name, register`."""
        start, end = _extent(name)
        return ParsedInstruction((), ".req", (Direct(self.name(name)), register), (start, end + 1), False)

    def values(self, *values: Expression | None) -> tuple[Expression, ...]:
        return tuple(value for value in values if value is not None)

    def binary(self, left: Expression, operator: Token, right: Expression) -> Binary:
        return Binary(str(operator), left, right)

    def unary(self, operator: Token, value: Expression) -> Unary:
        return Unary(str(operator), value)

    def number(self, token: Token) -> Number:
        digits = token.lower().rstrip("ul")
        return Number(int(digits, 8) if digits.isdigit() and digits[0] == "0" else int(digits, 0))

    def character(self, token: Token) -> Number:
        return Number(ord(_CHARACTER_ESCAPES.get(token[2], token[2]) if token[1] == "\\" else token[1]))

    def name(self, token: Token) -> Name | Placeholder:
        if token.startswith('"\u27e6') and token.endswith('\u27e7"'):  # `"%l0"`, as stringifying leaves it
            return self.placeholder(token)
        if token == '""':
            raise ValueError("an empty name")
        return Name(token.strip('"'), *_extent(token))

    def placeholder(self, token: Token) -> Placeholder:
        inside = token.strip('"')[1:-1]
        modifier = inside.rstrip(string.digits)
        return Placeholder(int(inside[len(modifier) :]), modifier, *_extent(token))

    def suffix_modifier(self, value: Expression, token: Token) -> Modified:
        return Modified(token.strip(string.punctuation + " \t").lower(), value, *_extent(token))

    def prefix_modifier(self, token: Token, value: Expression) -> Modified:
        return self.suffix_modifier(value, token)

    def register(self, token: Token) -> Register:
        return Register("".join(token.lower().lstrip("%").split()))

    def immediate(self, value: Expression) -> Immediate:
        return Immediate(value)

    def literal(self, value: Expression) -> Literal:
        return Literal(value)

    def option(self, token: Token) -> Option:
        return Option(token.lower())

    def bare(self, value: Expression) -> Argument:
        if isinstance(value, Placeholder):
            return value
        return Direct(value) if any(leaves(value)) and not isinstance(value, Modified) else Immediate(value)

    def bracketed(self, base: Argument, offset: Argument | None = None, *options: Argument) -> Memory:
        """`[base, offset]`. A word for the base can only be an alias of a register."""
        if isinstance(base, Direct) and isinstance(base.value, Name):
            base = Register(base.value.text.lower())
        if not isinstance(base, Register | Placeholder):
            raise ValueError("no base register")
        if isinstance(offset, Immediate | Direct):
            return Memory(offset.value, base)
        return Memory(None, base, offset if isinstance(offset, Register | Placeholder) else None)

    def displaced(self, displacement: Expression | None, base: Register | Placeholder) -> Memory:
        return Memory(displacement, base)

    def indirect(self, star: Token, argument: Argument) -> _Indirect:
        return _Indirect(argument)

    def memory(self, displacement: Expression) -> Argument:
        return displacement if isinstance(displacement, Placeholder) else Memory(displacement)

    def offset_operand(self, offset: Expression, operand: Placeholder) -> Memory:
        return Memory(Binary("+", offset, operand))

    def addressed(
        self,
        displacement: Expression | None,
        base: Register | Placeholder | None,
        index: Register | Placeholder | None,
    ) -> Memory:
        return Memory(displacement, base, index)

    def index(self, first: object, scale: Expression | None = None) -> Register | Placeholder | None:
        return first if isinstance(first, Register | Placeholder) else None

    def segmented(self, segment: Register, place: Memory | Placeholder) -> Memory:
        return replace(place if isinstance(place, Memory) else Memory(place), segment=segment.name)

    def brackets(self, segment: Token | None, inside: Expression) -> intel.Brackets:
        return intel.Brackets(segment, inside)

    def adjacent(self, left: Expression, right: Expression) -> Binary:
        return Binary("+", left, right)

    def intel_argument(self, *parts: Any) -> Argument | _Indirect:
        argument, indirect = intel.sort_argument(parts[:-1], parts[-1])
        return _Indirect(argument) if indirect else argument


@cache
def _parser(grammar: str) -> Lark:
    return load_grammar("expression", grammar, start=["instruction", "values"], transformer=Builder())


def _parse(grammar: str, start: str, text: str) -> Any:
    try:
        return _parser(grammar).parse(text, start=start)
    except (LarkError, ValueError):  # the builder refuses `09`, or `eax*ebx`
        return None


@lru_cache(maxsize=KEPT_LINES)
def parse_instruction(grammar: str, text: str) -> ParsedInstruction | None:
    # Every guessed target reads the line, and loading a grammar costs more than checking a small file.
    if grammar not in _X86_GRAMMARS and has_x86_register(text):
        return None
    return cast(ParsedInstruction | None, _parse(grammar, "instruction", text))


@lru_cache(maxsize=KEPT_LINES)
def parse_values(grammar: str, text: str) -> tuple[Expression, ...] | None:
    """Expressions between commas, as a directive takes them."""
    return cast(tuple[Expression, ...] | None, _parse(grammar, "values", text))
