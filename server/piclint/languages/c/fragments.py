"""pycparser, on one declaration or expression at a time.

It knows no GNU extensions, C++ or typedef names, so each fragment is first cut down to plain C.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from pycparser import CParser, c_ast
from pycparser.c_parser import ParseError

from piclint.languages.c.words import (
    INLINE,
    QUALIFIERS,
    SPECIFIERS,
    TAGS,
    THREAD_LOCAL,
    TYPEOF,
    TYPES,
    closing,
    text_at,
)
from piclint.model.source import SourceFile
from piclint.model.symbols import Meaning, Shape
from piclint.preprocessor.tokens import Kind, Token, lex

_CXX_CAST = re.compile(r"\b(?:static|reinterpret|const)_cast ?<[^<>]*>")
_OTHER = Meaning(Shape.OTHER)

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


def _parse_words(words: list[str], name: str, typedef: str | None) -> Declarator | None:
    """A declaration of `name` in plain C, whose type may be the one `typedef`."""
    node = _parse(f"typedef int {typedef or '_'}; {' '.join(words)};")
    if not isinstance(node, c_ast.Decl) or node.name != name:
        return None
    inner = node.type
    while isinstance(inner, c_ast.ArrayDecl):
        inner = inner.type
    hidden_type = typedef is not None and isinstance(node.type, c_ast.TypeDecl)
    return Declarator(
        name,
        frozenset(node.storage),
        None if hidden_type else isinstance(node.type, c_ast.FuncDecl),
        isinstance(node.type, c_ast.ArrayDecl),
        frozenset(getattr(inner, "quals", ())),
    )


@lru_cache(maxsize=4096)
def parse_operand(text: str) -> Meaning:
    text = _CXX_CAST.sub("", text)
    tokens = list(lex(SourceFile("", text), text, 0, len(text)))
    if [token.text for token in tokens if token.text not in "()"][:1] == ["&&"]:
        return Meaning(Shape.LITERAL_ADDRESS)
    typedefs = "".join(f"typedef int {name};" for name in _cast_types(tokens))
    node = _parse(f"{typedefs} int _ = {_without_namespaces(tokens)};")
    return _meaning(node.init) if isinstance(node, c_ast.Decl) else _OTHER


def _without_namespaces(tokens: list[Token]) -> str:
    return " ".join(token.text for token in tokens).replace(" : : ", "$")


def _cast_types(tokens: list[Token]) -> Iterator[str]:
    """The names that must be types: `(name *)`, or `(name)` in front of an operand."""
    for position, token in enumerate(tokens):
        before, after = text_at(tokens, position - 1), [text_at(tokens, position + n) for n in (1, 2)]
        if token.kind is not Kind.NAME or token.text in SPECIFIERS or before not in ("(", *QUALIFIERS):
            continue
        is_pointer = (after[0] == "*" and after[1] in (")", "*", *QUALIFIERS)) or after == ["(", "*"]
        has_operand = after[0] == ")" and (after[1] in ("&", "(") or after[1].isidentifier())
        if is_pointer or has_operand or after[0] in QUALIFIERS:
            yield token.text


def _meaning(node: Any) -> Meaning:
    if isinstance(node, c_ast.ID):
        return Meaning(Shape.NAME, node.name.replace("$", "::"))
    if isinstance(node, c_ast.Constant):
        return Meaning(Shape.LITERAL_ADDRESS) if node.type == "string" else _OTHER
    if isinstance(node, c_ast.Cast):
        return _meaning(node.expr)
    if isinstance(node, c_ast.BinaryOp) and node.op in ("+", "-"):
        left, right = _meaning(node.left), _meaning(node.right)
        if node.op == "-" and (right.shape is Shape.ADDRESS or right.name == left.name):  # a distance
            return _OTHER
        return left if left.name else right
    if isinstance(node, c_ast.UnaryOp) and node.op == "&":
        shape, name = _meaning(node.expr)
        return Meaning(Shape.ADDRESS, name) if shape in (Shape.NAME, Shape.PART) else _OTHER
    is_dereference = isinstance(node, c_ast.UnaryOp) and node.op == "*"
    if is_dereference or isinstance(node, c_ast.ArrayRef | c_ast.StructRef):
        shape, name = _meaning(node.expr if is_dereference else node.name)
        return Meaning(Shape.NAME if shape is Shape.ADDRESS else Shape.PART, name) if name else _OTHER
    return _OTHER


def _parse(text: str) -> Any:
    try:
        return CParser().parse(text).ext[-1]
    except (ParseError, RecursionError, IndexError, AssertionError, AttributeError):
        return None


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
    declarator = _parse_words(words, names[-1], typedef)
    return declarator and declarator._replace(doubtful=bool(macros))


def _plain_words(tokens: Sequence[Token]) -> Iterator[str]:
    """Empty the parameter lists and array sizes, and put `int` for a type that needs more than a name."""
    position = 0
    while position < len(tokens):
        word, following = tokens[position].text, text_at(tokens, position + 1)
        only_groups = following in ("*", "(") or text_at(tokens, position - 1) in SPECIFIERS
        if word in TYPEOF and following == "(":
            position = closing(tokens, position + 1)
            yield "int"
        elif word in TAGS:
            position += 1 + (following in TAGS)  # its tag, also after `enum class`
            yield "int"
        elif word == "[" or (word == "(" and not only_groups):
            position = closing(tokens, position)
            yield word + text_at(tokens, position)
        elif word not in _DROPPED:
            yield _RESPELT.get(word, word)
        position += 1
