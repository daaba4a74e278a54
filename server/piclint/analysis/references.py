"""Predicts the relocations that a statement will leave in its object."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from piclint.analysis.symbols import Symbols, is_private_label
from piclint.assembly.arithmetic import Term, as_sum
from piclint.assembly.lines import unknown_word
from piclint.model.assembly import (
    Data,
    Instruction,
    Item,
    Label,
    Listing,
    Modified,
    Name,
    leaves,
    readable,
)
from piclint.model.references import Field, Reference
from piclint.model.statement import Operand, Statement
from piclint.model.symbols import GOT_SYMBOL, Binding, Kind, Relocation, Shape, Symbol, Use
from piclint.model.traced import Traced
from piclint.platforms import PLATFORMS
from piclint.targets.base import Target

# The linker defines these in the module that names them.
_FROM_THE_LINKER = (GOT_SYMBOL, "_DYNAMIC", "__ehdr_start")


class _Address(NamedTuple):
    """A term of a sum that stands for an address."""

    symbol: Symbol
    text: Traced
    section: str | None  # known for labels only
    operand: Operand | None = None


def immediate_addresses(statement: Statement, target: Target, symbols: Symbols) -> dict[int, Symbol]:
    """By operand number, the symbols whose addresses are passed with a constraint such as "i"."""
    found = {}
    for number, operand in enumerate(statement.operands):
        letters = set(operand.constraint.text) - set(",%?- ")
        if operand.number is None and letters and letters <= set(target.immediate_constraints):
            symbol = _addressed_symbol(operand, statement, symbols)
            if symbol is not None:
                found[number] = symbol
    return found


def _addressed_symbol(operand: Operand, statement: Statement, symbols: Symbols) -> Symbol | None:
    shape, name = symbols.meaning(operand)
    if shape is Shape.LITERAL_ADDRESS:
        return Symbol(operand.expression.text[1:-1].strip(), Binding.LOCAL, defined=True)
    if name is None or shape not in (Shape.NAME, Shape.ADDRESS):
        return None
    variable = statement.variables.get(name)
    if variable is not None and variable.storage != "extern":
        if variable.storage != "static" or not (shape is Shape.ADDRESS or variable.array):
            return None
        return Symbol(
            name, Binding.LOCAL, True, declaration=variable.declaration, source_name=name, static=True
        )
    symbol = symbols.by_source_name(name)
    if shape is Shape.ADDRESS:
        return symbol or Symbol(name, source_name=name)
    return symbol if symbol is not None and (symbol.function or symbol.array) else None


class Predictor:
    def __init__(self, statement: Statement, listing: Listing, target: Target, symbols: Symbols) -> None:
        self._statement = statement
        self._listing = listing
        self._target = target
        self._symbols = symbols
        labels = enumerate(statement.labels, statement.first_label_number)
        self._immediates = immediate_addresses(statement, target, symbols)
        self._immediates |= {number: Symbol(label.text, Binding.LOCAL, True) for number, label in labels}
        self.unread: list[tuple[Item, str]] = []
        fields = (field for item in listing.items for field in self._fields(item) if any(leaves(field.value)))
        self.references = list(filter(None, map(self._reference, fields)))

    def _fields(self, item: Item) -> Iterator[Field]:
        if isinstance(item, Data):
            for position, value in enumerate(item.values):
                yield Field(item, value, Use.DATA, item.size * 8, position=position)
        elif isinstance(item, Instruction):
            fields = self._target.fields(item, self._immediates)
            if self._target.knows(item):
                yield from fields
            elif any(isinstance(leaf, Name) for field in fields for leaf in leaves(field.value)):
                self.unread.append((item, unknown_word(item.text.text, item.mnemonic)))

    def _reference(self, field: Field) -> Reference | None:
        aliases = self._listing.register_aliases if field.may_be_register else ()
        if isinstance(field.value, Name) and field.value.text.lower() in aliases:
            return None
        total = as_sum(field.value, self._listing.assignments)
        addresses = [(term.sign, found) for term in total.terms if (found := self._address(term, field.item))]
        added = [address for sign, address in addresses if sign > 0]
        subtracted = [address for sign, address in addresses if sign < 0]
        # In `x(GOT_PREL) + (. - 1b)` the modifier keeps `x` out of the sum, but not in `:lo12:(x - 1b)`.
        kept = int(total.modifier is not None and not isinstance(field.value, Modified))
        added[kept:] = _cancel(added[kept:], subtracted)
        # The assembler refuses any other mix, unless all but one of the names turn out to be constants.
        if len(added) != 1 or len(subtracted) > 1 or (subtracted and subtracted[0].section is None):
            return None
        address = added[0]
        in_same_section = address.section == field.item.section.name
        if field.settled_in_section and in_same_section and not address.symbol.weak:
            return None
        field = replace(field, pc_relative=True) if subtracted else field
        spelling = PLATFORMS[self._target.object_format].relocation(self._target, field, total.modifier)
        if spelling is None:
            self.unread.append((field.item, f"`{readable(field.item.text.text)}` has an unknown modifier"))
            return None
        name, kind = spelling
        if address.symbol.name == GOT_SYMBOL and self._target.got_symbol_is_relative:
            kind = Kind.GOT_BASE
        relocation = Relocation(name, kind, field.use, field.item.section)
        addend = total.constant if len(addresses) == len(total.terms) else None
        return Reference(
            field, address.symbol, relocation, address.text, total.modifier, addend, address.operand
        )

    def _address(self, term: Term, item: Item) -> _Address | None:
        text = item.text.cut(term.spelt.start, term.spelt.end)
        if not isinstance(term.leaf, Name):
            symbol = self._immediates.get(term.leaf.number)
            if symbol is None:
                return None
            if term.leaf.number >= len(self._statement.operands):
                return _Address(symbol, text, ".text")
            operand = self._statement.operands[term.leaf.number]
            return _Address(symbol, _name_in(operand, symbol), None, operand)
        name = term.leaf.text
        label = self._label(name, item)
        if name == "." or (is_private_label(name) and (label or name[0].isdigit())):
            return _Address(Symbol(name, Binding.LOCAL, defined=True), text, (label or item).section.name)
        if name[0] == "." and label is None and name in self._sections:  # its name stands for its start
            return _Address(Symbol(name, Binding.LOCAL, defined=True), text, name)
        symbol = Symbol(name, Binding.LOCAL) if name in _FROM_THE_LINKER else self._symbols.resolve(name)
        if symbol.binding is Binding.CONSTANT:
            return None
        return _Address(symbol, text, label.section.name if label else None)

    @cached_property
    def _sections(self) -> set[str]:
        return {".text", ".data", ".bss"} | {item.section.name for item in self._listing.items}

    def _label(self, name: str, item: Item) -> Label | None:
        if name[0].isdigit() or name.startswith(".L"):
            label = self._listing.label(name, item)
            if label is not None or name[0].isdigit():
                return label
        return None if name in (".", GOT_SYMBOL) else self._symbols.label(name)


def _cancel(added: list[_Address], subtracted: list[_Address]) -> list[_Address]:
    """Takes out pairs of labels in one section, whose distance is a constant. Returns what is still added."""
    for minus in list(subtracted):
        plus = next((a for a in added if a.section == minus.section and not a.symbol.weak), None)
        if plus is not None and minus.section is not None:
            added.remove(plus)
            subtracted.remove(minus)
    return added


def _name_in(operand: Operand, symbol: Symbol) -> Traced:
    name = symbol.shown_name
    start = operand.expression.text.rfind(name)
    return operand.expression.cut(start, start + len(name)) if start >= 0 else operand.expression
