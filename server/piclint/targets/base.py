"""What piclint must know about an instruction set."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from enum import IntEnum
from functools import cache
from importlib import resources
from typing import NamedTuple

from piclint.model.assembly import Instruction, Listing, Refusal
from piclint.model.build import Build
from piclint.model.compiler import ObjectFormat
from piclint.model.predefined import Predefined
from piclint.model.references import Field, Reference
from piclint.model.statement import Statement
from piclint.model.symbols import Kind, Symbol
from piclint.targets.processor import Processor
from piclint.targets.relocations import RelocationTable
from piclint.targets.vocabulary import Vocabulary

DATA_SIZES = {
    **dict.fromkeys([".byte", ".dc.b"], 1),
    **dict.fromkeys([".short", ".hword", ".2byte", ".value", ".dc.w"], 2),
    **dict.fromkeys([".long", ".int", ".4byte", ".dc.l"], 4),
    **dict.fromkeys([".quad", ".8byte"], 8),
}


class Evidence(IntEnum):
    """What one instruction says about whether its code is meant for a target."""

    IMPOSSIBLE = -1  # one of this family's mnemonics, with another's arguments
    ALIEN = 0  # no instruction of this family
    UNLIKELY = 1  # it assembles, but was surely written for a sibling: `(%esp)` on x86-64
    NEUTRAL = 2  # several families could own it: `nop`, `call f`
    OWN = 3  # it has a register or a form that only this family has


class PicSpellings(NamedTuple):
    """For advice on a binary, whose source is not at hand."""

    relative: str = "an offset"
    through_got: str = "the GOT"
    through_plt: str = "`b` or `bl`"


class Target(ABC):
    name: str
    aliases: tuple[str, ...]  # accepted by --target
    triple_machines: str  # how a triple may start, as a regular expression; it outranks the aliases
    own_flags: str  # those that only its compilers take, as a regular expression
    # Words that name this target in folders and configuration macros: "x86" in `ARCH_X86`.
    words: frozenset[str]
    triplet: str  # of Debian's cross compiler
    debian_architecture: str
    hosts: tuple[str, ...]  # the machines, as `uname -m` starts them, whose plain gcc serves it
    gcc_flags: tuple[str, ...] = ()  # what that gcc needs for it
    elf_machine: int
    relocations: RelocationTable
    pointer_size: int
    processor: Processor
    macros: Mapping[str, str]  # predefined by gcc
    # Predefined macros that are unknown where no flags are, as a regular expression.
    feature_macros: str
    telltale: str  # registers that suggest that a text is written for it, as a regular expression
    privileged: str  # instructions that only a kernel or firmware runs, as a regular expression
    comment: str  # the assembler's comments besides /* */, as a regular expression
    separator = ";"  # between the statements of one line
    object_format = ObjectFormat.ELF  # `platforms.target_of` makes copies for the others
    data_sizes: Mapping[str, int]
    encodings: Mapping[bytes, str] = {}  # the mnemonics of instructions that are often written as data
    has_dialects: bool = False  # whether templates may hold {one|another}
    # Whether naming _GLOBAL_OFFSET_TABLE_ gives its distance from the PC.
    got_symbol_is_relative: bool = False
    immediate_constraints: str  # the letters that allow nothing but a constant
    pic_spellings: PicSpellings
    # For hovers: its own constraints, and how its own operand modifiers print an operand.
    constraint_meanings: Mapping[str, str]
    modifier_meanings: Mapping[str, str]
    vocabulary: Vocabulary

    @abstractmethod
    def machine_under(self, triple: str, flags: Sequence[str]) -> str:
        """The target that its compiler builds for with these -m flags, or the name of another machine."""

    @abstractmethod
    def predefine(self, macros: Predefined, build: Build) -> None:
        """Corrects `macros` by a recorded command's triple and flags, and doubts what they leave open."""

    def is_big_endian(self, build: Build) -> bool:
        return False

    def initial_modes(self, build: Build) -> frozenset[str]:
        return frozenset()

    def modes_after(self, directive: str, argument: str, modes: frozenset[str]) -> frozenset[str]:
        """Apply a directive that is particular to this target, such as `.intel_syntax`."""
        return modes

    @abstractmethod
    def grammar(self, modes: frozenset[str]) -> str:
        """The name of the Lark grammar for instructions."""

    def is_bare_register(self, word: str) -> bool:
        """Whether a word is a register after `.att_syntax noprefix`."""
        return False

    def is_branch(self, mnemonic: str) -> bool:
        """Whether a bare symbol is a place to go to, in a syntax where it is otherwise a memory access."""
        return False

    @abstractmethod
    def evidence(self, instruction: Instruction) -> Evidence: ...

    def lookalike(self, instructions: list[Instruction]) -> str | None:
        """An unsupported machine for which these could be written just as well."""
        return None

    @abstractmethod
    def has_alien_operands(self, statement: Statement) -> bool:
        """Whether the clobbers or register variables name another machine's registers."""

    def has_siblings_habits(self, statement: Statement, instructions: list[Instruction]) -> bool:
        """Whether the sizes of its operands suit only the other width of this family."""
        return False

    @abstractmethod
    def knows(self, instruction: Instruction) -> bool:
        """Whether the mnemonic is known, so that its arguments can be judged."""

    @abstractmethod
    def refusals(self, statement: Statement, instructions: list[Instruction]) -> Iterator[Refusal]:
        """What the compiler or assembler will certainly refuse."""

    @abstractmethod
    def fields(self, instruction: Instruction, immediates: Collection[int]) -> Iterator[Field]:
        """Where the instruction may hold a symbol. `immediates` numbers the operands that are constants."""

    @abstractmethod
    def relocation(self, field: Field, modifier: str | None) -> tuple[str, Kind] | None:
        """The relocation for a symbol in a field, or None if the modifier is not known."""

    def resolves_in_section(self, field: Field) -> bool:
        """Whether gas, unlike clang, settles this field itself for a global label in the same section."""
        return False

    def needs_gas(self, instruction: Instruction) -> bool:
        """Whether clang's assembler is known to refuse a spelling that gas takes."""
        return False

    def function_start(self, value: int) -> int:
        """The address that a function symbol's value stands for."""
        return value

    def index_stride(self, before: bytes) -> int:
        """The scale of an index that is added to a field, from the two bytes before it. 0 for none."""
        return 0

    def broken_tls_sequence(self, reference: Reference, listing: Listing, build: Build) -> str | None:
        """What is wrong with the instructions around a thread-local reference, as a message."""
        return None

    def misused_got(self, reference: Reference, listing: Listing) -> str | None:
        """What is wrong with a pair of instructions that goes through the GOT, as a message."""
        return None

    @abstractmethod
    def takes_address(self, symbol: Symbol, constraint: str, build: Build) -> bool:
        """Whether the build's compiler accepts `&symbol` for one of the `immediate_constraints`."""

    @abstractmethod
    def advice(self, rule: str, reference: Reference, binds_locally: bool) -> str:
        """How to write the reference in assembly alone, without help from the compiler."""


@cache
def listed_mnemonics(package: str) -> frozenset[str]:
    return frozenset(resources.files(package).joinpath("mnemonics.txt").read_text("utf-8").split())
