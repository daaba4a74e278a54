"""The macros in force, and which of them a piece of work read."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TypeAlias

from piclint.preprocessor.macros import Macro

# By name. None stands for a macro that is not defined.
MacroMap: TypeAlias = dict[str, Macro | None]


class MacroTable:
    def __init__(self) -> None:
        self.macros: MacroMap = {}
        self.tokens_spent = 0  # by the unit's large expansions
        self.refusals = 0  # of those, for passing the limit
        self._reads: MacroMap = {}
        self._written: set[str] | None = None

    def get(self, name: str) -> Macro | None:
        macro = self.macros.get(name)
        if self._written is not None and name not in self._written:
            self._reads[name] = macro
        return macro

    def update(self, macros: Mapping[str, Macro | None]) -> None:
        self.macros.update(macros)
        if self._written is not None:
            self._written.update(macros)

    @contextmanager
    def watching(self) -> Iterator[MacroMap]:
        """Gives the macros that the block reads before it changes them."""
        self._reads, self._written = {}, set()
        try:
            yield self._reads
        finally:
            self._written = None
