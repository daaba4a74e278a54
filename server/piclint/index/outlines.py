"""The little that is kept of every file in a tree. Most have nothing to do with asm, and get no more."""

import re
from collections.abc import Collection, Iterable, Set
from dataclasses import dataclass

from piclint.languages.c.words import ASM
from piclint.model.source import Files, InputError, LimitError
from piclint.preprocessor.macros import word_set
from piclint.preprocessor.tokens import plain_punctuation

# As C and the assemblers write it. Comments are not told from code, so there may be too many.
_INCLUDE = re.compile(r"""include(?:_next)?\s*(?:["']([^"'\n]+)["']|<([^>\n]+)>)""")
_DIRECTIVE = re.compile(r"""#[ \t]*(?:include[ \t]+([A-Za-z_]\w*)|(?:define|undef)[ \t]+(\w+))""")
_FEW_WORDS = 8  # up to here, searching the text is quicker than splitting it


class Words:
    """A set as one string, which takes a tenth of the memory."""

    def __init__(self, words: Iterable[str]) -> None:
        self._text = f" {' '.join(words)} "

    def __contains__(self, word: str) -> bool:
        return f" {word} " in self._text

    def among(self, wanted: Set[str]) -> set[str]:
        if len(wanted) <= _FEW_WORDS:
            return {word for word in wanted if word in self}
        return set(filter(wanted.__contains__, self._text.split()))

    def meets(self, wanted: Set[str]) -> bool:
        return not wanted.isdisjoint(self._text.split())

    def all(self) -> frozenset[str]:
        return frozenset(self._text.split())


@dataclass(frozen=True)
class Outline:
    words: Words
    defined: Words  # by `#define` or `#undef`
    includes: Collection[tuple[str, bool]] = ()  # each name, and whether it is in quotes
    computed: Collection[str] = ()  # the macros that an `#include` takes its name from
    mentions_asm: bool = False
    problem: InputError | LimitError | None = None


def outline_of(path: str, files: Files) -> Outline:
    try:
        text = files.read(path).text
    except (InputError, LimitError) as error:
        return Outline(Words(()), Words(()), problem=error)
    words = word_set(text)
    directives = _DIRECTIVE.findall(plain_punctuation(text) if "%:" in text or "??=" in text else text)
    return Outline(
        Words(words),
        Words({defined for _, defined in directives}),
        [(quoted or angled, bool(quoted)) for quoted, angled in dict.fromkeys(_INCLUDE.findall(text))],
        [name for name, _ in directives if name],
        not ASM.isdisjoint(words),
    )
