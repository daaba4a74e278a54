"""Where in live text the words stand that lead to what a reader is looking for."""

import re
from collections.abc import Callable, Iterator, Set
from functools import lru_cache

from piclint.languages.c.words import ASM, may_hold_statement
from piclint.preprocessor.macros import Macro, words_in
from piclint.preprocessor.parts import MacroIndex, ScannedFile, Text
from piclint.preprocessor.retrace import Retrace
from piclint.preprocessor.search import Search, mentions_anyhow
from piclint.preprocessor.walk import Walk

KEPT_SEARCHES = 64

_WORD = re.compile(r"\w+")


def asm_search(walk: Walk) -> Search:
    return search_in(walk, ASM, may_hold_statement)


def search_in(
    walk: Walk, wanted: frozenset[str], follows: Callable[[Macro, str], bool] = mentions_anyhow
) -> Search:
    """Among the macros of a unit's files and flags."""
    headers = frozenset([inclusion.file for inclusion in walk.own_inclusions]) - {walk.main}
    flags = filter(None, (walk.initial.get(name.partition("(")[0]) for name, _ in walk.build.macros))
    return _search(
        wanted, follows, (*walk.main.macros.values(), *flags), headers, walk.files - headers - {walk.main}
    )


@lru_cache(maxsize=KEPT_SEARCHES)  # from one variant or keystroke to the next, these are mostly the same
def _search(
    wanted: frozenset[str],
    follows: Callable[[Macro, str], bool],
    own: tuple[Macro, ...],
    headers: frozenset[ScannedFile],
    system: frozenset[ScannedFile],
) -> Search:
    indexes = [MacroIndex(own)]
    indexes += [file.macro_index for file in headers]
    return Search(wanted, indexes, [file.macro_index for file in system], follows)


class Triggers:
    def __init__(self, search: Search, walk: Walk, retrace: Retrace, in_strings: bool = False) -> None:
        """With `in_strings`, a wanted word also counts as the whole of a string: `int x asm("name")`."""
        self._search = search
        self._retrace = retrace
        self._in_strings = in_strings
        # Braces in unexpanded text mislead unless the macros that open or close a block are expanded.
        unbalancing = frozenset([macro.name for file in walk.files for macro in file.unbalancing_macros])
        self._braced = search_in(walk, unbalancing).triggers if unbalancing else set()

    def offsets(self, text: Text) -> list[int]:
        """In order."""
        candidates = self._search.among(text.words)
        table = self._retrace.catch_up() if candidates else self._retrace.table
        words = {word for word, names in candidates.items() if self._search.leads_there(names, table)}
        words |= self._unbalancing(text)
        offsets = [match.start() for match in _WORD.finditer(text.code) if match[0] in words] if words else []
        offsets += _string_offsets(words & self._search.wanted, text) if self._in_strings else []
        return [text.start + offset for offset in sorted(offsets)]

    def _unbalancing(self, text: Text) -> set[str]:
        counted: dict[str, int] = {}
        return {word for word in text.words & self._braced if self._blocks_opened(word, counted)}

    def _blocks_opened(self, name: str, counted: dict[str, int]) -> int:
        if name not in counted:
            counted[name] = 0  # a macro does not expand within itself
            text = macro.replacement if (macro := self._retrace.catch_up().get(name)) else ""
            inner = (self._blocks_opened(word, counted) for word in words_in(text) if word in self._braced)
            counted[name] = text.count("{") - text.count("}") + sum(inner)
        return counted[name]


def _string_offsets(words: Set[str], text: Text) -> Iterator[int]:
    for word in words:
        for match in re.finditer(re.escape(f'"{word}"'), text.file.text[text.start : text.end]):
            start = match.start()
            if text.code[start] == '"' and text.code[start - 1 : start] != '"':  # it opens a literal
                yield start
