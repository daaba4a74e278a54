"""How each name binds, from the unit's declarations and from what its assembly defines."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TypeAlias

from piclint.model.assembly import Label, Listing, Number
from piclint.model.statement import Operand
from piclint.model.symbols import Binding, Declarations, Meaning, Symbol

# A method of `Symbols` by name, and its argument.
Question: TypeAlias = tuple[str, object]

_PRIVATE_LABEL = re.compile(r"\.|\.L.*|\d+[bf]")


def is_private_label(name: str) -> bool:
    """Whether the spelling alone keeps a name out of the symbol table."""
    return _PRIVATE_LABEL.fullmatch(name) is not None


class Symbols:
    """Notes each answer that it gives, so that a memo can tell in which other units a result holds."""

    def __init__(
        self, listings: Sequence[Listing], declarations: "Declarations | Symbols", prefix: str = ""
    ) -> None:
        """`prefix` is what the compiler puts before a C name."""
        self._prefix = prefix
        self._listings = listings
        self._declarations = declarations
        self._resolved: dict[str, Symbol] = {}
        self.answers: dict[Question, object] = {}

    def meaning(self, operand: Operand) -> Meaning:
        return self._declarations.meaning(operand)

    def symbol(self, name: str) -> Symbol | None:
        """As the source language declares it."""
        symbol = self.answers["symbol", name] = self._declarations.symbol(name)
        return symbol

    def by_source_name(self, name: str) -> Symbol | None:
        symbol = self.answers["by_source_name", name] = self._declarations.by_source_name(name)
        return symbol

    def label(self, name: str) -> Label | None:
        label = self.answers["label", name] = self._labels.get(name)
        return label

    def resolve(self, name: str) -> Symbol:
        """With what the assembly says of it too."""
        if name not in self._resolved:
            self._resolved[name] = self._resolve(name)
        symbol = self.answers["resolve", name] = self._resolved[name]
        return symbol

    def is_global(self, name: str) -> bool:
        """Whether the assembly lets other units see it."""
        attributes = self._attributes.get(name, frozenset())
        return "global" in attributes and "local" not in attributes

    def _resolve(self, name: str) -> Symbol:
        # Each listing holds the assignments of those before it.
        if isinstance(self._listings[-1].assignments.get(name), Number):
            return Symbol(name, Binding.CONSTANT, defined=True)
        declared = None if is_private_label(name) else self._declared(name)
        symbol = declared or Symbol(name, Binding.LOCAL if is_private_label(name) else Binding.UNKNOWN)
        attributes = self._attributes.get(name, frozenset())
        if name in self._labels or "common" in attributes:
            symbol = self._defined_in_assembly(symbol, attributes)
        if "hidden" in attributes:
            symbol = replace(symbol, binding=Binding.LOCAL)
        return replace(symbol, weak=True) if "weak" in attributes else symbol

    def _declared(self, name: str) -> Symbol | None:
        if self._prefix and name.startswith(self._prefix):
            symbol = self._declarations.symbol(name.removeprefix(self._prefix))
            if symbol and not symbol.renamed:
                return replace(symbol, name=name)
        return self._declarations.symbol(name)

    def _defined_in_assembly(self, symbol: Symbol, attributes: frozenset[str]) -> Symbol:
        label = self._labels.get(symbol.name)
        exported = self.is_global(symbol.name) and symbol.binding is not Binding.LOCAL
        return replace(
            symbol,
            binding=Binding.EXPORTED if exported else Binding.LOCAL,
            defined=True,
            common=label is None,
            discardable=False,
            unused=False,
            function=True if "function" in attributes else symbol.function,
            thread_local=label.section.name.startswith((".tdata", ".tbss")) if label else None,
            declaration=symbol.declaration or (label.text.origin.span if label else None),
        )

    @cached_property
    def _labels(self) -> dict[str, Label]:
        return {i.name: i for listing in self._listings for i in listing.items if isinstance(i, Label)}

    @cached_property
    def _attributes(self) -> dict[str, frozenset[str]]:
        merged: dict[str, frozenset[str]] = {}
        for listing in self._listings:
            for name, attributes in listing.attributes.items():
                merged[name] = merged.get(name, frozenset()) | attributes
        return merged
