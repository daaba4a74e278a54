"""NASM's multi-line macros, and their parameters."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from piclint.languages.nasm.blocks import Block
from piclint.languages.nasm.tokens import CannotFollowError, Token, split, text_of, unbraced
from piclint.model.traced import Expansion

_COUNTS = re.compile(r"(\d{1,9})(?:-(\d{1,9}|\*))?(\+)?(?:\.nolist)?")
_ANY_NUMBER = 2**31


class Macro(NamedTuple):
    name: str
    any_case: bool
    least: int
    most: int
    is_greedy: bool  # its last parameter takes the rest of the line
    defaults: list[list[Token]]
    body: Block

    def takes(self, name: str, count: int) -> bool:
        is_named = self.any_case or name == self.name
        return is_named and self.least <= count and (count <= self.most or self.is_greedy)

    @property
    def takes_label(self) -> bool:
        return _names_label(self.body)

    def arguments(self, tokens: list[Token]) -> list[list[Token]]:
        given = [unbraced(each) for each in split(tokens, self.most if self.is_greedy else None)]
        return given + self.defaults[len(given) - self.least :]


@dataclass
class Call:
    macro: Macro
    arguments: list[list[Token]]
    prefix: str  # of its `%%` labels
    expansions: tuple[Expansion, ...]  # this use first
    label: list[Token]  # in front of it, if its body asks for that with `%00`


def _names_label(block: Block) -> bool:
    return any(
        any(each.text == "%00" for each in line.tokens) or any(map(_names_label, line.blocks))
        for line in block.lines
    )


def macro_of(header: list[Token], any_case: bool, body: Block) -> Macro:
    rest = header[1:]
    end = next(
        (at for at, each in enumerate(rest) if at and each.spaced and each.text != ".nolist"), len(rest)
    )
    counts = _COUNTS.fullmatch("".join(each.text for each in rest[:end]).lower())
    if counts is None:
        raise CannotFollowError(f"`%macro {text_of(header)[:60]}` is not read")
    most = _ANY_NUMBER if counts[2] == "*" else int(counts[2] or counts[1])
    defaults = [unbraced(each) for each in split(rest[end:])]
    return Macro(header[0].text, any_case, int(counts[1]), most, bool(counts[3]), defaults, body)
