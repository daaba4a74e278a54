"""Which words in ordinary text can lead to what a reader is looking for."""

import re
from collections.abc import Collection, Iterable

from piclint.preprocessor.scan import ScannedFile
from piclint.preprocessor.table import MacroTable

_STEM_ENDS = re.compile(r"(?<=[A-Za-z0-9]_)(?=.)|(?<=[A-Za-z]{2})(?=\d+$)")
_STEM_STARTS = re.compile(r"(?<=[A-Za-z0-9])(?=_[A-Za-z0-9])")


class Search:
    """The wanted words, and every macro that mentions one in any file seen, directly or through others."""

    def __init__(self, wanted: Iterable[str]) -> None:
        self.wanted = frozenset(wanted)
        self.triggers: set[str] = set()
        # By each piece from which `##` might build them, the triggers: `LOAD_` for `LOAD_4`.
        self._stems: dict[str, set[str]] = {}
        self._add(self.wanted)

    def learn(self, fresh: Collection[ScannedFile], known: Collection[ScannedFile]) -> set[str]:
        """Take in the macros of `fresh` files, which are among the `known`. Returns the new triggers."""
        learnt: set[str] = set()
        words, files = self.triggers, fresh
        while names := {name for file in files for name in self._macros_that_mention(words, file)}:
            words, files = self._add(names), known
            learnt |= words
        return learnt

    def _macros_that_mention(self, words: set[str], file: ScannedFile) -> list[str]:
        if not file.macros or file.words.isdisjoint(words):
            return []
        found = [m.name for m in file.macros if m.name not in self.triggers and not m.words.isdisjoint(words)]
        # Beside macros that lead somewhere, any that pastes may be building their names.
        if found and not file.path.endswith(".h"):
            found += [m.name for m in file.macros if "##" in m.replacement and m.name not in self.triggers]
        return found

    def _add(self, names: Iterable[str]) -> set[str]:
        added = set(names)
        for name in list(added):
            pieces = [name[: at.start()] for at in _STEM_ENDS.finditer(name)]
            pieces += [name[at.start() :] for at in _STEM_STARTS.finditer(name)]
            for piece in pieces:
                self._stems.setdefault(piece, set()).add(name)
            added.update(pieces)
        added -= self.triggers
        self.triggers |= added
        return added

    def leads_there(self, word: str, table: MacroTable) -> bool:
        """Whether a trigger can reach a wanted word under the macros now in force."""
        seen = {word}
        queue = [word]
        for name in queue:
            if name in self.wanted:
                return True
            macro = table.get(name)
            if macro is not None and "##" in macro.replacement and not macro.file.path.endswith(".h"):
                return True
            following = (self.triggers & macro.words if macro else set()) | self._stems.get(name, set())
            queue += following - seen
            seen |= following
        return False
