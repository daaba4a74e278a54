"""What a language's reader makes of one source file and all that it includes."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple, Protocol, TypeAlias

from piclint.model.build import Build
from piclint.model.findings import Unchecked
from piclint.model.statement import Operand, Statement
from piclint.model.symbols import Symbol

# Values to try for macros that a missing header may define, sorted by name. None means undefined.
Assumptions: TypeAlias = tuple[tuple[str, int | None], ...]


class Shape(Enum):
    """What an operand's expression is, casts and constant offsets aside."""

    NAME = auto()  # x
    PART = auto()  # x.field, x[i], *x: of x itself if that is an array or struct, else of what it points at
    ADDRESS = auto()  # &x, &x.field, &x[3]
    LITERAL_ADDRESS = auto()  # "text", &&label
    OTHER = auto()


class Meaning(NamedTuple):
    shape: Shape
    name: str | None = None


class Declarations(Protocol):
    """The unit's symbols. They are looked up on demand, since few units have asm that names one."""

    def look_ahead(self, names: Iterable[str]) -> None:
        """Say which names will be asked for, so that one pass can find them all."""

    def symbol(self, name: str) -> Symbol | None:
        """By the name that the assembler sees."""

    def by_source_name(self, name: str) -> Symbol | None: ...

    def meaning(self, operand: Operand) -> Meaning: ...


class Reader(Protocol):
    """Reads one language. It lives for many units, so that it can keep what they share."""

    def read(self, path: str, build: Build, assumptions: Assumptions) -> "Unit":
        """Raises `InputError` or `LimitError` if the unit's own file cannot be read."""

    def forget(self, path: str) -> None:
        """The file has changed, or is not needed again."""


class Branch(NamedTuple):
    """One branch of a preprocessor conditional."""

    path: str
    line: int


# Branches that hang on guessed macros and may bear on asm, each with the values that would take it.
UntakenBranches: TypeAlias = frozenset[tuple[Branch, Assumptions]]


class Batch:
    """Statements in a row. Units that read a part of a header alike hold the same batch for it."""

    def __init__(self, statements: tuple[Statement, ...], header: str | None = None) -> None:
        self.statements = statements
        self.header = header  # None for the unit's own
        # The files that they stand in. One that is included in the middle of a declaration adds its own.
        self.paths = tuple(dict.fromkeys(each.keyword.origin.outermost.file.path for each in statements))


class Trail(NamedTuple):
    """What a part of a header adds to the `Unit` fields of these names."""

    included: frozenset[str] = frozenset()
    unchecked: frozenset[Unchecked] = frozenset()
    taken: frozenset[Branch] = frozenset()
    untaken: UntakenBranches = frozenset()


@dataclass(eq=False)
class Unit:
    statements: list[Statement]
    declarations: Declarations
    unchecked: list[Unchecked] = field(default_factory=list)
    # Every file that was read besides the unit's own, outside the system's folders.
    included: frozenset[str] = frozenset()
    # What its #include lines name, dead branches too. Empty if a missing header leaves those in doubt, or if
    # a compile database says which files are used.
    mentioned: frozenset[str] = frozenset()
    header_missing: bool = False
    rejected: bool = False  # it reached an #error, so it is not meant for this build
    wanting: str | None = None  # for such a unit, why its own file is unchecked if no build reads asm in it
    system_folders: tuple[str, ...] = ()  # each with a final slash
    taken: frozenset[Branch] = frozenset()  # the branches that a guess took
    untaken: UntakenBranches = frozenset()
    # From a reader that records headers: the statements again, and what the fields above leave out.
    # A unit of the Linux kernel has a thousand statements from headers, nearly all as in the last unit.
    batches: list[Batch] = field(default_factory=list)
    trails: list[Trail] = field(default_factory=list)
    # For the cache: every header whose text bears on it, if the reader keeps headers from unit to unit.
    opened: Callable[[], Iterable[str]] = tuple
