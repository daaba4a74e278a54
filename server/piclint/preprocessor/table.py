"""The macros in force, and which of them a piece of work read, so that its result can be used again."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import compress, count
from operator import is_not
from typing import TypeAlias

from piclint.preprocessor.macros import UNDEFINED, Macro, built_in

# Each name with its macro when it was first read.
Reads: TypeAlias = dict[str, Macro | None]
# Stands among the reads for a name that was defined first, so that its earlier macro does not matter.
_OVERWRITTEN = built_in("<overwritten>", "")


class Premises:
    """What some work read. It comes out the same wherever these macros are in force."""

    __slots__ = ("macros", "names")

    def __init__(self, reads: Reads) -> None:
        self.names = [name for name, macro in reads.items() if macro is not _OVERWRITTEN]
        self.macros = [reads[name] for name in self.names]

    def hold(self, table: Mapping[str, Macro]) -> bool:
        names, macros = self.names, self.macros
        if names and table.get(names[0]) is not macros[0]:
            return False
        position = next(compress(count(), map(is_not, map(table.get, names), macros)), None)
        if position is None:
            return True
        # A macro that differed is the likeliest to differ again.
        names.insert(0, names.pop(position))
        macros.insert(0, macros.pop(position))
        return False


class MacroTable:
    """Other state that a header may read or change is kept here too, under names that no macro can have."""

    def __init__(self) -> None:
        self.macros: dict[str, Macro] = {}
        self.reads: Reads = {}
        self.tokens_spent = 0  # by the unit's large expansions
        self.refusals = 0  # of those, for passing the limit
        self._watchers = 0

    @property
    def is_watched(self) -> bool:
        return self._watchers > 0

    def entry(self, name: str) -> Macro | None:
        """None for a name that was never defined, and `UNDEFINED` after `#undef`."""
        macro = self.macros.get(name)
        self.reads.setdefault(name, macro)
        return macro

    def get(self, name: str) -> Macro | None:
        macro = self.macros.get(name)
        self.reads.setdefault(name, macro)
        return None if macro is UNDEFINED else macro

    def noted(self, name: str) -> str:
        macro = self.get(name)
        return macro.text if macro else ""

    def update(self, macros: Mapping[str, Macro]) -> None:
        self.macros.update(macros)
        if self._watchers:
            for name in macros:
                self.reads.setdefault(name, _OVERWRITTEN)

    def rely_on(self, premises: Premises) -> None:
        """Count the reads of work that was not done again."""
        for name, macro in zip(premises.names, premises.macros, strict=True):
            self.reads.setdefault(name, macro)

    @contextmanager
    def watching(self) -> Iterator[Reads]:
        """Gives the reads of the block alone. They count for the blocks around it too."""
        outer, self.reads = self.reads, {}
        self._watchers += 1
        try:
            yield self.reads
        finally:
            self._watchers -= 1
            for name, macro in self.reads.items():
                outer.setdefault(name, macro)
            self.reads = outer


def note(name: str, value: str = "1") -> dict[str, Macro]:
    """An entry that is no macro."""
    return {name: built_in(name, value)}
