"""One declarator and its specifiers, cut down to plain C."""

from collections.abc import Iterator, Sequence

from piclint.languages.c.fragments import Declarator, parse_words
from piclint.languages.c.words import (
    INLINE,
    SPECIFIERS,
    TAGS,
    THREAD_LOCAL,
    TYPEOF,
    TYPES,
    closing,
    text_at,
)
from piclint.preprocessor.tokens import Token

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
    declarator = parse_words(words, names[-1], typedef)
    return declarator and declarator._replace(doubtful=bool(macros))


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
