"""What a unit declares, as the analysis asks for it."""

from collections.abc import Iterable
from enum import Enum, auto
from typing import NamedTuple, Protocol

from piclint.model.statement import Operand
from piclint.model.symbols import Symbol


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
