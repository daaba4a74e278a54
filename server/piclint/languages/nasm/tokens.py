"""NASM's tokens, each of which remembers the text that it came through."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from piclint.model.source import SourceFile, Span

_TOKEN = re.compile(
    r"""(?P<gap>[ \t\f\v\x1a\ufeff]+|\\(?:\r\n?|\n)|;(?:\\\r?\n|[^\r\n])*)|(?P<end>\r\n?|\n)
    |\d[\d_]*\.[\d_]*(?:[eE][+-]?\d+)?|\$?[\w.?@][\w.?@$#~]*|'[^'\r\n]*'|"[^"\r\n]*"|`(?:\\.|[^`\r\n])*`
    |%(?:[-+]?\d+|(?:%|\$+)?[A-Za-z_.?@][\w.?@$#~]*|%\d\w*|\{[^}\r\n]*\}|[+\[%!])
    |<<<?|>>>?|//|[=!<>]=|<>|&&|\|\||\^\^|\$\$|.""",
    re.VERBOSE,
)
_NAME_START = re.compile(r"\$?(?:[^\W\d]|[.?@])")
_IN_CONTEXT = re.compile(r"\.\.@\d")
_WORD_START = re.compile(r"[\w.?@]")


class CannotFollowError(Exception):
    """The text needs more than this reader knows. It may be right or wrong: only nasm can tell."""


class RefusedError(CannotFollowError):
    """nasm would certainly refuse the text, so this is no build."""


class Token(NamedTuple):
    text: str
    # Where it is spelt, and then each parameter or macro name whose place it took.
    trail: tuple[Span, ...] = ()
    spaced: bool = True  # from the token before it


def is_name(text: str) -> bool:
    return _NAME_START.match(text) is not None


def lines_of(source: SourceFile) -> Iterator[list[Token]]:
    """Those that have any tokens."""
    line: list[Token] = []
    spaced = True
    for match in _TOKEN.finditer(source.text):
        if match.lastgroup is None:
            line.append(Token(match[0], (Span(source, *match.span()),), spaced))
        elif match.lastgroup == "end" and line:
            yield line
            line = []
        spaced = match.lastgroup is not None
    if line:
        yield line


def tokens_in(text: str) -> list[Token]:
    """Of text that stands in no file."""
    return [token._replace(trail=()) for line in lines_of(SourceFile("", text)) for token in line]


def text_of(tokens: Sequence[Token]) -> str:
    return "".join([" " + each.text if each.spaced else each.text for each in tokens]).lstrip()


def in_place_of(use: Token, tokens: Sequence[Token]) -> list[Token]:
    return [
        Token(each.text, each.trail + use.trail, each.spaced if at else use.spaced)
        for at, each in enumerate(tokens)
    ]


def pasted(tokens: list[Token], by_operator: bool) -> list[Token]:
    """Words that touch become one, and `by_operator` so do those around `%+`."""
    joined: list[Token] = []
    is_asked = False
    for token in tokens:
        if by_operator and token.text == "%+":
            is_asked = True
            continue
        if joined and (is_asked or not token.spaced) and _can_join(joined[-1].text, token.text, by_operator):
            joined[-1] = _joined(joined[-1], token)
        else:
            joined.append(token)
        is_asked = False
    return joined


def _can_join(left: str, right: str, is_expanded: bool) -> bool:
    """A context's `%$name` is first given its chance as a macro."""
    are_words = _WORD_START.match(left) and _WORD_START.match(right)
    return bool(are_words) and (is_expanded or not (_IN_CONTEXT.match(left) or _IN_CONTEXT.match(right)))


def _joined(left: Token, right: Token) -> Token:
    shared = tuple(span for span in left.trail if span in right.trail)
    if not shared and left.trail and right.trail:
        shared = (reaching(left.trail[-1], right.trail[-1]),)
    return Token(left.text + right.text, shared or left.trail or right.trail, left.spaced)


def reaching(first: Span, last: Span) -> Span:
    """From one to the other, if they share a line."""
    follows = first.file is last.file and first.start <= last.start
    is_near = follows and first.file.text.find("\n", first.start, last.end) < 0
    return first._replace(end=last.end) if is_near else first


def split(tokens: Sequence[Token], limit: int | None = None) -> list[list[Token]]:
    """At the commas outside braces, into at most `limit` parts."""
    parts: list[list[Token]] = [[]]
    depth = 0
    for token in tokens:
        depth += (token.text == "{") - (token.text == "}")
        if token.text == "," and not depth and len(parts) != limit:
            parts.append([])
        else:
            parts[-1].append(token)
    return parts if tokens else []


def unbraced(tokens: list[Token]) -> list[Token]:
    return tokens[1:-1] if tokens and (tokens[0].text, tokens[-1].text) == ("{", "}") else tokens
