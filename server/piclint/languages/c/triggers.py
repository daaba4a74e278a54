"""Where in live text the words stand that lead to what a reader is looking for."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Set
from functools import lru_cache

from piclint.languages.c.boundaries import Stretch
from piclint.languages.c.words import ASM, may_hold_statement
from piclint.preprocessor.macros import Macro, words_in
from piclint.preprocessor.parts import MacroIndex, ScannedFile, Text
from piclint.preprocessor.retrace import Retrace
from piclint.preprocessor.search import Search, mentions_anyhow
from piclint.preprocessor.table import MacroTable
from piclint.preprocessor.walk import Walk

KEPT_SEARCHES = 64

_WORD = re.compile(r"\w+")
_FEW_WORDS = 50  # with more, it is quicker to go through the text's own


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
        self._last: list[int] = []

    def offsets(self, text: Text) -> list[int]:
        """In order."""
        candidates = self._search.among(text.words)
        table = self._retrace.catch_up() if candidates else self._retrace.table
        words = {word for word, names in candidates.items() if self._search.leads_there(names, table)}
        words |= self._unbalancing(text)
        offsets = list(_offsets(words, text.code)) if words else []
        offsets += _string_offsets(words & self._search.wanted, text) if self._in_strings else []
        self._last = [text.start + offset for offset in sorted(offsets)]
        return self._last

    def hides_braces(self, stretch: Stretch) -> bool:
        return any(word in stretch.code for word in self._unbalancing(stretch.text))

    def hides_extern(self, stretch: Stretch) -> bool:
        """Whether a trigger in the last text is, or is an argument of, a macro that declares an extern."""
        text, code, offsets = stretch.text, stretch.text.code, self._last
        start = code.rfind(";", 0, stretch.start - text.start) + 1
        for offset in offsets[bisect_left(offsets, stretch.start) : bisect_left(offsets, stretch.end)]:
            end = word.end() if (word := _WORD.match(code, offset - text.start)) else start
            if _declares_extern(words_in(code[start:end].rpartition(";")[2]), self._retrace.table):
                return True
            start = end
        return False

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


def _declares_extern(words: list[str], table: MacroTable) -> bool:
    """Through any of the macros that these lead to."""
    seen = set(words)
    for macro in filter(None, map(table.get, words)):
        words += macro.words - seen
        seen |= macro.words
    return "extern" in seen


def _offsets(words: Set[str], code: str) -> Iterator[int]:
    if len(words) > _FEW_WORDS:
        yield from (match.start() for match in _WORD.finditer(code) if match[0] in words)
        return
    for word in words:
        for start in _occurrences(word, code):
            end = start + len(word)
            if not (start and _WORD.match(code, start - 1, start)) and not _WORD.match(code, end, end + 1):
                yield start


def _string_offsets(words: Set[str], text: Text) -> Iterator[int]:
    spelt = text.file.text[text.start : text.end] if words else ""
    return (
        start
        for word in words
        for start in _occurrences(f'"{word}"', spelt)
        if _opens_literal(text.code, start)
    )


def _occurrences(word: str, text: str) -> Iterator[int]:
    start = text.find(word)
    while start >= 0:
        yield start
        start = text.find(word, start + len(word))


def _opens_literal(code: str, offset: int) -> bool:
    return code[offset] == '"' and code[offset - 1 : offset] != '"'
