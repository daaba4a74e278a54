"""Parsed assembly. Offsets in an expression count from the start of its item's text."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

from piclint.model.statement import HOLE
from piclint.model.symbols import Section
from piclint.model.traced import Traced

# What `%=` becomes. Any number would do that users do not write.
UNIQUE_NUMBER = "70000070"
_PLACEHOLDER = re.compile("\u27e6(\\w+)\u27e7")


def placeholder_text(modifier: str, number: int) -> str:
    """`%k0` in brackets that no assembly syntax uses, so that grammars can tell it from a register."""
    return f"\u27e6{modifier}{number}\u27e7"


def with_operands(text: str) -> str:
    """With each placeholder as the template spelt it, and dots for what is not known."""
    return _PLACEHOLDER.sub(r"%\1", text).replace(UNIQUE_NUMBER, "%=").replace(HOLE, "...")


def readable(text: str) -> str:
    """Assembly text for a message."""
    return " ".join(with_operands(text).split())


class Number(NamedTuple):
    value: int


class Name(NamedTuple):
    """A symbol, `.`, or a numeric label such as `1b`."""

    text: str
    start: int
    end: int


class Placeholder(NamedTuple):
    """`%0`, `%k1` or `%[name]`: an operand or goto label of the statement, by number."""

    number: int
    modifier: str
    start: int
    end: int


class Modified(NamedTuple):
    """`value@GOT`, `:lo12:value` or `%hi(value)`. The offsets are those of the modifier."""

    modifier: str  # lower case, without punctuation
    value: "Expression"
    start: int
    end: int


class Unary(NamedTuple):
    operator: str
    value: "Expression"


class Binary(NamedTuple):
    operator: str
    left: "Expression"
    right: "Expression"


Expression: TypeAlias = Number | Name | Placeholder | Modified | Unary | Binary


@dataclass(frozen=True)
class Register:
    name: str  # lower case, without `%`


@dataclass(frozen=True)
class Immediate:
    value: Expression


@dataclass(frozen=True)
class Literal(Immediate):
    """`=value`, which the assembler stores in a pool nearby, for the instruction to load."""


@dataclass(frozen=True)
class Option:
    """A register list, a shift or a floating-point number. None can name a symbol."""

    text: str  # lower case


@dataclass(frozen=True)
class Direct:
    """A place named with no addressing mode, such as the target of a branch.

    Where registers have no `%`, it is any bare word, and the mnemonic decides whether that is a symbol.
    """

    value: Expression


@dataclass(frozen=True)
class Memory:
    """`8+%0`, an offset from an "m" operand, has that operand's placeholder in its displacement."""

    displacement: Expression | None = None
    base: Register | Placeholder | None = None
    index: Register | Placeholder | None = None
    segment: str | None = None
    size: int | None = None  # in bytes, from Intel's `dword ptr`

    @property
    def has_register(self) -> bool:
        return self.base is not None or self.index is not None


# A bare placeholder is a register, memory or an immediate, as its constraint decides.
Argument: TypeAlias = Register | Immediate | Direct | Memory | Option | Placeholder


@dataclass(frozen=True, eq=False)
class Item:
    text: Traced
    section: Section
    modes: frozenset[str]  # the target's switches that are on, such as "intel" or "code32"
    conditional: bool  # under an `.if` that could not be decided


@dataclass(frozen=True, eq=False)
class Instruction(Item):
    mnemonic: str  # lower case, as written: a size suffix stays
    arguments: tuple[Argument, ...]  # on x86, the destination comes last in either syntax
    extents: tuple[tuple[int, int], ...]  # where each argument stands in `text`
    prefixes: tuple[str, ...]

    def argument_text(self, position: int) -> Traced:
        return self.text.cut(*self.extents[position]).stripped()


@dataclass(frozen=True, eq=False)
class Label(Item):
    name: str


@dataclass(frozen=True, eq=False)
class Data(Item):
    """A directive that emits bytes. In code they may be an instruction, with any effect."""

    size: int  # of each value, in bytes
    values: tuple[Expression, ...]


@dataclass(frozen=True, eq=False)
class Opaque(Item):
    """A line that was not understood. Anything may happen here."""

    reason: str | None  # why it is unchecked; None if it can hide no reference, or was reported already


@dataclass(frozen=True)
class Refusal:
    """Something that the compiler or assembler will not accept."""

    text: Traced
    message: str
    help: str


class Filler(NamedTuple):
    """Bytes that are no item: padding, reserved space, strings, plain numbers or a literal pool."""

    position: int  # of the item that follows
    section: str
    size: int | None  # at most
    alignment: int = 0
    is_pool: bool = False


def does_work(item: Item) -> bool:
    """Whether it may use or change a register."""
    return isinstance(item, Instruction) and not item.mnemonic.startswith("nop")


class Repeat(NamedTuple):
    """The last listed round of a `.rept`, whose further rounds are the same and are left out."""

    items: range
    more: int


@dataclass(frozen=True, eq=False)
class Listing:
    """What a template comes to, with assembler macros, repeats and conditionals worked out."""

    items: tuple[Item, ...]
    assignments: Mapping[str, Expression]  # from `.set` and `=`
    # What directives say of a name: "global", "weak", "hidden", "local", "common", "function", "indirect".
    attributes: Mapping[str, frozenset[str]]
    refusals: tuple[Refusal, ...]
    # In a file: where each run that is not assembled starts and ends.
    idle: tuple[tuple[Traced, Traced], ...] = ()
    fillers: tuple[Filler, ...] = ()
    repeats: tuple[Repeat, ...] = ()  # inner ones first
    variables: frozenset[str] = frozenset()  # the names that are assigned more than once

    @cached_property
    def constants(self) -> Mapping[str, Expression]:
        """The assignments that hold in every item."""
        return {name: value for name, value in self.assignments.items() if name not in self.variables}

    @cached_property
    def instructions(self) -> list[Instruction]:
        return [item for item in self.items if isinstance(item, Instruction)]

    def label(self, name: str, seen_from: Item) -> Label | None:
        """The label that a name means in an item. `1b` and `1f` take the nearest `1:` in their direction."""
        numeric = name[:-1].isdigit()
        labels = self._labels.get(name[:-1] if numeric else name, [])
        if not numeric:
            return labels[0] if labels else None
        nearest = bisect_right(labels, self.positions[seen_from], key=self.positions.__getitem__)
        nearest -= name.endswith("b")
        return labels[nearest] if 0 <= nearest < len(labels) else None

    def is_redefined(self, name: str) -> bool:
        """As by a second `.set name, .`, so that it means one place here and another there."""
        return sum(not each.conditional for each in self._labels.get(name, ())) > 1

    def is_repeated(self, item: Item) -> bool:
        """Whether it stands for further rounds of a `.rept` too."""
        return any(each.more and self.positions[item] in each.items for each in self.repeats)

    @cached_property
    def register_aliases(self) -> set[str]:
        """The names that a `.req` gives to an operand, or to a register that is not known, in lower case."""
        names = (expression_of(each.arguments[0]) for each in self.instructions if each.mnemonic == ".req")
        return {name.text.lower() for name in names if isinstance(name, Name)}

    @cached_property
    def positions(self) -> dict[Item, int]:
        return {item: position for position, item in enumerate(self.items)}

    @cached_property
    def _labels(self) -> dict[str, list[Label]]:
        labels: dict[str, list[Label]] = {}
        for item in self.items:
            if isinstance(item, Label):
                labels.setdefault(item.name, []).append(item)
        return labels


def leaves(expression: Expression | None) -> Iterator[Name | Placeholder]:
    """The names and placeholders in an expression."""
    if isinstance(expression, Name | Placeholder):
        yield expression
    elif isinstance(expression, Modified | Unary):
        yield from leaves(expression.value)
    elif isinstance(expression, Binary):
        yield from leaves(expression.left)
        yield from leaves(expression.right)


def expression_of(argument: Argument) -> Expression | None:
    if isinstance(argument, Memory):
        return argument.displacement
    if isinstance(argument, Immediate | Direct):
        return argument.value
    return argument if isinstance(argument, Placeholder) else None


def values_in(item: Item) -> Iterator[Expression]:
    """Those of a data directive, or of an instruction's arguments."""
    if isinstance(item, Data):
        yield from item.values
    elif isinstance(item, Instruction):
        yield from filter(None, map(expression_of, item.arguments))


def names_in_value(value: Expression | None) -> list[str]:
    return [leaf.text for leaf in leaves(value) if isinstance(leaf, Name)]


def names_in(instruction: Instruction) -> Iterator[str]:
    """The symbols and labels in its arguments."""
    for argument in instruction.arguments:
        yield from names_in_value(expression_of(argument))


def parts_of(argument: Argument) -> Iterable[Argument]:
    """The registers of an address, or else the argument itself."""
    return filter(None, (argument.base, argument.index)) if isinstance(argument, Memory) else (argument,)


def registers_in(*arguments: Argument) -> Iterator[Register]:
    """Those in addresses too."""
    return (part for argument in arguments for part in parts_of(argument) if isinstance(part, Register))
