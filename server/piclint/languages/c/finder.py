"""Picks the asm statements and declarations out of a passage, and tells asm from its lookalikes."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from piclint.languages.c.branches import Branch
from piclint.languages.c.passages import Passage
from piclint.languages.c.scopes import Scopes
from piclint.languages.c.statements import read_statement
from piclint.languages.c.words import ASM, CONTROL, OPENERS, closing, may_be_label, text_at
from piclint.model.findings import Unchecked
from piclint.model.source import LimitError
from piclint.model.statement import Form, Function, Statement
from piclint.preprocessor.tokens import Kind, Token
from piclint.preprocessor.tracing import TokenText
from piclint.preprocessor.units import MacrosUsed

MAX_STATEMENTS = 20_000
MAX_TEMPLATE_CHARACTERS = 2_000_000

_QUALIFIERS = {"volatile", "inline", "goto"}
_KEYWORDS = ASM | {"_Pragma"}
# What a token of a statement comes to in memory, and what the rest of the statement does, in tokens.
_TOKEN_BYTES = 400
_STATEMENT_TOKENS = 20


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


class Digest(NamedTuple):
    """What a passage comes to."""

    events: list[object]  # for the walk
    declared: list[Declared | Token]  # a token is the string of a `_Pragma`
    names: str  # each use of a name, between two spaces of its own
    weight: int  # roughly, in bytes


class Finder:
    def __init__(self, passage: Passage, namespaces: list[str], statements: bool = True) -> None:
        """Without `statements`, asm is only passed over."""
        self._passage = passage
        self._tokens = passage.tokens
        self._reads_statements = statements
        self._events: list[object] = []
        self._declared: list[Declared | Token] = []
        self._names: list[str] = []
        self._macros: set[str] = set()
        self._tally = Tally()
        self._tokens_kept = 0
        declared = self._declared
        self._scopes = Scopes(
            namespaces,
            lambda tokens, body, outer: declared.append(Declared(tuple(tokens), body, tuple(outer))),
        )

    def read(self) -> Digest:
        """One declaration or function. Raises `LimitError`."""
        scopes, passage, names = self._scopes, self._passage, self._names
        for token in self._tokens:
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
                passage.start_statement()
                if depth := scopes.depth_among_statements:
                    passage.skip_statements(depth)
        return self.digest()

    def digest(self, *events: object) -> Digest:
        """Of what was read so far, with these further events."""
        names = f" {'  '.join(self._names)} "
        tokens = self._tokens_kept + sum(
            len(each.tokens) for each in self._declared if isinstance(each, Declared)
        )
        used = [MacrosUsed(self._macros)] if self._macros else []
        return Digest(
            [*self._events, *used, *events], self._declared, names, len(names) + _TOKEN_BYTES * tokens
        )

    def _tokens_if(self, text: str) -> Iterator[Token]:
        token = next(self._tokens, None)
        if token is not None and token.text != text:
            self._tokens.put_back([token])
        elif token is not None:
            yield token

    def _keyword(self, keyword: Token) -> None:
        if keyword.text == "_Pragma":
            self._parenthesised(operand := list(self._tokens_if("(")))
            self._declared += operand[1:2]
            return
        live = self._passage.caught_up and self._reads_statements
        self._passage.in_statement = True
        words = self._words()
        tokens = list(self._tokens_if("("))
        closed = self._parenthesised(tokens)
        self._passage.in_statement = False
        if not closed and (brace := next((n for n, token in enumerate(tokens) if token.text == "{"), 0)):
            self._tokens.put_back(tokens[brace:])  # half typed: the block is no part of it
            del tokens[brace:]
        self._names += [token.text for token in (*words, *tokens) if token.kind is Kind.NAME]
        qualifiers = {word.text.strip("_") for word in words}
        if not qualifiers & _QUALIFIERS and not self._is_statement(words, tokens):
            self._scopes.current += [keyword, *words, *tokens]
        elif live:
            self._statement(keyword, frozenset(qualifiers & _QUALIFIERS), tokens if closed else None)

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
        return before[-1].text == ")" and (
            before[0].text in CONTROL or (after_call and self._scopes.in_function)
        )

    def _statement(self, keyword: Token, qualifiers: frozenset[str], tokens: list[Token] | None) -> None:
        statement = read_statement(keyword, tokens) if tokens else None
        if statement is None or tokens is None:
            place = TokenText([keyword]).origin.outermost.place
            problem = "does not parse" if tokens else "is not complete"
            self._events.append(Unchecked(place.path, place.line, f"this asm statement {problem}"))
            return
        self._tally.add(statement)
        self._tokens_kept += len(tokens) + _STATEMENT_TOKENS
        used = self._tokens.used
        function = self._scopes.function()
        if function is None and statement.form is Form.EXTENDED:  # a macro or an includer opened it
            function = Function("")
        guesses = self._passage.guesses.union(*(macro.guesses for macro in used))
        branch = self._scopes.branch
        self._events.append(
            replace(
                statement,
                function=function,
                qualifiers=qualifiers,
                guesses=guesses,
                may_be_dropped=branch is not Branch.KEPT,
                dead=branch is Branch.DEAD,
            )
        )
        self._macros.update([macro.name for macro in used], [hole.text for hole in statement.holes])
        if any(token.text in ASM for token in tokens):  # in a statement expression among the operands
            self._tokens.put_back(tokens)


def _names_target(before: list[Token]) -> bool:
    """Whether the next string uses a symbol, which one in an asm template does not."""
    return len(before) > 1 and before[-2].text.strip("_") in ("alias", "ifunc", "weakref")
