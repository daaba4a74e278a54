"""Preprocessing tokens, and the lexer."""

import re
from collections.abc import Iterator, Sequence
from enum import IntEnum
from functools import cache, lru_cache
from typing import NamedTuple

from piclint.model.source import BOM, SourceFile, Span

SPLICE = r"\\[ \t]*\n"
COMMENT = rf"/\*[^*]*(?:\*(?!/)[^*]*)*(?:\*/)?|//[^\n\\]*(?:(?:{SPLICE}|\\)[^\n\\]*)*"
# A string that is not closed ends with its line, so that half-typed code spoils nothing after it.
STRING = rf'"[^"\\\n]*(?:(?:{SPLICE}|\\.)[^"\\\n]*)*"?'
RAW_STRING = (
    r'"(?:(?<=\bR")|(?<=\b[uUL]R")|(?<=\bu8R"))'
    r'(?P<delimiter>[^\s()\\"]{0,16})\((?s:.*?)(?:\)(?P=delimiter)"|\Z)'
)
# After a digit, the quote is a separator: 1'000.
CHARACTER = r"'(?<![0-79A-F]')(?<![^u]8')(?:[^'\\\n]|\\.){1,10}'"
BLANK = rf"(?:\s+|{SPLICE}|{COMMENT})*"
_OPAQUE = re.compile(f"{COMMENT}|{RAW_STRING}|{STRING}|{CHARACTER}")
_SPLICES = re.compile(SPLICE)
_SPLICE_IN_WORD = re.compile(r"\\(?<=\w\\)[ \t\r]*\n(?=\w)")
_SPLICED_WORD = re.compile(rf"\b\w++(?:{SPLICE}\w++)+")
_HIDDEN_NEWLINES = re.compile(f"{SPLICE}|{COMMENT}")

_ALTERNATIVES = {
    **{"%:": "#", "<%": "{", "%>": "}", "<:": "[", ":>": "]"},
    **{f"??{mark}": plain for mark, plain in zip("=<>()/'!-", "#{}[]\\^|~", strict=True)},
}
_MARKS = ("%:", "<%", "%>", "<:", ":>", "??")
_ALTERNATIVE = re.compile("|".join(map(re.escape, _ALTERNATIVES)))
# Longer tokens come first, and C++ reads `<::a>` as `<` and `::`.
_ALTERNATIVE_IN_CODE = re.compile(
    rf"{_OPAQUE.pattern}|<<|::(?!>)|<(?=::[^:>])|(?P<run>(?:{_ALTERNATIVE.pattern})+)"
)


class Kind(IntEnum):
    """Each value is the number of its group in the lexer's pattern."""

    STRING = 2
    CHARACTER = 4
    NAME = 5
    NUMBER = 6
    PUNCTUATION = 7


class MacroUse(NamedTuple):
    name: "Token"
    last: "Token"  # the closing parenthesis, or the name again
    definition: Span | None


class Token:
    __slots__ = ("born", "end", "file", "kind", "painted", "parts", "space", "start", "text", "use")

    def __init__(
        self,
        text: str,
        kind: Kind,
        space: str,
        file: SourceFile,
        start: int,
        end: int,
        born: MacroUse | None = None,
        use: MacroUse | None = None,
        parts: Sequence[tuple[int, "Token"]] = (),
        painted: bool = False,
    ) -> None:
        self.text = text
        self.kind = kind
        self.space = space  # what precedes it: "", " " or "\n"
        self.file = file
        self.start = start
        self.end = end
        self.born = born  # the expansion whose macro's body spells it
        self.use = use  # the last expansion that it came out of
        # For the result of `#` or `##`: the tokens that went in, each with its offset in `text`.
        self.parts = parts
        self.painted = painted  # it named a macro during that macro's own expansion, so it never expands

    def through(self, use: MacroUse, born: MacroUse | None) -> "Token":
        """A copy that has come out of a macro."""
        space = self.space and " "
        return Token(
            self.text, self.kind, space, self.file, self.start, self.end, born, use, self.parts, self.painted
        )

    @property
    def span(self) -> Span:
        return Span(self.file, self.start, self.end)


def plain_lines(text: str) -> str:
    """The same text at the same offsets, with `\\n` for every line end and a space for a byte order mark."""
    if "\r" in text:
        text = text.replace("\r\n", " \n").replace("\r", "\n")
    return " " + text[1:] if text.startswith(BOM) else text


def plain_punctuation(text: str) -> str:
    """C text at the same offsets, with `#` for `%:` and `??=`, and so on, outside comments and literals.

    Code with a trigraph there builds only if trigraphs are on, so no flag is needed to tell.
    """
    return _ALTERNATIVE_IN_CODE.sub(_respelt, text) if any(mark in text for mark in _MARKS) else text


def _respelt(match: re.Match[str]) -> str:
    if not match["run"]:
        return match[0]
    return _ALTERNATIVE.sub(lambda each: _ALTERNATIVES[each[0]], match[0]).rjust(len(match[0]))


def masked(text: str) -> str:
    """The same length, with blanks for a comment and quotes for a literal. For text from `plain_lines`."""
    code = _OPAQUE.sub(
        lambda match: (" " if match[0][0] == "/" else '"') * len(match[0]), plain_punctuation(text)
    )
    if _SPLICE_IN_WORD.search(code):
        return _SPLICED_WORD.sub(lambda word: unspliced(word[0]).ljust(len(word[0])), code)
    return code


def without_comments(text: str) -> str:
    return _OPAQUE.sub(lambda match: " " if match[0][0] == "/" else match[0], text)


def unspliced(text: str) -> str:
    """With the words joined that a backslash breaks over two lines."""
    return _SPLICE_IN_WORD.sub("", text) if "\\" in text else text


def may_end_in_comment(text: str) -> bool:
    return text.find("/*", max(text.rfind("*/") - 1, 0)) >= 0


def without_open_comments(text: str) -> tuple[str, int | None]:
    """Ends each `/*` that is never closed with its line, and tells where the first is. Offsets stay."""
    if may_end_in_comment(text):
        for match in _OPAQUE.finditer(text):
            if match[0].startswith("/*") and not match[0].endswith("*/", 2):
                return text[: match.start()] + match[0].replace("/*", "//"), match.start()
    return text, None


@cache
def _lexer(assembly: bool) -> re.Pattern[str]:
    # gcc allows `$` in C names, but in assembly it marks an immediate.
    letter, word = (r"[^\W\d]", r"\w") if assembly else (r"(?:[^\W\d]|\$)", r"[\w$]")
    return re.compile(
        rf"({BLANK})(?:((?:u8|[uUL])?(?:R{RAW_STRING}|{STRING}))|([uUL]?{CHARACTER})"
        rf"|({letter}{word}*(?:{SPLICE}{word}+)*)|(\.?\d(?:[eEpP][+-]|'\w|[\w.])*)"
        r"|(\.\.\.|<<=|>>=|##|->|\+\+|--|<<|>>|&&|\|\||[-+*/%&|^<>=!]=|\S)|\Z)"
    )


_KINDS = {kind.value: kind for kind in Kind}


def lex(file: SourceFile, text: str, start: int, end: int, assembly: bool = False) -> Iterator[Token]:
    """The tokens of part of a file. `text` is the whole of it, from `plain_lines`."""
    for match in _lexer(assembly).finditer(text, start, end):
        group = match.lastindex
        if group is None or group == 1:
            return
        space, spelling = match.group(1, group)
        if space and space != " ":
            space = _spacing(space)
        if "\n" in spelling and group == Kind.NAME:
            spelling = _SPLICES.sub("", spelling)
        first, last = match.span(group)
        yield Token(spelling, _KINDS[group], space, file, first, last)


def _spacing(blank: str) -> str:
    if "\\" in blank or "/" in blank:
        blank = _HIDDEN_NEWLINES.sub(lambda match: "" if match[0][0] == "\\" else " ", blank)
    return "\n" if "\n" in blank else blank and " "


@lru_cache(maxsize=1024)
def kind_of(text: str) -> Kind | None:
    """The kind of the one token that `text` spells, or None if it spells several."""
    match = _lexer(False).match(text)
    return _KINDS.get(match.lastindex or 0) if match and match.end() == len(text) else None


def spelling(tokens: Sequence[Token]) -> str:
    return "".join([" " + token.text if token.space else token.text for token in tokens]).lstrip()
