"""Passes over live text without lexing it, and expands only the declarations that hold a trigger."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Set

from piclint.languages.c.boundaries import Position, Stretch, end_of_body
from piclint.languages.c.digests import Digester
from piclint.languages.c.finder import Digest
from piclint.preprocessor.scan import Text
from piclint.preprocessor.search import Search
from piclint.preprocessor.table import MacroTable

# Within a function's text: an extern, a static with an asm label, or a namespace that was taken for one.
_INNER_SYMBOL = re.compile(r"\b(extern|namespace|static\b[^;{]*asm)")
_WORD = re.compile(r"\w+")
_FEW_WORDS = 50  # with more, it is quicker to go through the text's own


class Skimmer(ABC):
    """A `HeaderReader`. The same one reads the unit's own text."""

    # Whether a wanted word also counts as the whole of a string, as in `int x asm("name")`.
    finds_strings = False

    def __init__(self, table: MacroTable, search: Search, digester: Digester) -> None:
        self._table = table
        self._search = search
        self._digester = digester
        self._positions: list[Position] = []  # the unit's own, and that in a header
        self._is_in_passage = False

    @abstractmethod
    def _is_searched(self, text: Text) -> bool: ...

    @abstractmethod
    def _take(self, digest: Digest) -> None: ...

    def _skips_bodies(self) -> bool:
        """While this holds, function bodies that declare no symbol are passed over, triggers and all."""
        return False

    def is_at_rest(self) -> bool:
        return not self._is_in_passage and self._positions[-1].is_at_rest()

    def read(self, texts: Iterator[Text]) -> None:
        self._skim(texts, Position([]))

    def _skim(self, texts: Iterator[Text], here: Position) -> None:
        self._positions.append(here)
        for text in texts:
            rest = Stretch(text, text.start, text.end)
            triggers = self._triggers(text)
            while triggers:
                if (trigger := triggers.pop()) < rest.start:
                    continue
                here.pass_over(rest._replace(end=trigger))
                here.catch_up()
                rest = rest._replace(start=trigger)
                rest = self._after_body(here, rest) or self._after_passage(here, rest, texts)
                if rest.text is not text:
                    text, triggers = rest.text, self._triggers(rest.text)
            here.pass_over(rest)
        self._positions.pop()

    def _after_body(self, here: Position, rest: Stretch) -> Stretch | None:
        if not here.depth_in_function or not self._skips_bodies():
            return None
        body = rest._replace(end=end_of_body(rest, here.depth_in_function))
        if _INNER_SYMBOL.search("".join(stretch.code for stretch in [*here.declaration, body])):
            return None
        here.pass_over(body)
        return rest._replace(start=body.end)

    def _after_passage(self, here: Position, rest: Stretch, texts: Iterator[Text]) -> Stretch:
        self._is_in_passage = True
        digest, left = self._digester.read(here.take_declaration(), rest, texts, here.namespaces)
        self._is_in_passage = False
        self._take(digest)
        return left

    def _triggers(self, text: Text) -> list[int]:
        """Their offsets, the first one last."""
        if not self._is_searched(text):
            return []
        offsets = list(_offsets(self._live_words(text), text.code))
        if self.finds_strings:
            offsets += _string_offsets(text.words & self._search.wanted, text)
        return [text.start + offset for offset in sorted(offsets, reverse=True)]

    def _live_words(self, text: Text) -> Set[str]:
        search = self._search
        return {word for word in text.words & search.triggers if search.leads_there(word, self._table)}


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
