"""The declarations of a language whose asm has no operands."""

from collections.abc import Iterable

from piclint.model.statement import Operand
from piclint.model.symbols import Symbol
from piclint.model.unit import Meaning, Shape


class KnownSymbols:
    def __init__(self) -> None:
        self.symbols: dict[str, Symbol] = {}

    def look_ahead(self, names: Iterable[str]) -> None:
        pass

    def symbol(self, name: str) -> Symbol | None:
        return self.symbols.get(name)

    def by_source_name(self, name: str) -> Symbol | None:
        return self.symbols.get(name)

    def meaning(self, operand: Operand) -> Meaning:
        return Meaning(Shape.OTHER)
