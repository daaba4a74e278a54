"""One declarator and its specifiers, cut down to plain C. The simplest need no parser."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from piclint.languages.c.words import (
    CONTROL,
    INLINE,
    QUALIFIERS,
    STORAGE,
    TAGS,
    THREAD_LOCAL,
    TYPEOF,
    TYPES,
    closing,
    text_at,
)
from piclint.preprocessor.tokens import Token

SPECIFIERS = TYPES | QUALIFIERS | STORAGE
_DROPPED = (
    INLINE
    | THREAD_LOCAL
    | {"restrict", "__restrict", "__restrict__", "_Noreturn", "noexcept", "constinit"}
    | {"_Complex", "__complex__"}
)
_RESPELT = {
    "__const": "const",
    "__volatile__": "volatile",
    "__signed__": "signed",
    "constexpr": "const",
    "&": "*",
    "auto": "int",
    "__int128": "long",
}


class Declarator(NamedTuple):
    name: str
    storage: frozenset[str]
    function: bool | None  # None behind a typedef, which may hide a function or array type
    array: bool
    qualifiers: frozenset[str]  # of the object itself
    # An undefined macro stands among its specifiers, and may be `static` or an attribute.
    doubtful: bool = False


def parse_declarator(tokens: Sequence[Token]) -> Declarator | None:
    """Specifiers and one declarator, without attributes, initialiser or namespace."""
    words = list(_plain_words(tokens))
    names = [word for word in words if word.isidentifier() and word not in SPECIFIERS]
    # Of the names before the declared one, the last is a type unless a keyword gives that.
    typedef = names[-2] if len(names) > 1 and TYPES.isdisjoint(words) else None
    if not names or not (typedef or TYPES.intersection(words)):
        return None
    macros = set(names[:-1]) - {typedef}
    words = [word for word in words if word not in macros]
    declarator = simple_variable(words, names[-1], typedef)
    if declarator is None:
        from piclint.languages.c.fragments import parse_words  # pycparser is slow to import

        declarator = parse_words(words, names[-1], typedef)
    return declarator and declarator._replace(doubtful=bool(macros))


def simple_variable(words: list[str], name: str, typedef: str | None) -> Declarator | None:
    """Only specifiers, a name and array bounds, as most of the variables that asm names have."""
    if name not in words or name == typedef or not all(map(is_plain_name, (name, typedef or name))):
        return None
    at = words.index(name)
    specifiers, bounds = [word for word in words[:at] if word not in SPECIFIERS], words[at + 1 :]
    if specifiers != [typedef] * bool(typedef) or set(bounds) - {"[]"} or "typedef" in words:
        return None
    function = None if typedef and not bounds else False
    return Declarator(name, STORAGE & set(words), function, bool(bounds), QUALIFIERS & set(words))


def is_plain_name(word: str) -> bool:
    """Whether it is surely an identifier, and no keyword."""
    is_reserved = word.startswith("_") or word in CONTROL or word in SPECIFIERS or word == "offsetof"
    return word.isascii() and word.isidentifier() and not is_reserved


def _plain_words(tokens: Sequence[Token]) -> Iterator[str]:
    """Empty the parameter lists and array sizes, and put `int` for a type that needs more than a name."""
    position = 0
    while position < len(tokens):
        word, following = tokens[position].text, text_at(tokens, position + 1)
        if word in TYPEOF and following == "(":
            position = closing(tokens, position + 1)
            yield "int"
        elif word in TAGS:
            position += text_at(tokens, position + 2) not in ("", "[")  # the tag, unless it is the only name
            yield "int"
        elif word == "[" or (
            word == "(" and following not in ("*", "(") and text_at(tokens, position - 1) not in SPECIFIERS
        ):
            position = closing(tokens, position)
            yield word + text_at(tokens, position)
        elif word not in _DROPPED:
            yield _RESPELT.get(word, word)
        position += 1
