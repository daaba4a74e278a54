"""Where in live text the words stand that lead to what a reader is looking for."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Set

from piclint.languages.c.boundaries import Stretch
from piclint.preprocessor.braces import Braces
from piclint.preprocessor.macros import words_in
from piclint.preprocessor.parts import Text
from piclint.preprocessor.search import Search
from piclint.preprocessor.table import MacroTable

_WORD = re.compile(r"\w+")
_FEW_WORDS = 50  # with more, it is quicker to go through the text's own


class Triggers:
    def __init__(
        self,
        search: Search,
        table: MacroTable,
        braces: Braces,
        is_searched: Callable[[Text], bool],
        in_strings: bool = False,
    ) -> None:
        """With `in_strings`, a wanted word also counts as the whole of a string: `int x asm("name")`."""
        self.search = search
        self._table = table
        self._braces = braces
        self._is_searched = is_searched
        self._in_strings = in_strings
        self._last: tuple[Text | None, list[int]] = None, []

    def live(self, words: Set[str]) -> Set[str]:
        """Those that lead there under the macros now in force."""
        return {word for word in words & self.search.triggers if self.search.leads_there(word, self._table)}

    def unbalancing(self, words: Set[str]) -> Set[str]:
        return self._braces.unbalancing(words, self._table)

    def offsets(self, text: Text) -> list[int]:
        """In order. A macro that opens or closes a block counts too, or the braces would mislead."""
        offsets: list[int] = []
        if self._is_searched(text):
            words = self.live(text.words) | self.unbalancing(text.words)
            offsets += _offsets(words, text.code) if words else []
            offsets += _string_offsets(words & self.search.wanted, text) if self._in_strings else []
        self._last = text, [text.start + offset for offset in sorted(offsets)]
        return self._last[1]

    def hides_braces(self, stretch: Stretch) -> bool:
        return any(word in stretch.code for word in self.unbalancing(stretch.text.words))

    def hides_extern(self, stretch: Stretch) -> bool:
        """Whether a trigger is, or is an argument of, a macro that declares an extern."""
        text, code = stretch.text, stretch.text.code
        offsets = self.barriers(text)
        start = code.rfind(";", 0, stretch.start - text.start) + 1
        for offset in offsets[bisect_left(offsets, stretch.start) : bisect_left(offsets, stretch.end)]:
            end = word.end() if (word := _WORD.match(code, offset - text.start)) else start
            statement = code[start:end].rpartition(";")[2]
            if any(
                "extern" in macro.words for macro in filter(None, map(self._table.get, words_in(statement)))
            ):
                return True
            start = end
        return False

    def barriers(self, text: Text) -> list[int]:
        """The same for a passage, which mostly asks about the text that was looked at last."""
        return self._last[1] if text is self._last[0] else self.offsets(text)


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
