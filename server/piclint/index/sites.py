"""Where asm is spelt in a C file, in whatever arm. Preprocessed system headers are left out."""

import re
from collections.abc import Iterator, Set
from functools import lru_cache
from typing import NamedTuple

from piclint.languages.c.words import ASM, is_asm_label
from piclint.model.brackets import closing
from piclint.preprocessor.parts import Definitions, ScannedFile, Text

LOOK_BEHIND = 200  # characters

_BEFORE_NAME = re.compile(r"#\s*(?:define|undef)\s+$")
_BEFORE_BODY = re.compile(r"#\s*define\s+\w+\s+$")
_QUALIFIERS = r"(?:[\s\\]+\w+){0,3}?[\s\\]*"
_ALIAS = re.compile(r"\s+(?:__extension__\s+)?(?:__)?asm(?:__)?(?:\s+\w+)*\s*(?:/[/*].*)?", re.DOTALL)
_OPENING = re.compile(rf"{_QUALIFIERS}[({{]")


class Site(NamedTuple):
    start: int  # of its keyword
    end: int
    in_macro: bool


def aliases_in(file: ScannedFile) -> set[str]:
    """Macros such as `#define ASM __asm__ volatile`, whose uses are sites as the keyword's are."""
    macros = (macro for word in ASM for macro in file.macro_index.by_word.get(word, ()))
    return {macro.name for macro in macros if _ALIAS.fullmatch(macro.replacement)}


def sites_in(file: ScannedFile, aliases: Set[str] = frozenset()) -> Iterator[Site]:
    words = (ASM | aliases) & file.words
    pattern = _keywords(frozenset(words))
    for part in file.parts if words else ():
        is_own = isinstance(part, Definitions) or (isinstance(part, Text) and not part.system)
        for match in pattern.finditer(part.code) if is_own and not words.isdisjoint(part.words) else ():
            if not _is_lookalike(part.code, match):
                start, end = part.start + match.start(), part.start + _end(part.code, match)
                yield Site(start, end, isinstance(part, Definitions))


@lru_cache(maxsize=64)
def _keywords(words: frozenset[str]) -> re.Pattern[str]:
    """A statement, or a block or line in MSVC's style."""
    names = "|".join(sorted(words))
    return re.compile(rf"\b(?:(?P<word>{names})\b(?={_QUALIFIERS}[({{]|[\s\w]*\Z)|__asm(?=[ \t]+\w))")


def _is_lookalike(code: str, keyword: re.Match[str]) -> bool:
    """The name of a macro that is being defined, an alias's body, a register variable or an asm label."""
    before = code[max(keyword.start() - LOOK_BEHIND, 0) : keyword.start()]
    if _BEFORE_BODY.search(before):
        body = code[keyword.start() :].partition("\n")[0]
        if _ALIAS.match(f" {body}") and "(" not in body:
            return True
    return bool(_BEFORE_NAME.search(before)) or is_asm_label(before, code, keyword.end())


def _end(code: str, keyword: re.Match[str]) -> int:
    opening = _OPENING.match(code, keyword.end())
    end = closing(code, opening.end() - 1) if opening else len(code)
    return end if end < len(code) else keyword.end()
