"""The macros that open or close a block. Braces in unexpanded text mislead unless these are expanded."""

from collections.abc import Collection, Set

from piclint.preprocessor.macros import words_in
from piclint.preprocessor.scan import ScannedFile
from piclint.preprocessor.table import MacroTable


class Braces:
    def __init__(self) -> None:
        # The macros whose braces do not pair in some file, and those that mention one.
        self._names: set[str] = set()

    def learn(self, fresh: ScannedFile, known: Collection[ScannedFile]) -> None:
        """Take in the macros of a file, which is among the `known`."""
        names = {macro.name for macro in fresh.unbalancing_macros} | _mentioning(self._names, [fresh])
        while names := names - self._names:
            self._names |= names
            names = _mentioning(names, known)

    def unbalancing(self, words: Set[str], table: MacroTable) -> set[str]:
        """Those of the words that open or close a block under the macros now in force."""
        counted: dict[str, int] = {}
        return {word for word in words & self._names if self._blocks_opened(word, table, counted)}

    def _blocks_opened(self, name: str, table: MacroTable, counted: dict[str, int]) -> int:
        if name not in counted:
            counted[name] = 0  # a macro does not expand within itself
            text = macro.replacement if (macro := table.get(name)) else ""
            inner = (self._blocks_opened(w, table, counted) for w in words_in(text) if w in self._names)
            counted[name] = text.count("{") - text.count("}") + sum(inner)
        return counted[name]


def _mentioning(names: set[str], files: Collection[ScannedFile]) -> set[str]:
    return {
        macro.name
        for file in files
        if file.macros and not names.isdisjoint(file.words)
        for name in file.macros_by_word.keys() & names
        for macro in file.macros_by_word[name]
        if name not in (macro.body.parameters or ())
    }
