"""Which words in ordinary text can lead to what a reader is looking for."""

import re
from collections.abc import Callable, Collection, Iterable

from piclint.preprocessor.macros import Macro
from piclint.preprocessor.scan import ScannedFile
from piclint.preprocessor.table import MacroTable

_STEM_ENDS = re.compile(r"(?<=[A-Za-z0-9]_)(?=.)|(?<=[A-Za-z]{2})(?=\d+$)|(?<=\w)(?=\$)")
_STEM_STARTS = re.compile(r"(?<=[A-Za-z0-9])(?=_[A-Za-z0-9])")


class Search:
    """The wanted words, and every macro that mentions one in any file seen, directly or through others."""

    def __init__(self, wanted: Iterable[str], follows: Callable[[Macro, str], bool] | None = None) -> None:
        """`follows` says whether a macro that mentions a trigger is one; by default each is."""
        self._follows = follows
        self.wanted = frozenset(wanted)
        self.triggers: set[str] = set()
        # By each piece from which `##` might build them, the triggers: `LOAD_` for `LOAD_4`.
        self._stems: dict[str, set[str]] = {}
        self._heads: set[str] = set()
        # Triggers that led nowhere in a recording, by each word beside their way, and those that may by now.
        self._dead_ends: dict[str, set[str]] = {}
        self._reopened: set[str] = set()
        self._add(self.wanted)

    def is_in(self, file: ScannedFile) -> bool:
        """Whether the file holds a trigger anywhere."""
        if file.searched[:2] != (self, len(self.triggers)):
            file.searched = self, len(self.triggers), not file.words.isdisjoint(self.triggers)
        return file.searched[2]

    def learn(self, fresh: Collection[ScannedFile], known: Collection[ScannedFile]) -> set[str]:
        """Take in the macros of `fresh` files, which are among the `known`.

        Returns the triggers that are new, or may lead further than before.
        """
        learnt = self._add_heads({head for file in fresh for head in file.paste_heads} - self._heads)
        words, files = self.triggers, known if learnt else fresh
        while names := {name for file in files for name in self._macros_that_mention(words, file)}:
            words, files = self._add(names), known
            learnt |= words
        learnt, self._reopened = learnt | self._reopened, set()
        return learnt

    def learn_all(self, files: Collection[ScannedFile]) -> set[ScannedFile]:
        """As `learn`, for a new search. Returns the files that hold a trigger."""
        self._add_heads(set().union(*[file.paste_heads for file in files]))
        mentioning: set[ScannedFile] = set()
        words = set(self.triggers)
        while words:
            found = [file for file in files if not words.isdisjoint(file.words)]
            mentioning.update(found)
            words = self._add({name for file in found for name in self._macros_that_mention(words, file)})
        return mentioning

    def _macros_that_mention(self, words: set[str], file: ScannedFile) -> list[str]:
        if not file.macros or file.words.isdisjoint(words):
            return []
        index = file.macros_by_word
        found = [
            macro.name
            for word in index.keys() & words
            for macro in index[word]
            if macro.name not in self.triggers and (self._follows is None or self._follows(macro, word))
        ]
        # Beside macros that lead somewhere, any that pastes may be building their names.
        if found and not file.path.endswith(".h"):
            found += [m.name for m in file.pasting_macros if m.name not in self.triggers]
        return found

    def _add(self, names: Iterable[str]) -> set[str]:
        added = set(names)
        for name in list(added):
            pieces = [name[: at.start()] for at in _STEM_ENDS.finditer(name)]
            pieces += [name[at.start() :] for at in _STEM_STARTS.finditer(name)]
            pieces += [name[:end] for end in range(3, len(name)) if name[:end] in self._heads]
            for piece in pieces:
                self._stems.setdefault(piece, set()).add(name)
            added.update(pieces)
            self._reopened.update(*(self._dead_ends.pop(word, ()) for word in (name, *pieces)))
        added -= self.triggers
        self.triggers |= added
        return added

    def _add_heads(self, heads: set[str]) -> set[str]:
        self._heads |= heads
        prefixes = tuple(heads)
        return self._add([name for name in self.triggers if name.startswith(prefixes)]) if heads else set()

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
        if table.is_watched:
            macros = filter(None, map(table.get, queue))
            for beside in seen.union(*(macro.words for macro in macros)):
                self._dead_ends.setdefault(beside, set()).add(word)
        return False
