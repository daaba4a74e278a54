"""From the tokens between an asm statement's parentheses to a `Statement`."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import lark
from lark.lexer import Lexer

from piclint.assembly.grammars import load_grammar
from piclint.languages.c.words import closing, text_at
from piclint.model.statement import HOLE, Form, Operand, Statement
from piclint.model.traced import Joined, StandIn, Traced
from piclint.preprocessor.arithmetic import calculate, literal
from piclint.preprocessor.tokens import Kind, Token
from piclint.preprocessor.tracing import StringText, TokenText

_PUNCTUATION = {":": "COLON", ",": "_COMMA", "[": "_OPEN_NAME", "]": "_CLOSE_NAME"}
_LABELS_SECTION = 4
_IMMEDIATE = re.compile("[isSX:]")


class _Element(NamedTuple):
    terminal: str
    tokens: Sequence[Token]


class _Terminals(Lexer):
    """Hands Lark a list of terminals. Each carries its position, so one tree serves every such list."""

    def __init__(self, configuration: Any) -> None:
        pass

    def lex(self, terminals: Any) -> Iterator[lark.Token]:  # type: ignore[override]
        return (lark.Token(terminal, str(position)) for position, terminal in enumerate(terminals.split()))


@cache
def _parser() -> lark.Lark:
    return load_grammar("statement", lexer=_Terminals)


@lru_cache(maxsize=4096)
def _parse(terminals: str) -> Any:
    try:
        return _parser().parse(terminals)
    except lark.LarkError:
        return None


def read_statement(keyword: Token, tokens: Sequence[Token]) -> Statement | None:
    """`tokens` include both parentheses. None if they are not an asm statement."""
    elements = list(_elements(tokens))
    tree = _parse(" ".join(element.terminal for element in elements))
    if tree is None:
        return None
    holes: list[Traced] = []
    parts = [child for child in tree.children if child is not None]
    sections: list[list[Any]] = [part.children for part in parts if isinstance(part, lark.Tree)]
    sections += [[]] * _LABELS_SECTION
    marks = [elements[int(part)] for part in parts if isinstance(part, lark.Token)]
    template = _template(marks.pop(1).tokens, holes)
    operands = [[_operand(part, elements) for part in section] for section in sections[:2]]
    holes += [TokenText(element.tokens[:1]) for element in elements if element.terminal == "HOLE"]
    clobbers = [elements[int(part)] for part in sections[2]]
    statement = Statement(
        form=Form.EXTENDED if len(marks) > 2 else Form.BASIC,
        keyword=TokenText([keyword]),
        template=template,
        outputs=_before_hole(operands[0]),
        inputs=_before_hole(operands[1]),
        clobbers=tuple(_string(clobber.tokens) for clobber in clobbers if clobber.terminal == "STRING"),
        labels=tuple(TokenText(elements[int(part)].tokens) for part in sections[3]),
        punctuation=tuple(TokenText(mark.tokens) for mark in marks),
        holes=tuple(holes),
        macros=frozenset([*_macros_behind(_verbatim(elements)), *(hole.text for hole in holes)]),
    )
    # After a hole, nobody knows which number an operand has.
    return replace(statement, inputs=()) if None in operands[0] else statement


def _elements(tokens: Sequence[Token]) -> Iterator[_Element]:
    yield _Element("OPEN", tokens[:1])
    last = len(tokens) - 1
    position = _template_end(tokens)
    yield from [_Element("STRING", tokens[1:position])] if position > 1 else []
    section = 0
    while position < last:
        token, end = tokens[position], position
        section += token.text == ":"
        if token.kind is Kind.STRING:
            terminal = "STRING"
            while tokens[end + 1].kind is Kind.STRING:
                end += 1
        elif token.text == "(":
            terminal, end = "EXPRESSION", min(closing(tokens, position), last - 1)
        elif token.kind is Kind.NAME and (section == _LABELS_SECTION or tokens[position - 1].text == "["):
            terminal = "NAME"
        elif _is_undefined(token):
            terminal, end = "HOLE", _call_end(tokens, position)
        else:
            terminal = _PUNCTUATION.get(token.text, "OPEN")  # which fits nowhere here
        yield _Element(terminal, tokens[position : end + 1])
        position = end + 1
    yield _Element("CLOSE", tokens[last:])


def _verbatim(elements: list[_Element]) -> Iterator[Token]:
    """The tokens that reach the assembler, or say how. Most expressions only give a register or address."""
    for before, element in pairwise(elements):
        if element.terminal != "EXPRESSION" or _IMMEDIATE.search(before.tokens[-1].text):
            yield from element.tokens


def _macros_behind(tokens: Iterable[Token]) -> set[str]:
    names, seen, queue = set(), set[int](), list(tokens)
    for token in queue:
        queue += [part for _, part in token.parts]
        for use in (token.use, token.born):
            if use is not None and id(use) not in seen:
                seen.add(id(use))
                names.add(use.name.text)
                queue.append(use.name)
    return names


def _is_undefined(token: Token) -> bool:
    return token.kind is Kind.NAME or token.text == HOLE


def _call_end(tokens: Sequence[Token], position: int) -> int:
    return closing(tokens, position + 1) if text_at(tokens, position + 1) == "(" else position


def _template_end(tokens: Sequence[Token]) -> int:
    position = 1
    while position < len(tokens) - 1:
        if _is_undefined(tokens[position]):
            position = _call_end(tokens, position)
        elif tokens[position].kind is not Kind.STRING:
            break
        position += 1
    return position


def _template(tokens: Sequence[Token], holes: list[Traced]) -> Traced:
    parts: list[Traced] = []
    position = 0
    while position < len(tokens):
        token = tokens[position]
        if token.kind is Kind.STRING:
            parts.append(StringText(token))
        else:
            name = TokenText([token])
            position = _call_end(tokens, position)
            # A prefix for symbols is empty on ELF, and one for instructions names no symbol.
            if not token.text.endswith("PREFIX"):
                holes.append(name)
                parts.append(StandIn(HOLE + "\n" * _stands_alone(parts, tokens[position + 1 :]), name))
        position += 1
    return Joined(parts or [StandIn("", TokenText(tokens))])


def _stands_alone(before: list[Traced], after: Sequence[Token]) -> bool:
    """Whether an undefined macro seems to be whole lines: it starts one, and an instruction follows it."""
    ending = next((part.text.rstrip(" \t") for part in reversed(before) if part.text.strip(" \t")), "\n")
    following = StringText(after[0]).text.split() if after and after[0].kind is Kind.STRING else []
    return ending[-1] in "\n;" and bool(following) and following[0].isalnum() and following[1:2] != [","]


def _string(tokens: Sequence[Token]) -> Traced:
    return Joined([StringText(token) for token in tokens])


def _operand(part: Any, elements: list[_Element]) -> Operand | None:
    if not isinstance(part, lark.Tree):
        return None
    name, constraint, expression = (
        elements[int(str(child))].tokens if child else () for child in part.children
    )
    plain = all(token.kind is not Kind.NAME for token in expression)
    value = calculate([literal(token) for token in expression]) if plain else None
    number = value.number if value else None
    return Operand(name[0].text if name else None, _string(constraint), TokenText(expression), number)


def _before_hole(operands: list[Operand | None]) -> tuple[Operand, ...]:
    return tuple(filter(None, operands[: operands.index(None)] if None in operands else operands))
