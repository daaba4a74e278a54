"""Finds where declarations start and end in text that is neither lexed nor expanded."""

import re
from typing import NamedTuple

from piclint.languages.c.scopes import namespace_opened
from piclint.preprocessor.parts import Text
from piclint.preprocessor.tokens import COMMENT

MARK = re.compile(r"[{}();]")
_BRACE = re.compile(r"[{}]")
# Passes over most blocks in one step. It is bounded, since the matcher takes memory for each repeat.
_BLOCK = re.compile(r"\{[^{}]*(?:" * 5 + r"\{[^{}]*\}" + r"[^{}]*){0,200}\}" * 5)
# In a heading, these show that the parentheses are those of an attribute, and no function follows.
_TAG = re.compile(r"\b(struct|union|enum|class)\b\s*(\w+\s*\(|[\w\s]*$)")


class Stretch(NamedTuple):
    text: Text
    start: int
    end: int

    @property
    def code(self) -> str:
        return self.text.code[self.start - self.text.start : self.end - self.text.start]


class Position:
    """How far the skimming of a file has come. Text is only looked at when a question needs that."""

    def __init__(self, namespaces: list[str]) -> None:
        self.namespaces = namespaces  # those that are open after `catch_up`
        self._unseen: list[Stretch] = []
        self._start_declaration()

    def _start_declaration(self) -> None:
        self.declaration: list[Stretch] = []  # the one that is open after `catch_up`, so far
        self._braces = self._parentheses = 0
        self._is_function = False

    def pass_over(self, stretch: Stretch) -> None:
        self._unseen.append(stretch)

    def catch_up(self) -> None:
        for stretch in self._unseen:
            rest = self._follow(stretch)
            if self.declaration or rest.code.strip():
                self.declaration.append(rest)
        self._unseen.clear()

    def take_declaration(self) -> list[Stretch]:
        """Whoever takes it reads it to its end."""
        declaration = self.declaration
        self._start_declaration()
        return declaration

    def is_at_rest(self) -> bool:
        """A few loose words do not count, since they are most likely macros such as `__BEGIN_DECLS`."""
        self.catch_up()
        awaits_value = any("=" in stretch.code for stretch in self.declaration[-1:])
        return not self._braces and self._parentheses <= 0 and not awaits_value

    def _follow(self, stretch: Stretch) -> Stretch:
        """Returns the part that comes after the last declaration that ends in it."""
        text, code = stretch.text, stretch.text.code
        start = position = stretch.start - text.start
        end = stretch.end - text.start
        while match := (_BRACE if self._braces else MARK).search(code, position, end):
            mark, position = match[0], match.end()
            if mark == "{" and not self._braces:
                heading = Stretch(text, text.start + start, text.start + match.start())
                if self._open(heading):
                    self._start_declaration()
                    start = position
                    continue
            if mark == "{" and (block := _BLOCK.match(code, match.start(), end)):
                self._braces += 1
                mark, position = "}", block.end()
            if self._ends_declaration(mark):
                self._start_declaration()
                start = position
        return Stretch(text, text.start + start, stretch.end)

    def _open(self, heading: Stretch) -> bool:
        """For a brace outside all others. Returns whether it opens a namespace."""
        code = heading.code
        if "namespace" in code or "extern" in code:
            spelt = re.sub(COMMENT, " ", heading.text.file.text[heading.start : heading.end])
            words = re.findall(r'"[^"]*"|\w+|\S', re.split(r"[();]", spelt)[-1])
            if (namespace := namespace_opened(words)) is not None:
                self.namespaces.append(namespace)
                return True
        if self._is_function:
            self._is_function = not code.rstrip().endswith("=") and not _TAG.search(code[-200:])
        return False

    def _ends_declaration(self, mark: str) -> bool:
        if mark == "}":
            self._braces -= 1
            if self._braces < 0:
                del self.namespaces[-1:]
            return self._braces < 0 or (self._braces == 0 and self._is_function and self._parentheses <= 0)
        if mark == "{":
            self._braces += 1
        elif mark != ";":
            self._parentheses += 1 if mark == "(" else -1
            self._is_function = True
        return mark == ";" and self._parentheses <= 0
