"""Where in live text the words stand that lead to what a reader is looking for."""

import re
from collections.abc import Callable, Iterator, Set

from piclint.preprocessor.scan import Text
from piclint.preprocessor.search import Search
from piclint.preprocessor.table import MacroTable

_WORD = re.compile(r"\w+")
_FEW_WORDS = 50  # with more, it is quicker to go through the text's own


class Triggers:
    def __init__(
        self,
        search: Search,
        table: MacroTable,
        unbalancing: Set[str],
        is_searched: Callable[[Text], bool],
        in_strings: bool = False,
    ) -> None:
        """With `in_strings`, a wanted word also counts as the whole of a string: `int x asm("name")`."""
        self.search = search
        self._table = table
        self._unbalancing = unbalancing
        self._is_searched = is_searched
        self._in_strings = in_strings
        # For the text that was asked about last.
        self._text: Text | None = None
        self._offsets: list[int] = []
        self._barriers: list[int] | None = None

    def live(self, words: Set[str]) -> Set[str]:
        """Those that lead there under the macros now in force."""
        return {word for word in words & self.search.triggers if self.search.leads_there(word, self._table)}

    def offsets(self, text: Text) -> list[int]:
        """In order."""
        self._text, self._offsets, self._barriers = text, [], None
        if self._is_searched(text) and (words := self.live(text.words)):
            offsets = list(_offsets(words, text.code))
            offsets += _string_offsets(words & self.search.wanted, text) if self._in_strings else []
            self._offsets = [text.start + offset for offset in sorted(offsets)]
        return self._offsets

    def barriers(self, text: Text) -> list[int]:
        """With the macros that open or close a block, since the text around those cannot be skipped."""
        if text is not self._text:
            self.offsets(text)
        if self._barriers is None:
            others = (text.start + offset for offset in _offsets(text.words & self._unbalancing, text.code))
            self._barriers = sorted([*self._offsets, *others])
        return self._barriers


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
