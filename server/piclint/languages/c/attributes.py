"""Takes attributes and asm labels out of a declaration, and remembers what they said."""

from collections.abc import Sequence
from typing import NamedTuple

from piclint.languages.c.words import ASM, ATTRIBUTES, closing, split_at_commas, strings_in, text_at
from piclint.preprocessor.tokens import Kind, Token

ASM_LABEL = "asm"


class Stripped(NamedTuple):
    tokens: list[Token]
    # Each attribute's name without underscores, its string argument, and how many kept tokens precede it.
    attributes: list[tuple[str, str, int]]


def strip_attributes(tokens: Sequence[Token]) -> Stripped:
    kept: list[Token] = []
    attributes: list[tuple[str, str, int]] = []
    position = 0
    while position < len(tokens):
        word, following = tokens[position].text, text_at(tokens, position + 1)
        if word == following == "[":
            end = closing(tokens, position)
            attributes += _listed(tokens[position + 2 : end - 1], len(kept))
        elif following == "(" and word in ATTRIBUTES:
            end = closing(tokens, position + 1)
            attributes += _listed(tokens[position + 3 : end - 1], len(kept))
        elif following == "(" and word in ASM:
            end = closing(tokens, position + 1)
            attributes.append((ASM_LABEL, strings_in(tokens[position:end]), len(kept)))
        else:
            end = position
            kept += [] if word == "__extension__" else [tokens[position]]
        position = end + 1
    return Stripped(kept, attributes)


def _listed(tokens: Sequence[Token], position: int) -> list[tuple[str, str, int]]:
    """`used, gnu::visibility("hidden")`."""
    found = []
    for attribute in split_at_commas(tokens):
        head = next((at for at, token in enumerate(attribute) if token.text == "("), len(attribute))
        if head and attribute[head - 1].kind is Kind.NAME:
            found.append((attribute[head - 1].text.strip("_"), strings_in(attribute), position))
    return found
