"""What AArch64, ARM and RISC-V have in common.

Their registers have no prefix, so a bare word is a symbol only as the argument that the mnemonic takes for a
place. Anywhere else, a symbol needs a modifier or a literal pool.
"""

import re
from abc import abstractmethod
from collections.abc import Collection, Iterator
from typing import NamedTuple

from piclint.model.assembly import (
    Argument,
    Binary,
    Direct,
    Expression,
    Immediate,
    Instruction,
    Listing,
    Literal,
    Memory,
    Modified,
    Name,
    Placeholder,
    Refusal,
    Register,
    expression_of,
    registers_in,
)
from piclint.model.references import Field, Reference
from piclint.model.statement import Statement
from piclint.model.symbols import Kind, Use
from piclint.targets.base import Evidence, Target, listed_mnemonics

# With any other, such as AArch64's `%A0`, the compiler adds a modifier that suits the build.
_PRINTS_BARE_SYMBOL = ("", "c", "cc", "l")
_NOT_ALLOCATED = re.compile(r"w?sp|pc|[xw]zr|zero|[gt]p|([bhdq]|f[ast]?)\d+|[vz]\d+\..*")
_OTHER_CLOBBERS = re.compile(r"memory|cc|\d*")


class Place(NamedTuple):
    """The argument of an instruction in which a bare word is a symbol."""

    use: Use
    relocation: str  # without the target's prefix
    position: int = -1
    settled_in_section: bool = False
    may_be_register: bool = False


class LoadStoreTarget(Target):
    grammar_name: str
    registers: re.Pattern[str]  # every name that a clobber or a register variable may have
    alien_registers: re.Pattern[str]  # other machines' registers, which the grammar reads as words
    alien_mnemonics: re.Pattern[str]  # a known stem with another machine's suffix, such as SuperH's `mov.l`
    alien_constraints: str  # letters that only other machines have
    # Mnemonics whose first argument is a general register, and which other machines have too.
    register_first: re.Pattern[str]
    three_address: re.Pattern[str]  # those of them that always take three arguments

    @abstractmethod
    def place(self, instruction: Instruction) -> Place | None: ...

    @abstractmethod
    def is_own(self, instruction: Instruction) -> bool:
        """Whether no machine of another family could have this instruction."""

    @abstractmethod
    def relocation_name(self, field: Field, modifier: str | None) -> str | None:
        """For data, a literal or a modifier. Without the prefix; None if the modifier is not known."""

    def grammar(self, modes: frozenset[str]) -> str:
        return self.grammar_name

    def knows(self, instruction: Instruction) -> bool:
        mnemonic = instruction.mnemonic
        if self.alien_mnemonics.fullmatch(mnemonic):
            return False
        return self.has_stem(mnemonic.partition(".")[0]) or mnemonic == ".req"

    def has_stem(self, stem: str) -> bool:
        """A stem ends at the first dot, which starts a type, a width or a condition."""
        return stem in listed_mnemonics(type(self).__module__)

    def evidence(self, instruction: Instruction) -> Evidence:
        if not self.knows(instruction):
            return Evidence.ALIEN
        if self.is_impossible(instruction):
            return Evidence.IMPOSSIBLE
        return Evidence.OWN if self.is_own(instruction) else Evidence.NEUTRAL

    def is_impossible(self, instruction: Instruction) -> bool:
        mnemonic, arguments = instruction.mnemonic, instruction.arguments
        if self.three_address.fullmatch(mnemonic) and len(arguments) < 3:
            return True
        place = self.place(instruction)
        symbol = arguments[place.position] if place else None
        words = (_word(argument) for argument in arguments if argument is not symbol)
        if any(word and self.alien_registers.fullmatch(word) for word in words):
            return True
        if not self.register_first.fullmatch(mnemonic):
            return False
        # A word may be an alias, but the `.req` that made it one outweighs this.
        return len(arguments) < 2 or not isinstance(arguments[0], Register | Placeholder)

    def has_alien_operands(self, statement: Statement) -> bool:
        variables = statement.variables.values()
        names = statement.clobber_names + [v.register or "" for v in variables]
        if not all(
            _OTHER_CLOBBERS.fullmatch(name) or self.registers.fullmatch(name.lower()) for name in names
        ):
            return True
        letters = {operand.constraint.text.lstrip("=+&%") for operand in statement.operands}
        return not letters.isdisjoint(self.alien_constraints)

    def refusals(self, statement: Statement, instructions: list[Instruction]) -> Iterator[Refusal]:
        """None, since the instructions' forms are not known well enough to be certain."""
        return iter(())

    def fields(self, instruction: Instruction, immediates: Collection[int]) -> Iterator[Field]:
        known = self.knows(instruction)
        place = self.place(instruction)
        bits = self.pointer_size * 8
        for position, argument in enumerate(instruction.arguments):
            value = expression_of(argument)
            if place and position == place.position % len(instruction.arguments):
                if value := _as_place(instruction, position):
                    quirks = place.settled_in_section, place.may_be_register
                    yield Field(instruction, value, place.use, bits, True, argument, position, *quirks)
            elif value and (isinstance(argument, Literal) or modifier_of(value) or not known):
                use = Use.ACCESS if isinstance(argument, Memory) else Use.ADDRESS
                yield Field(instruction, value, use, bits, False, argument, position)

    def relocation(self, field: Field, modifier: str | None) -> tuple[str, Kind] | None:
        place = self.place(field.item) if isinstance(field.item, Instruction) else None
        name = place.relocation if place and modifier is None else self.relocation_name(field, modifier)
        return self.relocations.named(name)


def modifier_of(value: Expression | None) -> str | None:
    while isinstance(value, Binary):
        value = value.left
    return value.modifier if isinstance(value, Modified) else None


def register_names(instruction: Instruction) -> Iterator[str]:
    return (register.name for register in registers_in(*instruction.arguments))


def advised_register(reference: Reference, example: str) -> tuple[str, str]:
    """The one that the instruction fills anyway. Otherwise an example, and the words that say so."""
    item = reference.item
    first = item.arguments[0] if isinstance(item, Instruction) and item.arguments else None
    if isinstance(first, Register) and reference.field.use is Use.ADDRESS and is_allocated(first.name):
        return str(register_key(first)), ""
    return example, f" (with a free register for `{example}`)"


def canonical(register: str) -> str:
    """AArch64's `w3`, `x3` and `r3` are one."""
    return re.sub(r"^[wx](?=\d+$)", "r", register.lower())


def is_allocated(register: str) -> bool:
    """Whether the compiler may put an "r" operand there."""
    return _NOT_ALLOCATED.fullmatch(register) is None


def undeclared_registers(statement: Statement, listing: Listing) -> list[str]:
    """Those that a template names, and that are neither clobbers nor bound to its operands."""
    variables = (statement.variables.get(operand.bare) for operand in statement.operands)
    declared = statement.clobber_names + [v.register for v in variables if v and v.register]
    names = dict.fromkeys(name for each in listing.instructions for name in register_names(each))
    return [name for name in names if is_allocated(name) and canonical(name) not in map(canonical, declared)]


def register_key(argument: Argument | None) -> str | int | None:
    """Equal for arguments that are one register, whatever its width: `w3` and `x3`, or `%w0` and `%0`."""
    if isinstance(argument, Placeholder):
        return argument.number
    name = argument.name if isinstance(argument, Register) else argument and _word(argument)
    return re.sub(r"^w(?=\d+$)", "x", name) if name and not isinstance(argument, Memory) else None


def source_register(instruction: Instruction) -> Argument | None:
    """What the low half of an address is added to: a base register, or else the second argument."""
    second = instruction.arguments[1] if len(instruction.arguments) > 1 else None
    return second.base if isinstance(second, Memory) else second


def last_to_set(register: Argument | None, user: Instruction, listing: Listing) -> Instruction | None:
    """The nearest instruction before `user` that has the register first, with no label or gap between."""
    key = register_key(register)
    for position in range(listing.positions[user] - 1, -1, -1):
        item = listing.items[position]
        if key is None or not isinstance(item, Instruction):
            break
        if item.arguments and register_key(item.arguments[0]) == key:
            return item
    return None


def names_place(instruction: Instruction, position: int = -1) -> bool:
    """Whether a load or store goes to a label, and not through a register or a literal pool."""
    arguments = instruction.arguments
    if any(isinstance(argument, Memory | Literal) for argument in arguments):
        return False
    return -len(arguments) <= position < len(arguments)


def _word(argument: Argument) -> str | None:
    if isinstance(argument, Direct) and isinstance(argument.value, Name):
        return argument.value.text.lower()
    if isinstance(argument, Memory) and isinstance(argument.base, Register):
        return argument.base.name
    return None


def _as_place(instruction: Instruction, position: int) -> Expression | None:
    argument = instruction.arguments[position]
    if isinstance(argument, Register):  # a symbol that is named like one: `adrp x0, s1`
        written = instruction.argument_text(position).text
        start = instruction.text.text.index(written, instruction.extents[position][0])
        return Name(written, start, start + len(written))
    if isinstance(argument, Placeholder):
        return argument if argument.modifier in _PRINTS_BARE_SYMBOL else None
    return argument.value if isinstance(argument, Direct | Immediate) else None
