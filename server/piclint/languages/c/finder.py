"""Picks the asm statements and declarations out of a passage, and tells asm from its lookalikes."""

from collections import Counter
from collections.abc import Container, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from piclint.languages.c.passages import Passage
from piclint.languages.c.repeats import Repeats
from piclint.languages.c.scopes import Branch, Scopes
from piclint.languages.c.statements import read_statement
from piclint.languages.c.words import ASM, CONTROL, OPENERS, closing, may_be_label, text_at
from piclint.languages.unit import unchecked_statement
from piclint.model.findings import Unchecked
from piclint.model.source import LimitError, Span
from piclint.model.statement import Form, Function, Statement
from piclint.preprocessor.tokens import Kind, Token
from piclint.preprocessor.tracing import TokenText
from piclint.preprocessor.walk import Inclusion

MAX_STATEMENTS = 20_000
MAX_TEMPLATE_CHARACTERS = 2_000_000

_QUALIFIERS = {"volatile", "inline", "goto"}
_KEYWORDS = ASM | {"_Pragma"}
_MSVC = "it is written for MSVC, which is not being checked"


class TooManyStatementsError(LimitError):
    """Unlike other limits within a passage, this ends the unit."""


class Tally:
    """Holds a unit's asm within its limits."""

    def __init__(self) -> None:
        self._statements = self._characters = 0

    def add(self, statement: Statement) -> None:
        self._statements += 1
        self._characters += len(statement.template.text)
        if self._statements > MAX_STATEMENTS:
            raise TooManyStatementsError(f"the unit is over the limit of {MAX_STATEMENTS:,} asm statements")
        if self._characters > MAX_TEMPLATE_CHARACTERS:
            limit = f"{MAX_TEMPLATE_CHARACTERS:,} characters"
            raise TooManyStatementsError(f"the unit's asm is over the limit of {limit}")


class Declared(NamedTuple):
    """The tokens of a declaration of symbols, up to its body."""

    tokens: tuple[Token, ...]
    has_body: bool
    namespaces: tuple[str, ...]
    macros: frozenset[str] = frozenset()  # those that went into it
    in_function: bool = False


@dataclass(eq=False)
class Digest:
    """What a passage comes to."""

    statements: list[Statement] = field(default_factory=list)
    included: dict[Statement, Inclusion] = field(default_factory=dict)  # those that stand in another file
    lookalikes: list[tuple[Span, str | None]] = field(default_factory=list)
    unchecked: list[Unchecked] = field(default_factory=list)
    declared: list[Declared | Token] = field(default_factory=list)  # a token is the string of a `_Pragma`
    names: Counter[str] = field(default_factory=Counter)  # how often each is used


class Finder:
    def __init__(
        self, passage: Passage, namespaces: list[str], statements: bool = True, foldable: Container[str] = ()
    ) -> None:
        """Without `statements`, asm is only passed over. Equal uses of a `foldable` macro are read once."""
        self.digest = digest = Digest()
        self._passage = passage
        self._tokens = passage.tokens
        self._reads_statements = statements
        self._inclusion = passage.retrace.inclusion
        self._names: list[str] = []
        self._tally = Tally()
        self._repeats = Repeats(passage, foldable, digest.statements) if foldable else None
        used = self._tokens.used

        def declared(tokens: list[Token], has_body: bool, outer: list[str]) -> None:
            macros = frozenset([macro.name for macro in used])
            digest.declared.append(
                Declared(tuple(tokens), has_body, tuple(outer), macros, self._scopes.in_function)
            )

        self._scopes = Scopes(namespaces, declared)

    def read(self) -> Digest:
        """One declaration or function. Raises `LimitError`."""
        scopes, passage, names = self._scopes, self._passage, self._names
        for token in self._tokens:
            if scopes.in_function and self._reads_statements:
                scopes.body.words.append("asm" if token.text in ASM else token.text)
            if token.kind is Kind.NAME:
                names.append(token.text)
                if token.text in _KEYWORDS:
                    self._keyword(token)
                else:
                    scopes.current.append(token)
                continue
            if token.kind is Kind.STRING and _names_target(scopes.current):
                names.append(token.text.strip('"'))
            scopes.feed(token)
            if not scopes.current and self._tokens.is_idle():
                if passage.caught_up and scopes.between_declarations:
                    break
                if self._repeats and passage.caught_up and scopes.in_function:
                    self._repeats.pass_over(lambda: (scopes.function(), scopes.branch))
                if passage.caught_up:
                    self._tokens.used.clear()
        self.digest.names.update(names)
        return self.digest

    def _tokens_if(self, text: str) -> Iterator[Token]:
        token = next(self._tokens, None)
        if token is not None and token.text != text:
            self._tokens.put_back([token])
        elif token is not None:
            yield token

    def _keyword(self, keyword: Token) -> None:
        if keyword.text == "_Pragma":
            self._parenthesised(operand := list(self._tokens_if("(")))
            self.digest.declared += operand[1:2]
            return
        live = self._passage.caught_up and self._reads_statements
        inclusion = self._passage.retrace.inclusion
        words = self._words()
        tokens = list(self._tokens_if("("))
        closed = self._parenthesised(tokens)
        if not closed and (brace := next((n for n, token in enumerate(tokens) if token.text == "{"), 0)):
            self._tokens.put_back(tokens[brace:])  # half typed: the block is no part of it
            del tokens[brace:]
        self._names += [token.text for token in (*words, *tokens) if token.kind is Kind.NAME]
        qualifiers = {word.text.strip("_") for word in words}
        if not qualifiers & _QUALIFIERS and not self._is_statement(words, tokens):
            self._lookalike(keyword, words, tokens)
        elif live:
            statement = self._statement(
                keyword, frozenset(qualifiers & _QUALIFIERS), tokens if closed else None
            )
            if statement and inclusion is not self._inclusion:
                self.digest.included[statement] = inclusion

    def _lookalike(self, keyword: Token, words: list[Token], tokens: list[Token]) -> None:
        scopes, text = self._scopes, TokenText([keyword])
        is_msvc = scopes.in_function and keyword.text == "__asm" and (words or not tokens)
        self.digest.lookalikes += [(span, _MSVC if is_msvc else None) for span in text.origin.spans]
        scopes.current += [keyword, *words, *tokens]

    def _words(self) -> list[Token]:
        """The qualifiers, or the start of an MSVC block."""
        words: list[Token] = []
        for token in self._tokens:
            if token.kind is not Kind.NAME or token.text in ASM or len(words) > len(_QUALIFIERS):
                self._tokens.put_back([token])
                break
            words.append(token)
        return words

    def _parenthesised(self, tokens: list[Token]) -> bool:
        """Extend an opening parenthesis to its closing one. Half-typed code stops at the statement's end."""
        depth, braces = len(tokens), 0
        while depth and (token := next(self._tokens, None)) is not None:
            braces += (token.text == "{") - (token.text == "}")
            if braces < 0 or (braces == 0 and (token.text == ";" or token.text in ASM)):
                self._tokens.put_back([token])
                return False
            depth += OPENERS.get(token.text, 0)
            tokens.append(token)
        return bool(tokens) and not depth

    def _is_statement(self, words: list[Token], tokens: list[Token]) -> bool:
        """Not an MSVC block, a register variable, or the asm label of a declaration."""
        if len(tokens) < 2 or (words and tokens[1].kind is not Kind.STRING):
            return False
        before = self._scopes.current
        if not before or before[-1].text in (":", "__extension__", "else", "do"):
            return True
        if not may_be_label(tokens):
            return True
        # After `if (x)` or an undefined `FOR_EACH(x)`, but not in `for (register int i asm("esi");;)`.
        after_call = text_at(before, 1) == "(" and closing(before, 1) == len(before) - 1
        is_heading = before[0].text in CONTROL or (after_call and self._scopes.in_function)
        return is_heading and before[-1].text == ")"

    def _statement(
        self, keyword: Token, qualifiers: frozenset[str], tokens: list[Token] | None
    ) -> Statement | None:
        statement = read_statement(keyword, tokens) if tokens else None
        if statement is None or tokens is None:
            problem = "does not parse; mend it, or define its macros with -D"
            if not tokens:
                problem = "is not complete; close it"
            text = TokenText([keyword])
            last = TokenText(tokens[-1:]) if tokens else text
            self.digest.unchecked += unchecked_statement(text, last, f"this asm statement {problem}")
            self.digest.lookalikes += [(span, None) for span in text.origin.spans]
            return None
        self._tally.add(statement)
        function = self._scopes.function()
        if function is None and _needs_function(statement, qualifiers):  # a macro or an includer opened it
            function = Function("")
        branch, words = self._scopes.branch, self._scopes.body.words
        start = len(words) - 1
        if self._scopes.in_function:
            words += [token.text for token in tokens if token.kind is Kind.NAME]
        statement = replace(
            statement,
            function=function,
            qualifiers=qualifiers,
            extent=range(start, len(words)) if self._scopes.in_function else range(0),
            macros=statement.macros.union(m.name for m in self._tokens.used if not m.body.tokens),
            may_be_dropped=branch is not Branch.KEPT,
            dead=branch is Branch.DEAD,
            folded=branch is Branch.FOLDED,
            tested_names=self._scopes.tested_names,
        )
        self.digest.statements.append(statement)
        if any(token.text in ASM for token in tokens):  # in a statement expression among the operands
            self._tokens.put_back(tokens)
        return statement


def _needs_function(statement: Statement, qualifiers: frozenset[str]) -> bool:
    """Since GCC 15 asm at file scope may have operands, but no registers, clobbers or qualifiers."""
    if statement.form is not Form.EXTENDED:
        return False
    constraints = [operand.constraint.text for operand in statement.operands]
    if any(":" in each or "-" in each for each in constraints):
        return False
    are_constants = bool(constraints) and all(each in ("i", "n", "s", "S", "Ws") for each in constraints)
    return bool(qualifiers or statement.clobbers or statement.labels) or not are_constants


def _names_target(before: list[Token]) -> bool:
    """Whether the next string uses a symbol, which one in an asm template does not."""
    return len(before) > 1 and before[-2].text.strip("_") in ("alias", "ifunc", "weakref")
