"""NASM's single-line macros."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from piclint.languages.nasm.tokens import (
    CannotFollowError,
    Token,
    in_place_of,
    pasted,
    reaching,
    unbraced,
)

MAX_TOKENS = 500_000  # that macros make, in one reading
MAX_TOKENS_AT_ONCE = 2_000


class Define(NamedTuple):
    parameters: tuple[str, ...]
    body: Sequence[Token]


class Defines:
    def __init__(self) -> None:
        self._exact: dict[str, dict[int, Define]] = {}  # by name, and by the number of parameters
        self._any_case: dict[str, dict[int, Define]] = {}
        self._made = 0
        self.used: set[str] = set()

    def __contains__(self, name: str) -> bool:
        return name in self._exact or name.lower() in self._any_case

    def add(self, name: str, define: Define, any_case: bool = False) -> None:
        table, key = (self._any_case, name.lower()) if any_case else (self._exact, name)
        table.setdefault(key, {})[len(define.parameters)] = define

    def remove(self, name: str) -> None:
        self._exact.pop(name, None)
        self._any_case.pop(name.lower(), None)

    def spend(self, tokens: int) -> None:
        self._made += tokens
        for count, limit in ((self._made, MAX_TOKENS), (tokens, MAX_TOKENS_AT_ONCE)):
            if count > limit:
                raise CannotFollowError(f"it expands past the limit of {limit:,} tokens")

    def expanded(self, tokens: list[Token]) -> list[Token]:
        """What is pasted together may be a macro in turn."""
        while True:
            before = self._made
            tokens = self._expand(tokens, ())
            if self._made == before and not any(each.text.startswith(("%+", "..@")) for each in tokens):
                return tokens
            joined = pasted(tokens, by_operator=True)
            if len(joined) == len(tokens):
                return tokens
            tokens = joined

    def _expand(self, tokens: Sequence[Token], active: tuple[Define, ...]) -> list[Token]:
        result: list[Token] = []
        at = 0
        while at < len(tokens):
            use = tokens[at]
            at += 1
            forms = self._exact.get(use.text) or (self._any_case and self._any_case.get(use.text.lower()))
            if not forms:
                result.append(use)
                continue
            arguments, end = ([], at) if 0 in forms else _arguments(tokens, at)
            define = forms.get(len(arguments))
            if define is None or any(define is each for each in active):
                result.append(use)
                continue
            self.used.add(use.text)
            if arguments and use.trail and tokens[end - 1].trail:
                use = use._replace(trail=(reaching(use.trail[0], tokens[end - 1].trail[0]), *use.trail[1:]))
            body = list(self._filled(define, arguments, active)) if arguments else define.body
            self.spend(len(body) + 1)
            result += self._expand(in_place_of(use, body), (*active, define))
            at = end
        return result

    def _filled(
        self, define: Define, arguments: list[list[Token]], active: tuple[Define, ...]
    ) -> Iterator[Token]:
        values = dict(zip(define.parameters, arguments, strict=True))
        for token in define.body:
            if token.text in values:
                value = self._expand(unbraced(values[token.text]), active)
                yield from in_place_of(token._replace(trail=()), value)
            else:
                yield token


def _arguments(tokens: Sequence[Token], start: int) -> tuple[list[list[Token]], int]:
    """Those in the parentheses at `start`, if there are any, and where they end."""
    arguments: list[list[Token]] = [[]]
    depth = 0
    for at in range(start, len(tokens)) if tokens[start:] and tokens[start].text == "(" else ():
        text = tokens[at].text
        depth += (text in ("(", "{")) - (text in (")", "}"))
        if not depth:
            return arguments, at + 1
        if text == "," and depth == 1:
            arguments.append([])
        elif at > start:
            arguments[-1].append(tokens[at])
    return [], start
