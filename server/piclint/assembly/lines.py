"""Cuts assembly text into statements, and those into labels, a first word and the rest."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from piclint.model.source import LimitError
from piclint.model.traced import Traced

MAX_LINE_LENGTH = 100_000

_LITERAL = r"""\"(?:\\.|[^"\\\n])*"|'(?:\\.|[^\\\n])'|'[#;"]"""
_STATEMENT = re.compile(rf"""(?:[^\n;"']+|{_LITERAL}|["'])+""")
_LABEL = re.compile(r"""\s*("[^"\n]*"|[\w.$\u27e6\u27e7]+)(?::|\s+:(?!\w+:\S))""")
_HEAD = re.compile(r"\s*([\w.$]*)\s*")

_HARMLESS = re.compile(
    r"""\.(cfi_\w+|seh_\w+|(b|p2)?align[wl]?|even|org|skip|space|zero|nops?|incbin|asci[iz]|string\d*|octa
    |[su]leb128|float\d*|single|double|[bht]float\d*|d(c|cb|s)(\.\w)?|size|type|symver|file|loc\w*|ident|stab[dns]
    |line|ln|version|(end)?func|err|error|warning|print|fail|abort|(no)?list|title|sbttl|eject|psize|extern
    |end[mr]|exitm|end|linkonce|vtable_\w+|bundle_\w+|(gnu_|eabi_)?attribute|addrsig\w*|subsections_via_symbols
    |(att|intel)_(syntax|mnemonic)|code(16(gcc)?|32|64)?|arch\w*|object_arch|cpu|fpu|option|syntax|arm|thumb\w*
    |force_thumb|ltorg|pool|unreq|fn(start|end)|cantunwind|personality\w*|handlerdata|v?save|setfp|movsp|pad
    |weak_(definition|reference|def_can_be_hidden)|no_dead_strip|alt_entry|build_version|\w+_version_min|loh
    |(end_)?data_region|zerofill|def|scl|endef|rva|secrel32|secidx|unwind_raw|tlsdesc\w+|variant_(pcs|cc))""",
    re.VERBOSE,
)


class Line(NamedTuple):
    labels: list[Traced]
    text: Traced  # what follows the labels, trimmed
    word: str  # its first word, in lower case
    rest: int  # the offset in `text` of what follows that word

    @property
    def argument(self) -> Traced:
        return self.text.cut(self.rest)


@cache
def _comments(comment: str) -> re.Pattern[str]:
    return re.compile(rf"{_LITERAL}|(/\*[\s\S]*?(?:\*/|\Z)|^[ \t]*/(?!\*).*|{comment})", re.MULTILINE)


def without_comments(text: Traced, comment: str) -> Traced:
    return text.overlaid(_comments(comment).sub(lambda m: " " * len(m[1]) if m[1] else m[0], text.text))


def split_statements(text: Traced) -> Iterator[Traced]:
    for match in _STATEMENT.finditer(text.text):
        if not match[0].isspace():
            yield text.cut(*match.span())


def split_line(statement: Traced) -> Line:
    labels = []
    position = 0
    while ":" in statement.text and (label := _LABEL.match(statement.text, position)):
        labels.append(statement.cut(*label.span(1)))
        position = label.end()
    head = _HEAD.match(statement.text, position)
    assert head is not None  # every part of the pattern may be empty
    text = statement.cut(head.start(1), max(len(statement.text.rstrip()), head.start(1)))
    return Line(labels, text, head[1].lower(), head.end() - head.start(1))


def unknown_word(statement: str, word: str) -> str:
    """Why a statement is unchecked. `word` is in lower case, and is shown as it was spelt."""
    spelt = statement[: len(word)] if statement.lower().startswith(word) else word
    return f"`{spelt}` is no instruction or macro that piclint knows; supply a macro with -I, -D or -p"


def check_length(length: int) -> None:
    if length > MAX_LINE_LENGTH:
        raise LimitError(
            f"an assembler statement is over the limit of {MAX_LINE_LENGTH:,} characters; split it"
        )


def is_directive(word: str) -> bool:
    """Whether it names no address, so that a macro whose name starts with a dot is not taken for one."""
    return _HARMLESS.fullmatch(word) is not None
