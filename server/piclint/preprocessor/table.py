"""The macros in force, with a record of which were read and written, so that a header can be replayed."""

from collections.abc import Mapping

from piclint.preprocessor.macros import UNDEFINED, Macro, built_in


class MacroTable:
    """Other state that a header may read or change is kept here too, under names that no macro can have."""

    def __init__(self) -> None:
        self.macros: dict[str, Macro] = {}
        self.reads: set[str] = set()
        self.writes: list[Mapping[str, Macro]] = []
        self.tokens_spent = 0  # by the unit's large expansions

    def entry(self, name: str) -> Macro | None:
        """None for a name that was never defined, and `UNDEFINED` after `#undef`."""
        self.reads.add(name)
        return self.macros.get(name)

    def get(self, name: str) -> Macro | None:
        self.reads.add(name)
        macro = self.macros.get(name)
        return None if macro is UNDEFINED else macro

    def update(self, macros: Mapping[str, Macro]) -> None:
        self.macros.update(macros)
        self.writes.append(macros)

    def note(self, name: str, value: str = "1") -> None:
        self.update({name: built_in(name, value)})

    def noted(self, name: str) -> str:
        macro = self.get(name)
        return macro.text if macro else ""
