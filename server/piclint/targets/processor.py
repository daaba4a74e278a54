"""A target's registers, constraints and calling convention, in the terms that the analysis asks for them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from piclint.model.build import Build


class Constraint(NamedTuple):
    """All the alternatives together."""

    registers: frozenset[str]  # by family
    memory: bool
    constant: bool
    matches: int | str | None  # the output whose place an input shares, by number or name
    updated: bool  # `+`
    early: bool  # `&`
    pair: bool  # it may take both its registers at once, as x86's "A" does
    flag: bool  # "=@ccz"


class Convention(NamedTuple):
    arguments: frozenset[str]
    results: frozenset[str]
    scratch: frozenset[str]  # the general registers that a call may destroy


class Kernel(NamedTuple):
    """How Linux takes a system call."""

    number: str
    arguments: tuple[str, ...]
    last_calls: tuple[int, ...]  # exit, exit_group and sigreturn
    mapping_calls: tuple[int, ...]  # mmap and the like, which take an address and do not look behind it


class Effects(NamedTuple):
    """Of an instruction. Besides these, a push, pop, call or return moves the stack pointer."""

    arguments: str  # for each: "r" read, "w" written, "m" both, "a" only its address is used
    reads: tuple[str, ...] = ()  # implicit registers by their exact names, and flags
    writes: tuple[str, ...] = ()
    stores_through: str | None = None  # the register that points at memory written implicitly

    def reads_argument(self, position: int) -> bool:
        return self.arguments[position] in "rm"

    def writes_argument(self, position: int) -> bool:
        return self.arguments[position] in "wm"


class Processor(ABC):
    """A family is one name for all the widths of a register."""

    word: int
    general: tuple[str, ...]  # those that a compiler allocates
    stack_pointer: str
    frame_pointers: tuple[str, ...]
    by_number: tuple[str, ...]  # in the order of gcc's own numbers
    ambient: frozenset[str]  # they mean something in any function, so reading one needs no operand
    flags: frozenset[str]
    declares_flags = False  # whether a statement that changes them must say "cc"
    sets_flags_unasked = False  # whether an instruction may, in a mode that only the compiler knows
    convention: Convention
    argument_order: tuple[str, ...]  # where a function finds its first integer arguments
    kernel: Kernel
    kept_vectors: frozenset[str] = frozenset()  # a function has to keep them for its caller
    optional: frozenset[str] = frozenset()  # vector registers that some processors lack
    families_per_vector = 1  # how many the widest operand covers
    reaches_near_data = False  # whether a static's address takes no register
    keeps_frame_pointer = False  # whether every function has one without optimisation
    lends_frame_pointer = False  # whether a function that keeps one may still name it as a clobber
    clang_addresses_apart = False  # whether clang takes a register for each "m", even for one in the frame
    has_operand_pairs = False  # whether a wide variable takes the register after its own too

    @abstractmethod
    def constraint(self, text: str) -> Constraint: ...

    @abstractmethod
    def families(self, name: str) -> tuple[str, ...]:
        """What a register's name covers, as a template spells it."""

    def named(self, name: str) -> tuple[str, ...]:
        """The same for a clobber or a register variable, which may give gcc's number for it."""
        found = (family for number, family in enumerate(self.by_number) if str(number) == name)
        return tuple(found) or self.families(name)

    def spellings(self, family: str) -> Iterable[str]:
        """The names under which a variable may be bound to a general register."""
        return (family, "%" + family)

    def clobbers(self, families: Sequence[str]) -> list[str]:
        """The names for a clobber list."""
        return list(families)

    def name(self, family: str) -> str:
        """As assembly spells it."""
        return family

    @abstractmethod
    def is_vector(self, family: str) -> bool:
        """Floating-point and mask registers count too."""

    @abstractmethod
    def types_in(self, family: str) -> str:
        """The C types that ask for a vector register by name, as a regular expression."""

    @abstractmethod
    def is_used_unasked(self, family: str, build: Build) -> bool:
        """Whether the compiler takes a vector register for floating point, or for code that it vectorises."""

    def takes_register_for(self, is_near: bool, build: Build) -> bool:
        """Whether a global's address does."""
        return True

    def is_always_known(self, family: str) -> bool:
        """Whether the compilers take a vector register as a clobber, whatever the flags."""
        return True


def constraint_of(
    text: str, prefixes: str, registers_of: Callable[[str], Iterable[str]], memory: str, constant: str
) -> Constraint:
    """`prefixes` are the letters that start a name of two. The last two list what allows those places."""
    flag = "@cc" in text
    letters, _, named = ("" if flag else text).partition("[")
    remaining = iter(letters)
    names = [letter + next(remaining, "") if letter in prefixes else letter for letter in remaining]
    digits = "".join(filter(str.isdecimal, letters.partition(",")[0]))
    return Constraint(
        frozenset(family for name in names for family in registers_of(name)),
        memory=any(name[0] in memory for name in names),
        constant=any(name[0] in constant for name in names),
        matches=named.partition("]")[0] or (int(digits[:3]) if digits else None),
        updated="+" in text,
        early="&" in text,
        pair=False,
        flag=flag,
    )


def numbered(letters: str, start: int, stop: int) -> tuple[str, ...]:
    return tuple(f"{letters}{n}" for n in range(start, stop))
