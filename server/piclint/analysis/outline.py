"""What a function's body does, as far as its tokens show without a parser."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

from piclint.analysis.control_flow import ControlFlow
from piclint.model.statement import Body

_OPENERS = {")": "(", "]": "[", "}": "{"}
ASSIGNMENTS = {"=", "+=", "-=", "*=", "/=", "%=", "|=", "&=", "^=", "<<=", ">>=", "++", "--"}
_KEYWORDS = {"return", "else", "do", "if", "for", "while", "switch", "case", "asm", "sizeof", "defined"}


class Call(NamedTuple):
    name: str
    arguments: range


class Outline:
    """Places are positions among the body's words."""

    def __init__(self, body: Body) -> None:
        self.words = words = body.words
        self._closing = _matched(words)
        self.mentions: dict[str, list[int]] = defaultdict(list)
        for at, word in enumerate(words):
            if word.isidentifier():
                self.mentions[word].append(at)
        self.mentions = dict(self.mentions)
        self.callees = {
            at: Call(name, range(at + 2, self._closing.get(at + 1, at + 1)))
            for name, places in self.mentions.items()
            for at in places
            if self.word(at + 1) == "(" and name not in _KEYWORDS
        }
        self.calls = list(self.callees.values())

    def word(self, at: int) -> str:
        return self.words[at] if 0 <= at < len(self.words) else ""

    def is_last(self, call: Call) -> bool:
        """So that the compiler may jump instead."""
        is_whole = self.word(call.arguments.start - 3) in ("", ";", "{", "}", ")", ":", "else", "return")
        return is_whole and self.flow.ends_after(call.arguments.stop)

    @cached_property
    def flow(self) -> ControlFlow:
        return ControlFlow(self.words, self._closing)

    def values_of(self, name: str) -> list[tuple[int, list[str]]]:
        """Where a variable is assigned, and what."""
        places = (at for at in self.mentions.get(name, ()) if self.word(at + 1) == "=")
        plain = (at for at in places if self.word(at - 1) not in (".", "->") and not self._is_starred(at))
        signs = sorted({*(at + 1 for at in plain), *self._initialisers_of_bracketed(name)})
        return [(at - 1, self.words[at + 1 : self._expression_end(at + 1)]) for at in signs]

    def _initialisers_of_bracketed(self, name: str) -> Iterator[int]:
        """The `=` of `char (*p)[4] = q`. With no type in front, that would be a store."""
        for at in self.mentions.get(name, ())[:1]:
            type_word = self.word(at - 3)
            is_declared = type_word == "*" or (type_word.isidentifier() and type_word not in _KEYWORDS)
            if is_declared and self.words[at - 2 : at + 2] == ["(", "*", name, ")"]:
                at += 2
                while self.word(at) in ("[", "("):
                    at = max(self._closing.get(at, at), at) + 1
                yield from [at] * (self.word(at) == "=")

    def following(self, name: str, to_store: bool) -> list[int]:
        """Where C goes through a pointer, to store or for any purpose."""
        followed = filter(self.is_followed, self.mentions.get(name, ()))
        return [at for at in followed if not to_store or self.operator_on(at) in ASSIGNMENTS]

    def is_followed(self, at: int) -> bool:
        return (self.word(at + 1) in ("[", "->") and not self.has_ampersand(at)) or self._is_starred(at)

    def has_ampersand(self, at: int) -> bool:
        """One that takes an address."""
        return self.word(at - 1) == "&" and self.word(at - 2) in ("(", ",", "=", "return")

    def _is_starred(self, at: int) -> bool:
        """`*p`, `*(p + 1)` or `*(int *)p`, and not a product or a declaration."""
        at -= 1
        while self.word(at) in ("(", "++", "--") or (self.word(at) == ")" and self.word(at - 1) == "*"):
            at = self._closing.get(at, at) - 1 if self.word(at) == ")" else at - 1
        before = self.word(at - 1)
        follows_value = before[:1].isalnum() or before[:1] in ("_", "]", "*", ",")
        return self.word(at) == "*" and (not follows_value or before in _KEYWORDS)

    def operator_on(self, at: int) -> str:
        """The word after the place that a pointer leads to. In `*p++` the step is the pointer's own."""
        if self.words[max(at - 2, 0) : at] == ["*", "("]:  # as in `*(p + 1)`
            at = self._closing.get(at - 1, at)
        else:
            at += self.word(at + 1) in ("++", "--")
        at += 1
        while self.word(at) in ("[", "->", ".", ")"):
            at = at + 2 if self.word(at) in ("->", ".") else max(self._closing.get(at, at), at) + 1
        return self.word(at)

    def _expression_end(self, at: int, ends: str = ",;)}") -> int:
        while self.word(at) not in ends:
            at = max(self._closing.get(at, at), at) + 1
        return at


@lru_cache(maxsize=32)  # its statements are judged one after another
def outline_of(body: Body) -> Outline:
    return Outline(body)


def _matched(words: list[str]) -> dict[int, int]:
    """From each bracket to its mate, either way."""
    mates: dict[int, int] = {}
    opened: list[int] = []
    for at, word in enumerate(words):
        if word in ("(", "[", "{"):
            opened.append(at)
        elif opened and words[opened[-1]] == _OPENERS.get(word):
            mates[at] = opened.pop()
            mates[mates[at]] = at
    return mates
