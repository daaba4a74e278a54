"""Which words in ordinary text can lead to what a reader is looking for."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Set

from piclint.preprocessor.macros import Macro
from piclint.preprocessor.parts import MacroIndex
from piclint.preprocessor.table import MacroTable

_STEM_ENDS = re.compile(r"(?<=[A-Za-z0-9]_)(?=.)|(?<=[A-Za-z]{2})(?=\d+$)|(?<=\w)(?=\$)")
_STEM_STARTS = re.compile(r"(?<=[A-Za-z0-9])(?=_[A-Za-z0-9])")
_LONGEST_PIECE = 64


def mentions_anyhow(macro: Macro, word: str) -> bool:
    return True


class Search:
    """The *triggers*: the wanted words, and every macro that leads to one, in any arm of any `#if`.

    `##` may build a trigger's name. So a stem such as `LOAD_` stands for `LOAD_4`. And where text uses a
    *joiner*, a macro that pastes its arguments together, so do any words that spell it: `JOIN(LO, AD_4)`.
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
        self._stems: dict[str, set[str]] = defaultdict(set)  # the triggers that each may stand for
        self._by_initial: dict[str, list[str]] = defaultdict(list)
        self._glue = set[str]().union(*(index.glue for index in indexes))
        joining = _with_users({name for index in indexes for name in index.joiners}, indexes)
        self._joiners = {macro.name for macro in joining}
        self._found: dict[frozenset[str], dict[str, set[str]]] = {}
        words = self._add(self.wanted)
        while words:
            whole = words & self.triggers
            found = [name for index in indexes for name in self._leading(index, words, follows)]
            found += [name for index in system for name in self._leading(index, whole, follows)]
            words = self._add(found) or self._add(m.name for m in joining if any(self._spelt_from(m.words)))
        self.clues = {*self.triggers, *self._stems, *self._joiners}  # text with none of these leads nowhere

    def among(self, words: frozenset[str]) -> dict[str, set[str]]:
        """The words that may lead there, each with the triggers that it may stand for."""
        if self.clues.isdisjoint(words):
            return {}
        if words not in self._found:
            found = self._found[words] = {word: {word} for word in words & self.triggers}
            stems = ((word, name) for word in words & self.clues for name in self._stems.get(word, ()))
            for word, name in (*stems, *self._spelt_from(words)):
                found.setdefault(word, set()).add(name)
        return self._found[words]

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

    def _spelt_from(self, words: Set[str]) -> Iterator[tuple[str, str]]:
        """Each word with a trigger that it begins, and that the other words can finish."""
        if self._joiners.isdisjoint(words):
            return
        for word in words:
            for name in self._by_initial.get(word[:2], ()):
                if name != word and name.startswith(word) and _is_spelt(name[len(word) :], words):
                    yield word, name

    def _leading(
        self, index: MacroIndex, words: set[str], follows: Callable[[Macro, str], bool]
    ) -> list[str]:
        if index.words.isdisjoint(words):
            return []
        found = [
            macro.name
            for word in index.by_word.keys() & words
            for macro in index.by_word[word]
            if macro.name not in self.triggers and follows(macro, word)
        ]
        # Beside macros that lead somewhere, any that pastes may be building their names.
        return found + [macro.name for macro in index.pasting if _may_paste_any(macro)] if found else []

    def _add(self, names: Iterable[str]) -> set[str]:
        """Returns the words to look for because of them."""
        words = set(names) - self.triggers
        self.triggers |= words
        for name in list(words):
            stems = [name[: at.start()] for at in _STEM_ENDS.finditer(name)]
            stems += [name[at.start() :] for at in _STEM_STARTS.finditer(name)]
            for at in range(2, min(len(name), _LONGEST_PIECE)) if self._glue else ():
                stems += [name[:at]] if at > 2 and name[:at] in self._glue else []
                stems += [name[:-at]] if name[-at:] in self._glue and name[1:-at] else []
            for stem in stems:
                self._stems[stem].add(name)
            for initial in {name[:1], name[:2]}:
                self._by_initial[initial].append(name)
            words.update(stems)
        return words


def _with_users(names: set[str], indexes: Collection[MacroIndex]) -> set[Macro]:
    """The macros that paste their arguments, and those that use one."""
    macros, fresh = {macro for index in indexes for macro in index.pasting if macro.name in names}, names
    while fresh:
        mentioning = (index.by_word for index in indexes if not index.words.isdisjoint(fresh))
        found = {
            macro for by_word in mentioning for word in by_word.keys() & fresh for macro in by_word[word]
        }
        macros |= found
        fresh = {macro.name for macro in found if macro.replacement.startswith("(")} - names
        names = names | fresh
    return macros


def _is_spelt(rest: str, words: Set[str]) -> bool:
    starts = [0]
    for start in starts:
        if rest[start:] in words:
            return True
        ends = range(start + 1, min(len(rest), start + _LONGEST_PIECE))
        starts += [
            end for end in ends if (rest[start:end] in words or rest[start:end] == "_") and end not in starts
        ]
    return False


def _may_paste_any(macro: Macro) -> bool:
    return "##" in macro.replacement and not macro.file.path.endswith(".h")
