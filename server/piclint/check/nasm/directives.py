"""The preprocessor lines of a NASM file."""

import re
from functools import lru_cache
from typing import NamedTuple

DEFINING = frozenset(
    f"{case}{word}"
    for case in ("", "i")
    for word in ("define", "xdefine", "assign", "defstr", "deftok", "defalias")
) | {"strlen", "strcat", "substr", "pathsearch"}

# Starting with a fixed character makes the search several times quicker than `^` would.
_DIRECTIVE = re.compile(r"\n[ \t]*%([a-zA-Z]+)[ \t]*([^;\n]*)")
_CODE = re.compile(r"\n[ \t]*[^;\s]")
_NAME = re.compile(r"[\w.?$#@~]*+(?!%)")
_QUOTED = re.compile(r"""["'`]([^"'`]+)""")


class Directive(NamedTuple):
    word: str  # in lower case, without its `%`
    argument: str
    line: int
    follows_code: bool  # since the directive before it

    @property
    def name(self) -> str:
        """What it defines or undefines; empty if that is pasted together."""
        return match[0] if (match := _NAME.match(self.argument)) else ""

    @property
    def included(self) -> str | None:
        match = _QUOTED.match(self.argument) if self.word == "include" else None
        return match[1] if match else None


class Outline(NamedTuple):
    directives: list[Directive]
    defined: frozenset[str]  # in whichever branch
    includes: list[str]
    ends_in_code: bool


@lru_cache(maxsize=32)  # for the includes that all of a tree's files share
def outline(text: str) -> Outline:
    text = "\n" + text.removeprefix("\ufeff")
    directives = []
    end = line = 0
    for match in _DIRECTIVE.finditer(text):
        follows_code = _CODE.search(text, end, match.start()) is not None
        line += text.count("\n", end, match.end())
        directives.append(Directive(match[1].lower(), match[2].rstrip(), line, follows_code))
        end = match.end()
    return Outline(
        directives,
        frozenset(each.name for each in directives if each.word in DEFINING),
        [name for each in directives if each.word == "include" and (name := each.included)],
        _CODE.search(text, end) is not None,
    )
