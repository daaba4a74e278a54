"""How each name binds, from the unit's declarations and from what its assembly defines."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from piclint.model.assembly import Label, Listing, Number
from piclint.model.statement import Operand
from piclint.model.symbols import Binding, Symbol
from piclint.model.unit import Declarations, Meaning

_PRIVATE_LABEL = re.compile(r"\.|\.L.*|\d+[bf]")


def is_private_label(name: str) -> bool:
    """Whether the spelling alone keeps a name out of the symbol table."""
    return _PRIVATE_LABEL.fullmatch(name) is not None


class Symbols:
    def __init__(self, listings: Sequence[Listing], declarations: Declarations) -> None:
        self._listings = listings
        self._declarations = declarations
        self._resolved: dict[str, Symbol] = {}
        # Counts the questions, so that the engine can tell which results hold in any unit.
        self.consultations = 0

    @property
    def declarations(self) -> Declarations:
        self.consultations += 1
        return self._declarations

    def meaning(self, operand: Operand) -> Meaning:
        return self._declarations.meaning(operand)

    def label(self, name: str) -> Label | None:
        self.consultations += 1
        return self._labels.get(name)

    def resolve(self, name: str) -> Symbol:
        self.consultations += 1
        if name not in self._resolved:
            self._resolved[name] = self._resolve(name)
        return self._resolved[name]

    def _resolve(self, name: str) -> Symbol:
        # Each listing holds the assignments of those before it.
        if isinstance(self._listings[-1].assignments.get(name), Number):
            return Symbol(name, Binding.CONSTANT, defined=True)
        declared = None if is_private_label(name) else self._declarations.symbol(name)
        symbol = declared or Symbol(name, Binding.LOCAL if is_private_label(name) else Binding.UNKNOWN)
        attributes = self._attributes.get(name, set())
        if name in self._labels or "common" in attributes:
            symbol = self._defined_in_assembly(symbol, attributes)
        if "hidden" in attributes:
            symbol = replace(symbol, binding=Binding.LOCAL)
        return replace(symbol, weak=True) if "weak" in attributes else symbol

    def _defined_in_assembly(self, symbol: Symbol, attributes: set[str]) -> Symbol:
        label = self._labels.get(symbol.name)
        exported = (
            "global" in attributes and "local" not in attributes and symbol.binding is not Binding.LOCAL
        )
        return replace(
            symbol,
            binding=Binding.EXPORTED if exported else Binding.LOCAL,
            defined=True,
            discardable=False,
            function=True if "function" in attributes else symbol.function,
            thread_local=label.section.name.startswith((".tdata", ".tbss")) if label else None,
            declaration=symbol.declaration or (label.text.origin.span if label else None),
        )

    @cached_property
    def _labels(self) -> dict[str, Label]:
        return {i.name: i for listing in self._listings for i in listing.items if isinstance(i, Label)}

    @cached_property
    def _attributes(self) -> dict[str, set[str]]:
        merged: dict[str, set[str]] = {}
        for listing in self._listings:
            for name, attributes in listing.attributes.items():
                merged.setdefault(name, set()).update(attributes)
        return merged
