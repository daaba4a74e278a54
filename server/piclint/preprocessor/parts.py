"""What a scanned file is made of: text, definitions, conditionals and other directives."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias

from piclint.preprocessor.arithmetic import Value, literal
from piclint.preprocessor.macros import UNDEFINED, Macro, word_set
from piclint.preprocessor.tokens import Token, masked

if TYPE_CHECKING:
    from piclint.preprocessor.scan import ScannedFile

# The kind of a directive that stands for something left open. Its name is the reason.
UNTERMINATED = "unterminated"

HEADER_NAME = re.compile(r'"([^"\n]+)"|<([^>\n]+)>')
_INCLUDES = {"include", "include_next", "import"}


@dataclass(eq=False)
class Text:
    """What stands between two directives."""

    file: "ScannedFile"
    start: int
    end: int
    system: bool = False  # a preprocessed file's line marker says that it came from a system header

    @cached_property
    def words(self) -> frozenset[str]:
        return word_set(self.file.text[self.start : self.end])

    @cached_property
    def code(self) -> str:
        """With comments and literals masked. Its offsets count from `start`."""
        return masked(self.file.text[self.start : self.end])


@dataclass(eq=False)
class Definitions:
    """Consecutive `#define` and `#undef` lines, which apply in one step."""

    macros: dict[str, Macro]
    _guessed: dict[frozenset[str], dict[str, Macro]] = field(default_factory=dict)

    def under(self, guesses: frozenset[str]) -> dict[str, Macro]:
        if not guesses:
            return self.macros
        if guesses not in self._guessed:
            macros = self.macros.items()
            self._guessed[guesses] = {n: m if m is UNDEFINED else m.guessed(guesses) for n, m in macros}
        return self._guessed[guesses]


@dataclass(eq=False)
class Directive:
    file: "ScannedFile"
    kind: str
    name: str  # its first word, if it has one
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.file.text[self.start : self.end]

    @property
    def is_include(self) -> bool:
        return self.kind in _INCLUDES

    @property
    def line(self) -> int:
        return self.file.source.position(self.start)[0]

    @cached_property
    def tokens(self) -> list[Token]:
        return list(self.file.tokens(self.start, self.end))

    @cached_property
    def numbers(self) -> list[int]:
        return [value.number for value in map(literal, self.tokens) if isinstance(value, Value)]


@dataclass(eq=False)
class Arm:
    """One branch of a conditional."""

    directive: Directive
    parts: list["Part"] = field(default_factory=list)

    def descendants(self) -> Iterator["Part"]:
        for part in self.parts:
            yield part
            for arm in part.arms if isinstance(part, Conditional) else ():
                yield from arm.descendants()

    @cached_property
    def defines(self) -> frozenset[str]:
        return frozenset().union(
            *(part.macros for part in self.descendants() if isinstance(part, Definitions))
        )

    @property
    def guard(self) -> Macro | None:
        """The macro, if this is `#ifndef X` followed by `#define X`."""
        directive, first = self.directive, next(iter(self.parts), None)
        if not isinstance(first, Definitions):
            return None
        words = [directive.kind, *(token.text for token in directive.tokens if token.text not in "()")]
        macro = first.macros.get(words[-1]) if words[:-1] in (["ifndef"], ["if", "!", "defined"]) else None
        return None if macro is UNDEFINED else macro


@dataclass(eq=False)
class Conditional:
    arms: list[Arm]


Part: TypeAlias = Text | Definitions | Directive | Conditional
