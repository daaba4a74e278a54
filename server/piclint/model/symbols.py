"""Symbols, the ways in which code refers to them, and what a unit declares of them."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple, Protocol

from piclint.model.source import Place, Span
from piclint.model.statement import Operand

GOT_SYMBOL = "_GLOBAL_OFFSET_TABLE_"

ANONYMOUS = "_GLOBAL__N_1"  # an unnamed namespace, in a C++ symbol


class Binding(Enum):
    LOCAL = auto()  # static, hidden, protected, or a label that is not global
    EXPORTED = auto()  # defined here, with default visibility
    EXTERN = auto()  # only declared, so it may be defined anywhere
    CONSTANT = auto()  # a number with a name, which no loader moves
    UNKNOWN = auto()


@dataclass(frozen=True)
class Symbol:
    name: str  # as the assembler sees it
    binding: Binding = Binding.UNKNOWN
    defined: bool = False
    weak: bool = False
    function: bool | None = None
    thread_local: bool | None = None
    # The rest is known only from source.
    declaration: Span | None = None
    known_from: Span | None = None  # where its first declaration stands, outside any macro
    in_function: bool = False  # only functions declare it, each for itself
    source_name: str | None = None  # how the source language spells it; None for an assembler label
    static: bool = False
    common: bool = False  # `.comm`, which gives way to another unit's definition
    protected: bool = False
    imported: bool = False  # declared `dllimport`
    placed: bool = False  # an attribute picks its section
    renamed: bool = False  # an asm label gives its name
    size: int | None = None  # in bytes on a 64-bit target; None behind a struct, a typedef or an open bound
    array: bool = False
    const: bool = False
    macros: frozenset[str] = frozenset()  # the words of its declarations that are macros, or may be
    discardable: bool = False  # a static that the compiler sees no reason to keep
    unused: bool = False  # defined here, and neither used nor marked to be kept
    link_name: str | None = None  # if it is not `name`, as in Pascal; empty if it is not known
    # Only the whole library shows these.
    definitions: tuple[Place, ...] = ()  # in other units
    foreign: bool = False  # no unit defines it
    seems_hidden: bool = False  # as in `Linkage`

    @property
    def shown_name(self) -> str:
        return self.source_name or self.name


class Definition(NamedTuple):
    """One unit's. `EXTERN` leaves its visibility open, and `UNKNOWN` even whether there is one."""

    binding: Binding
    place: Place | None = None
    beside_main: bool = False
    common: bool = False


class Linkage(NamedTuple):
    """What the other units make of a name. With `EXTERN`, they do not decide how it binds."""

    binding: Binding = Binding.EXTERN
    places: tuple[Place, ...] = ()
    is_foreign: bool = False
    seems_hidden: bool = False  # no definition settles it, but some file says so
    seems_macro: bool = False  # no unit defines it, and some file has a macro of that name


class Kind(Enum):
    """The classes of relocation that a linker treats alike, on every target."""

    ABSOLUTE = auto()  # a whole address, which the loader can patch
    ABSOLUTE_NARROW = auto()  # part of an address, or one in too few bits; no loader patches these
    PC_RELATIVE = auto()  # with `Use.CALL`, a branch that cannot go through the PLT
    GOT_RELATIVE = auto()  # the symbol's own distance from the GOT
    GOT_SLOT = auto()  # the symbol's slot, found from the PC or the GOT's address
    GOT_SLOT_ABSOLUTE = auto()  # the symbol's slot, by its absolute address
    GOT_BASE = auto()  # the distance to the GOT itself
    PLT = auto()  # a branch that the linker may route through the PLT
    TLS_LOCAL_EXEC = auto()
    TLS_INITIAL_EXEC = auto()
    TLS_INITIAL_EXEC_ABSOLUTE = auto()  # initial-exec, by the slot's absolute address
    TLS_DYNAMIC = auto()  # general-dynamic, local-dynamic and descriptors
    CONSTANT = auto()  # known at link time wherever the module is loaded: a size, an offset in a page

    @property
    def is_tls(self) -> bool:
        return self.name.startswith("TLS_")


class Use(Enum):
    ACCESS = auto()  # an instruction reads or writes the memory
    ADDRESS = auto()  # an instruction takes the address
    CALL = auto()  # a call or a jump
    DATA = auto()  # a data directive stores it


@dataclass(frozen=True)
class Section:
    name: str
    loaded: bool = True
    writable: bool = False


@dataclass(frozen=True)
class Relocation:
    """A reference as the linker meets it, whether predicted from source or read from an object."""

    name: str  # such as R_386_32
    kind: Kind
    use: Use | None
    section: Section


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
