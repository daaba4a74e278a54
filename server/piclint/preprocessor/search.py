"""Which words in ordinary text can lead to what a reader is looking for."""

import re
from collections.abc import Callable, Collection, Iterable, Set

from piclint.preprocessor.macros import Macro
from piclint.preprocessor.parts import MacroIndex
from piclint.preprocessor.table import MacroTable

_STEM_ENDS = re.compile(r"(?<=[A-Za-z0-9]_)(?=.)|(?<=[A-Za-z]{2})(?=\d+$)|(?<=\w)(?=\$)")
_STEM_STARTS = re.compile(r"(?<=[A-Za-z0-9])(?=_[A-Za-z0-9])")
_LONGEST_BEGINNING = 64


def mentions_anyhow(macro: Macro, word: str) -> bool:
    return True


class Search:
    """The *triggers*: the wanted words, and every macro that leads to one, in any arm of any `#if`.

    `##` may build a trigger's name. So a stem such as `LOAD_` stands for `LOAD_4`, and so do any words that
    spell it together, as in `JOIN(LO, AD_4)`.
    """

    def __init__(
        self,
        wanted: Iterable[str],
        indexes: Collection[MacroIndex],
        system: Collection[MacroIndex] = (),
        follows: Callable[[Macro, str], bool] = mentions_anyhow,
    ) -> None:
        """`follows` says whether a macro that mentions a trigger is one. In `system`, no name is pasted."""
        self.wanted = frozenset(wanted)
        self.triggers: set[str] = set()
        self._stems: dict[str, set[str]] = {}  # the triggers that each may stand for
        self._beginnings: dict[str, set[str]] = {}  # the triggers that start so
        self._glue = {piece for index in indexes for piece in index.glue}
        words = self._add(self.wanted)
        while words:
            whole = words & self.triggers
            found = [name for index in indexes for name in self._leading(index, words, follows)]
            found += [name for index in system for name in self._leading(index, whole, follows)]
            words = self._add(found)

    def among(self, words: Set[str]) -> dict[str, set[str]]:
        """The words that may lead there, each with the triggers that it may stand for."""
        found = {word: {word} for word in words & self.triggers}
        for word in words & self._stems.keys():
            found.setdefault(word, set()).update(self._stems[word])
        for word in words & self._beginnings.keys():
            if spelt := {name for name in self._beginnings[word] if self._is_spelt(name[len(word) :], words)}:
                found.setdefault(word, set()).update(spelt)
        return found

    def is_in(self, words: frozenset[str]) -> bool:
        """For all of a file's words."""
        return not self.triggers.isdisjoint(words) or bool(self.among(words))

    def leads_there(self, names: Iterable[str], table: MacroTable) -> bool:
        """Whether one of these triggers can reach a wanted word under the macros now in force."""
        queue = list(names)
        seen = set(queue)
        for name in queue:
            macro = table.get(name)
            if name in self.wanted or (macro is not None and _may_paste_any(macro)):
                return True
            following = set[str]().union(*self.among(macro.words).values()) if macro else set()
            queue += following - seen
            seen |= following
        return False

    def _is_spelt(self, rest: str, words: Set[str]) -> bool:
        ends = [0]
        for start in ends:
            pieces = ((end, rest[start:end]) for end in range(start + 1, len(rest) + 1) if end not in ends)
            ends += [
                end
                for end, piece in pieces
                if piece in words or (piece in self._glue and len(piece) > 1) or piece == "_"
            ]
        return len(rest) in ends

    def _leading(
        self, index: MacroIndex, words: set[str], follows: Callable[[Macro, str], bool]
    ) -> list[str]:
        if index.words.isdisjoint(words):
            return []
        found = [
            macro.name
            for word in index.by_word.keys() & words
            for macro in index.by_word[word]
            if macro.name not in self.triggers and self._mentions(macro, word) and follows(macro, word)
        ]
        # Beside macros that lead somewhere, any that pastes may be building their names.
        return found + [macro.name for macro in index.pasting if _may_paste_any(macro)] if found else []

    def _mentions(self, macro: Macro, word: str) -> bool:
        if word in self.triggers or word in self._stems:
            return True
        return any(self._is_spelt(name[len(word) :], macro.words) for name in self._beginnings[word])

    def _add(self, names: Iterable[str]) -> set[str]:
        """Returns the words to look for because of them."""
        words = set(names) - self.triggers
        self.triggers |= words
        for name in list(words):
            beginnings = [name[:end] for end in range(1, min(len(name), _LONGEST_BEGINNING))]
            stems = [name[: at.start()] for at in _STEM_ENDS.finditer(name)]
            stems += [name[at.start() :] for at in _STEM_STARTS.finditer(name)]
            stems += [piece for piece in beginnings[2:] if piece in self._glue]
            for pieces, table in ((stems, self._stems), (beginnings, self._beginnings)):
                for piece in pieces:
                    table.setdefault(piece, set()).add(name)
                words.update(pieces)
        return words


def _may_paste_any(macro: Macro) -> bool:
    return "##" in macro.replacement and not macro.file.path.endswith(".h")
