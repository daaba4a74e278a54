"""What each relocation type means to a linker. Every target lists its own in a `relocations` module."""

from collections.abc import Callable, Mapping
from enum import Enum, auto
from typing import NamedTuple

from piclint.model.symbols import Kind, Use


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


class RelocationTable:
    def __init__(
        self,
        prefix: str,
        *groups: tuple[Kind | None, Use | None, str],
        fields: Mapping[int, Field],
        refinements: Mapping[int, Callable[[RelocationType, bytes], RelocationType]] | None = None,
    ) -> None:
        """Each group spells its types as `NAME=number`, with spaces between.

        `refinements` has the types whose meaning depends on the two bytes before the field.
        """
        self.prefix = prefix
        self.types = {
            int(number): RelocationType(prefix + name, kind, use)
            for kind, use, spellings in groups
            for name, number in (spelling.split("=") for spelling in spellings.split())
        }
        self._kinds = {known.name: known.kind for known in self.types.values() if known.kind}
        self.fields = fields
        self.refinements = refinements or {}

    def named(self, name: str | None) -> tuple[str, Kind] | None:
        """From a name without the prefix. Source and objects share the table, so they cannot disagree."""
        return None if name is None else (self.prefix + name, self._kinds[self.prefix + name])

    def name(self, number: int) -> str:
        return self.types[number].name if number in self.types else f"type {number}"
