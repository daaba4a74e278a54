"""What each relocation type means to a linker. Every target lists its own in a `relocations` module."""

from collections.abc import Callable, Mapping
from enum import Enum, auto
from functools import cache
from importlib import import_module
from typing import NamedTuple

from piclint.model.symbols import Kind, Use
from piclint.targets import HOMES


class RelocationType(NamedTuple):
    name: str
    kind: Kind | None  # None for the types that only a loader meets
    use: Use | None = None  # where the type alone shows it


class Operation(Enum):
    SET = auto()
    ADD = auto()
    SUBTRACT = auto()


class Field(NamedTuple):
    """A plain number that a relocation fills in, as in data and debug information."""

    bits: int | None  # None for a ULEB128, which keeps its length
    operation: Operation = Operation.SET


class RelocationTable(NamedTuple):
    types: Mapping[int, RelocationType]
    fields: Mapping[int, Field]
    # Types whose meaning depends on the instruction: each is given the two bytes before the field.
    refinements: Mapping[int, Callable[[RelocationType, bytes], RelocationType]]

    def name(self, number: int) -> str:
        return self.types[number].name if number in self.types else f"type {number}"


def relocation_types(prefix: str, *groups: tuple[Kind | None, Use | None, str]) -> dict[int, RelocationType]:
    """Each group spells its types as `NAME=number`, with spaces between."""
    return {
        int(number): RelocationType(prefix + name, kind, use)
        for kind, use, spellings in groups
        for name, number in (spelling.split("=") for spelling in spellings.split())
    }


@cache
def relocation_table(target: str | None) -> RelocationTable:
    """Empty for None, a machine that is none of the targets."""
    if target is None:
        return RelocationTable({}, {}, {})
    package, name = HOMES[target]
    table: RelocationTable = getattr(import_module(f"piclint.targets.{package}.relocations"), name.upper())
    return table
