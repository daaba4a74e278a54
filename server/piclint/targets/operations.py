"""What an instruction of a load-store machine does, read from its target's `effects.txt`.

A row of that file is `roles | traits | mnemonics`.

    roles      of the leading arguments: w written, m read and written, r read. The rest are read.
               `?` says that the effects are not known.
    traits     load, store, whole (it moves whole registers), sets and tests (the flags), merges (it keeps
               a part of its destination), copy, add, subtract, cancels (two equal sources do not matter),
               rotate, idempotent (two equal sources give that value),
               early (its destination may be none of its sources), jump, branch, call, return, trap, system
    mnemonics  regular expressions. The first row that matches wins.
"""

import re
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from enum import Enum, auto
from functools import cache
from importlib import resources
from typing import NamedTuple, TypeAlias

from piclint.model.assembly import (
    Argument,
    Direct,
    Immediate,
    Instruction,
    Literal,
    Memory,
    Name,
    Number,
    Option,
    Placeholder,
    Register,
)
from piclint.targets.processor import Processor

FLAGS = "cc"
# A register's family, or an operand's number.
Holder: TypeAlias = str | int

_HOLDER = re.compile(r"\u27e6[a-zA-Z]*(\d+)\u27e7|(?<![\w.])([a-z]\w*)(?:[.\w]*\s*-\s*([a-z]+\d+|lr|ip))?")
_ROTATE = re.compile(r"ror\s*#\s*(\d\d?)\s*")
_LANE = re.compile(r"\[\s*[^\]\s]")


class Control(Enum):
    NEXT = auto()
    JUMP = auto()
    CALL = auto()
    RETURN = auto()
    TRAP = auto()
    SYSTEM = auto()


class Transfer(NamedTuple):
    """An access to memory."""

    address: Argument  # with a register, or else an operand or a symbol
    loads: bool
    stores: bool
    whole: tuple[tuple[Holder, int], ...] = ()  # the registers that lie there in turn, with their sizes
    advance: Argument | None = None  # what is added to the base afterwards


class Operation(NamedTuple):
    reads: tuple[Holder, ...] = ()
    writes: tuple[Holder, ...] = ()
    merges: bool = False  # a part of what it writes may stay
    conditional: bool = False
    control: Control = Control.NEXT
    goal: Argument | None = None
    transfer: Transfer | None = None
    terms: tuple[tuple[int, Argument], ...] = ()  # if it only adds these up: each with its sign
    rotation: int = 0  # by how many bits their sum is then turned to the right
    early: tuple[Holder, ...] = ()  # what it writes before it has read the rest
    condition: int = 0  # where that is known, a number that the opposite condition has the negative of

    @property
    def is_copy(self) -> bool:
        return len(self.terms) == 1 and not self.rotation


class Row(NamedTuple):
    roles: str
    traits: frozenset[str]


_CONTROLS = {each.name.lower(): each for each in Control} | {"branch": Control.JUMP}


class LoadStoreProcessor(Processor):
    stack_pointer = "sp"
    link: str
    has_post_index = True  # whether an argument after the address is added to its base
    aliases: Mapping[str, str]  # to the names that `is_register` knows
    preserving_calls: tuple[str, ...] = ()  # helpers that change only their result

    @abstractmethod
    def is_register(self, name: str) -> bool: ...

    @abstractmethod
    def size_of(self, name: str) -> int | None:
        """In bytes, of each family that a register's name covers. None if it is not all that matters."""

    @abstractmethod
    def operation(self, instruction: Instruction) -> Operation | None:
        """None where the effects are not known."""

    def spellings(self, family: str) -> list[str]:
        return [family, *(alias for alias, name in self.aliases.items() if name == family)]

    def row(self, mnemonic: str) -> Row | None:
        return _row(type(self).__module__.rpartition(".")[0], mnemonic)

    def described(self, instruction: Instruction, row: Row | None) -> Operation | None:
        """As far as the table tells."""
        if row is None or row.roles == "?" or len(row.roles) > len(instruction.arguments):
            return None
        arguments, traits = instruction.arguments, row.traits
        control = next((_CONTROLS[trait] for trait in traits if trait in _CONTROLS), Control.NEXT)
        reads: list[Holder] = [FLAGS] * ("tests" in traits)
        writes: list[Holder] = [FLAGS] * ("sets" in traits)
        merges = "merges" in traits
        for position, role in enumerate(row.roles.ljust(len(arguments), "r")):
            holders = self.holders(instruction, position)
            if role != "r" and not isinstance(arguments[position], Register | Placeholder | Option):
                return None  # an alias, or another form
            reads += holders * (role != "w")
            writes += holders * (role != "r")
            merges |= role == "w" and has_lane(instruction, position)
        if "cancels" in traits and _repeats_source(instruction):
            reads = [each for each in reads if each == FLAGS]
        transfer = self._transfer(instruction, row) if traits & {"load", "store"} and arguments else None
        if transfer and transfer.advance and isinstance(transfer.address, Memory) and transfer.address.base:
            writes += self.held(transfer.address.base)
        goal = arguments[-1] if arguments and control in (Control.JUMP, Control.CALL) else None
        rotation = _rotation(instruction, traits)
        terms = self._terms(instruction, traits, rotation)
        early = tuple(self.holders(instruction, 0)) if "early" in traits else ()
        conditional = "branch" in traits
        return Operation(
            (*reads,), (*writes,), merges, conditional, control, goal, transfer, terms, rotation, early
        )

    def held(self, argument: Register | Placeholder) -> tuple[Holder, ...]:
        return (argument.number,) if isinstance(argument, Placeholder) else self.families(argument.name)

    def holders(self, instruction: Instruction, position: int) -> list[Holder]:
        """All that an argument names: in a list, an address or a shift too."""
        argument = instruction.arguments[position]
        if isinstance(argument, Direct) and isinstance(argument.value, Name):
            return []
        names = self._names(instruction, position)
        return [h for name in names for h in ((name,) if isinstance(name, int) else self.families(name))]

    def _names(self, instruction: Instruction, position: int) -> Iterator[Holder]:
        for number, first, last in _HOLDER.findall(instruction.argument_text(position).text.lower()):
            first, last = self.aliases.get(first, first), self.aliases.get(last, last)
            if number:
                yield int(number)
            elif self.is_register(first):
                yield from _range(first, last) if self.is_register(last) else [first]

    def laid_out(self, instruction: Instruction, positions: range) -> tuple[tuple[Holder, int], ...]:
        """The registers of some arguments with their sizes, or nothing if any is only there in part."""
        found: list[tuple[Holder, int | None]] = []
        for name in (name for position in positions for name in self._names(instruction, position)):
            if isinstance(name, int):
                found.append((name, self.word))
            else:
                found += [(family, self.size_of(name)) for family in self.families(name) or ("",)]
        whole = tuple((holder, size) for holder, size in found if size)
        has_lanes = any(has_lane(instruction, position) for position in positions)
        return whole if len(whole) == len(found) and not has_lanes else ()

    def _transfer(self, instruction: Instruction, row: Row) -> Transfer | None:
        arguments = instruction.arguments
        at = next((n for n, each in enumerate(arguments) if isinstance(each, Memory)), len(arguments) - 1)
        address = arguments[at]
        advance: Argument | None = None
        if isinstance(address, Literal):
            return None
        whole = self.laid_out(instruction, range(at)) if "whole" in row.traits else ()
        if isinstance(address, Memory) and is_written_back(instruction, at):
            size = Number(sum(size for _, size in whole))
            known = address.displacement or (size if whole else None)
            advance = address.index or (Immediate(known) if known else Option("some"))
        elif isinstance(address, Memory) and at + 1 < len(arguments) and self.has_post_index:
            advance = arguments[at + 1] if at + 2 == len(arguments) else Option("some")
        return Transfer(address, "load" in row.traits, "store" in row.traits, whole, advance)

    def _terms(
        self, instruction: Instruction, traits: frozenset[str], rotation: int
    ) -> tuple[tuple[int, Argument], ...]:
        arguments = instruction.arguments
        is_whole = all(self.size_of(each.name) for each in arguments if isinstance(each, Register))
        if not is_whole or any(has_lane(instruction, n) for n in range(len(arguments))):
            return ()
        is_repeat = "idempotent" in traits and len(arguments) == 3 and _repeats_source(instruction)
        if rotation or is_repeat or ("copy" in traits and len(arguments) == 2):
            return ((1, arguments[1]),)
        if traits & {"add", "subtract"} and len(arguments) in (2, 3):
            return (1, arguments[-2]), (1 if "add" in traits else -1, arguments[-1])
        return ()

    def completed(self, operation: Operation) -> Operation:
        """With what the conventions say of a call."""
        result = (self.kernel.arguments[0],)
        if operation.control is Control.SYSTEM:
            return operation._replace(reads=(self.kernel.number,), writes=result)
        if operation.control is not Control.CALL:
            return operation
        goal = operation.goal
        is_helper = isinstance(goal, Direct) and getattr(goal.value, "text", "") in self.preserving_calls
        destroyed = result if is_helper else sorted(self.convention.scratch)
        return operation._replace(writes=(self.link, *destroyed, *self.flags))


def has_lane(instruction: Instruction, position: int) -> bool:
    if isinstance(instruction.arguments[position], Memory):
        return False
    return _LANE.search(instruction.argument_text(position).text) is not None


def is_written_back(instruction: Instruction, position: int) -> bool:
    return instruction.argument_text(position).text.endswith("!")


def _rotation(instruction: Instruction, traits: frozenset[str]) -> int:
    """Valgrind marks its requests with rotations that add up to none."""
    last = instruction.arguments[-1] if len(instruction.arguments) == 3 else None
    if "rotate" in traits and isinstance(last, Immediate) and isinstance(last.value, Number):
        return last.value.value
    shift = _ROTATE.fullmatch(last.text) if "copy" in traits and isinstance(last, Option) else None
    return int(shift[1]) if shift else 0


def _repeats_source(instruction: Instruction) -> bool:
    count = len(instruction.arguments)
    return count > 1 and len({instruction.argument_text(n).text for n in (count - 2, count - 1)}) == 1


def _range(first: str, last: str) -> list[str]:
    """`r4-r7`. One of vector registers may wrap round."""
    ends = [re.fullmatch(r"([a-z]+)(\d+)", name) for name in (first, last)]
    if not ends[0] or not ends[1] or ends[0][1] != ends[1][1]:
        return [first, last]
    start, count = int(ends[0][2]), (int(ends[1][2]) - int(ends[0][2])) % 32 + 1
    return [f"{ends[0][1]}{(start + n) % 32}" for n in range(count)]


@cache
def _row(package: str, mnemonic: str) -> Row | None:
    return next((row for pattern, row in _rows(package) if pattern.fullmatch(mnemonic)), None)


@cache
def _rows(package: str) -> list[tuple[re.Pattern[str], Row]]:
    rows = []
    for line in resources.files(package).joinpath("effects.txt").read_text("utf-8").splitlines():
        if line and not line.startswith("#"):
            roles, traits, mnemonics = line.split("|", 2)
            row = Row(roles.strip(" -"), frozenset(traits.split()))
            rows.append((re.compile("|".join(mnemonics.split())), row))
    return rows
