"""A NASM file as nested blocks: the arms of conditionals, and the bodies of macros and repeats."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from piclint.languages.nasm.tokens import CannotFollowError, Token, lines_of
from piclint.model.source import SourceFile, Span

_DIRECTIVE = re.compile(r"%([a-zA-Z]+)")
_CLOSERS = {
    "if": ("endif",),
    "rep": ("endrep",),
    "macro": ("endmacro", "endm"),
    "imacro": ("endmacro", "endm"),
}


@dataclass(eq=False)
class Block:
    opening: "Line | None" = None  # the `%if`, `%else`, `%rep` or `%macro`
    lines: list["Line"] = field(default_factory=list)


@dataclass(eq=False)
class Line:
    """With all that it opens, up to its `%end...`. A label in front of code is a line of its own."""

    tokens: list[Token]
    span: Span
    word: str  # of a directive, in lower case and without its `%`
    blocks: list[Block] = field(default_factory=list)


def blocks_of(source: SourceFile) -> Block:
    """The same text gives the same objects, so that its readings can be compared."""
    return _blocks(source.path, source.text)


@lru_cache(maxsize=64)
def _blocks(path: str, text: str) -> Block:
    top = Block()
    open_lines: list[Line] = []
    for line in _lines(SourceFile(path, text)):
        kind = open_lines and ("if" if open_lines[-1].word.startswith("if") else open_lines[-1].word)
        if line.word == "use":  # seen early, since packages such as x86inc take long to get there
            raise CannotFollowError(f"{where(line)}: `%use` is not read")
        if kind and line.word in _CLOSERS[kind]:
            closed = open_lines.pop()
            closed.span = closed.span._replace(end=line.span.end)
        elif kind == "if" and line.word.startswith("el"):
            open_lines[-1].blocks.append(Block(line))
        else:
            (open_lines[-1].blocks[-1] if open_lines else top).lines.append(line)
            if line.word.startswith("if") or line.word in _CLOSERS:
                line.blocks.append(Block(line))
                open_lines.append(line)
    if open_lines:
        raise CannotFollowError(f"{where(open_lines[-1])}: `%{open_lines[-1].word}` is never closed")
    return top


def _lines(source: SourceFile) -> Iterator[Line]:
    for tokens in lines_of(source):
        directive = _DIRECTIVE.fullmatch(tokens[0].text)
        cut = 0 if directive else _label_length(tokens)
        for part in filter(None, (tokens[:cut], tokens[cut:])):
            span = part[0].trail[0]._replace(end=part[-1].trail[0].end)
            yield Line(part, span, directive[1].lower() if directive else "")


def _label_length(tokens: list[Token]) -> int:
    for at, token in enumerate(tokens[1:-1], 1):
        if token.text == ":":
            return 0 if tokens[at + 1].text.lower() == "equ" else at + 1
        if token.spaced or token.text == "[":
            break
    return 0


def where(line: Line) -> str:
    return f"{line.span.file.path}:{line.span.place.line}"
