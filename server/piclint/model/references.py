"""References to symbols, as predicted from assembly text."""

from dataclasses import dataclass

from piclint.model.assembly import Argument, Expression, Item
from piclint.model.statement import Operand
from piclint.model.symbols import Kind, Relocation, Symbol, Use
from piclint.model.traced import Traced


@dataclass(frozen=True)
class Field:
    """The part of an instruction or data directive that can hold a symbol's value."""

    item: Item
    value: Expression
    use: Use
    bits: int
    pc_relative: bool = False
    argument: Argument | None = None  # None in data
    position: int = 0  # among the item's arguments or values
    settled_in_section: bool = False  # every assembler fills it in itself for a label in the same section
    may_be_register: bool = False  # as in ARM's `blx name`, if `.req` made the name an alias


@dataclass(frozen=True, eq=False)
class Reference:
    field: Field
    symbol: Symbol
    relocation: Relocation
    text: Traced  # where the user named the symbol
    modifier: str | None = None  # such as "gotpcrel"
    addend: int | None = 0
    operand: Operand | None = None  # the "i" operand that names it, if the template does not

    @property
    def item(self) -> Item:
        return self.field.item

    @property
    def offset(self) -> str:
        """As it follows the symbol's name in advice."""
        return f"{self.addend:+}" if self.addend else ""

    @property
    def then_offset(self) -> str:
        """For advice that leads to the symbol's own address."""
        return f", then add {self.addend}" if self.addend else ""

    @property
    def kind(self) -> Kind:
        return self.relocation.kind
