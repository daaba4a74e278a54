"""Tokens as traced text."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise

from piclint.model.source import Span
from piclint.model.traced import Expansion, Extent, Origin, Spelling, Traced
from piclint.preprocessor.macros import BUILT_IN
from piclint.preprocessor.tokens import SPLICE, Kind, MacroUse, Token

_PIECE = re.compile(rf"{SPLICE}|\\(?:x[0-9a-fA-F]+|[0-7]{{1,3}}|u[0-9a-fA-F]{{4}}|U[0-9a-fA-F]{{8}}|.)")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "f": "\f", "v": "\v", "a": "\a", "b": "\b", "e": "\x1b"}
_WORDS = (Kind.NAME, Kind.NUMBER)


class TokenText(Traced):
    """A run of tokens as they would be printed. With `lines`, line breaks between them are kept."""

    __slots__ = ("_lines", "_starts", "_tokens")

    def __init__(self, tokens: Sequence[Token], lines: bool = False) -> None:
        self._tokens = tokens
        self._lines = lines
        self._starts: list[int] = []
        self.text = "".join(self._pieces())

    def sources(self) -> Iterator[Extent]:
        return _sources(self._tokens)

    def _find_origin(self) -> Origin:
        token, *others = self._tokens
        return (
            super()._find_origin()
            if others or token.parts
            else _origin(token, 0, len(token.text), Spelling.PLAIN)
        )

    def _pieces(self) -> list[str]:
        later = (_gap(left, right, self._lines) + right.text for left, right in pairwise(self._tokens))
        return [self._tokens[0].text, *later]

    def origin_at(self, index: int) -> Origin:
        if not self._starts:
            self._starts = [0, *accumulate(map(len, self._pieces()))]
        number = min(bisect_right(self._starts, index), len(self._tokens)) - 1
        token = self._tokens[number]
        offset = max(index - self._starts[number + 1] + len(token.text), 0)
        return _origin(token, offset, offset + 1, Spelling.PLAIN)


def _gap(left: Token, right: Token, keeps_lines: bool) -> str:
    """Two words touch only where a macro ended, and the preprocessor keeps them apart."""
    if right.space:
        return right.space if keeps_lines else " "
    return " " if left.kind in _WORDS and right.kind in _WORDS and right.text[0] not in ".$" else ""


class StringText(Traced):
    """What a string literal stands for."""

    __slots__ = ("_extents", "_first", "_raw", "_token")

    def __init__(self, token: Token) -> None:
        self._token = token
        self._extents: list[tuple[int, int]] = []
        literal = token.text
        quote = literal.index('"')
        self._raw = literal[:quote].endswith("R") and "(" in literal
        self._first = literal.index("(") + 1 if self._raw else quote + 1
        closer = self._first - quote if self._raw else literal.endswith('"', quote + 1)
        body = literal[self._first : len(literal) - closer]
        self.text = unescaped(body) if "\\" in body and not self._raw else body

    def origin_at(self, index: int) -> Origin:
        if self._raw or not self.text:
            start = self._first + index
            return _origin(
                self._token,
                start,
                start + bool(self.text),
                Spelling.RAW_STRING if self._raw else Spelling.STRING,
            )
        if not self._extents:
            self._extents = self._measure()
        return _origin(self._token, *self._extents[index], Spelling.STRING)

    def sources(self) -> Iterator[Extent]:
        return _sources([self._token])

    def _measure(self) -> list[tuple[int, int]]:
        """Where in the literal each character of the text is spelt."""
        extents: list[tuple[int, int]] = []
        position = self._first
        for piece in _PIECE.finditer(self._token.text, position):
            extents += [(at, at + 1) for at in range(position, piece.start())]
            extents += [piece.span()] * len(_unescape(piece))
            position = piece.end()
        return extents + [(at, at + 1) for at in range(position, len(self._token.text))]


def _sources(tokens: Sequence[Token]) -> Iterator[Extent]:
    for token in tokens:
        if token.parts:
            yield from _sources([part for _, part in token.parts])
        else:
            yield token.file.path, token.start, token.end


@lru_cache(maxsize=4096)
def unescaped(body: str) -> str:
    return _PIECE.sub(_unescape, body)


def _unescape(match: re.Match[str]) -> str:
    escape = match[0][1:]
    if escape.endswith("\n"):
        return ""
    if escape[0] in "01234567":
        return chr(int(escape, 8))
    if len(escape) > 1:
        return chr(min(int(escape[1:], 16), 0x10FFFF))
    return _ESCAPES.get(escape, escape)


def _origin(token: Token, start: int, end: int, spelling: Spelling) -> Origin:
    """The origin of `token.text[start:end]`."""
    uses = _merged(_chain(token.born), _chain(token.use))
    while token.parts:
        if token.kind is Kind.STRING:
            spelling = Spelling.STRINGIFIED
        offset, token = token.parts[max(bisect_right(token.parts, start, key=lambda part: part[0]) - 1, 0)]
        start = min(max(start - offset, 0), len(token.text) - 1)
        end = start + 1
        uses = _merged(_chain(token.born), uses)
    if token.file.path == BUILT_IN and (use := next((u for u in uses if u.name.file.path != BUILT_IN), None)):
        # A value from the command line has no place, so the use of its macro stands in.
        uses = uses[uses.index(use) + 1 :]
        token, span, spelling = use.name, use.name.span, Spelling.MADE
    elif token.end - token.start == len(token.text):
        span = Span(token.file, token.start + start, token.start + end)
    else:  # computed, or spliced over two lines
        span, spelling = token.span, Spelling.MADE
    return Origin(span, spelling, tuple(map(_expansion, uses)), token.born.name.text if token.born else None)


def _chain(use: MacroUse | None) -> list[MacroUse]:
    chain = []
    while use is not None:
        chain.append(use)
        use = use.name.use
    return chain


def _merged(inner: list[MacroUse], outer: list[MacroUse]) -> list[MacroUse]:
    known = set(map(id, outer))
    return [use for use in inner if id(use) not in known] + outer


def _expansion(use: MacroUse) -> Expansion:
    name, last = use.name, use.last
    whole = name.file is last.file and name.born is last.born and name.start <= last.start
    span = Span(name.file, name.start, last.end if whole else name.end)
    return Expansion(name.text, span, use.definition, name.born.name.text if name.born else None)
