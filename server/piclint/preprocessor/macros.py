"""Macro definitions. Few are ever expanded, so each is only parsed when it first is."""

import re
from functools import cache
from typing import NamedTuple

from piclint.model.source import SourceFile, Span
from piclint.preprocessor.tokens import Kind, Token, lex, unspliced

BUILT_IN = "<built-in>"
_NOT_WORD = bytes(
    byte if chr(byte).isalnum() or byte == ord("_") or byte > 127 else 32 for byte in range(256)
)
_PIECE_LENGTH = 2**20
_PIECES = re.compile(rf"(?s).{{1,{_PIECE_LENGTH}}}\w*")


def words_in(text: str) -> list[str]:
    """Every run of letters, digits and underscores, in comments and strings too. Much faster than lexing."""
    return unspliced(text).encode("utf-8", "replace").translate(_NOT_WORD).decode().split()


def word_set(text: str) -> frozenset[str]:
    """Takes a long text in pieces, since a list of its words would need fifty times its size."""
    if len(text) <= _PIECE_LENGTH:
        return frozenset(words_in(text))
    return frozenset(word for piece in _PIECES.finditer(text) for word in words_in(piece[0]))


class Body(NamedTuple):
    parameters: dict[str, int] | None  # None for an object-like macro
    variadic: bool
    tokens: list[Token]
    plain: bool  # no `#`, `##` or `__VA_OPT__`


class Macro:
    __slots__ = ("_body", "_words", "assembly", "end", "file", "name", "start", "text")

    def __init__(
        self, name: str, file: SourceFile, text: str, start: int, end: int, assembly: bool = False
    ) -> None:
        """`start` is just after the name, in the file's `text` from `plain_lines`."""
        self.name = name
        self.file = file
        self.text = text
        self.start = start
        self.end = end
        self.assembly = assembly
        self._body: Body | None = None
        self._words: frozenset[str] | None = None

    @property
    def span(self) -> Span | None:
        return (
            None if self.file.path == BUILT_IN else Span(self.file, self.start - len(self.name), self.start)
        )

    @property
    def replacement(self) -> str:
        """All that follows the name, as written."""
        return self.text[self.start : self.end]

    @property
    def words(self) -> frozenset[str]:
        if self._words is None:
            self._words = word_set(self.replacement)
        return self._words

    @property
    def body(self) -> Body:
        if self._body is None:
            self._body = self._parse()
        return self._body

    def _parse(self) -> Body:
        tokens = list(lex(self.file, self.text, self.start, self.end, self.assembly))
        parameters, variadic = None, False
        if tokens and tokens[0].text == "(" and not tokens[0].space:
            close = next((at for at, token in enumerate(tokens) if token.text == ")"), len(tokens))
            names = [token.text for token in tokens[:close] if token.kind is Kind.NAME]
            variadic = tokens[close - 1].text == "..."
            if variadic and tokens[close - 2].kind is not Kind.NAME:
                names.append("__VA_ARGS__")
            parameters = {name: position for position, name in enumerate(dict.fromkeys(names))}
            tokens = tokens[close + 1 :]
        plain = not any(token.text in ("#", "##", "__VA_OPT__") for token in tokens)
        return Body(parameters, variadic, tokens, plain)


@cache
def built_in(name: str, replacement: str) -> Macro:
    """A macro with no place in a file. Equal ones are one object, as memos compare by identity."""
    return Macro(name, SourceFile(BUILT_IN, replacement), replacement, 0, len(replacement))
