"""Picks the asm statements out of a passage, and tells them from their lookalikes."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from piclint.languages.c.branches import Branch
from piclint.languages.c.scopes import Scopes
from piclint.languages.c.skimmer import Passage
from piclint.languages.c.statements import read_statement
from piclint.languages.c.words import ASM, CONTROL, OPENERS, closing, strings_in, text_at
from piclint.model.findings import Unchecked
from piclint.model.statement import Form, Function
from piclint.preprocessor.tokens import Kind, Token
from piclint.preprocessor.tracing import TokenText
from piclint.preprocessor.walk import Walk

_QUALIFIERS = {"volatile", "inline", "goto"}
_LABEL = re.compile(r"[\w.$@*%#()+-]*")  # a symbol or a register


class MacrosUsed(frozenset[str]):
    """An event of the walk: the macros that went into a statement."""


class Finder:
    def __init__(self, walk: Walk, passage: Passage, namespaces: list[str]) -> None:
        self._walk = walk
        self._passage = passage
        self._tokens = passage.tokens
        self._scopes = Scopes(namespaces)

    def read(self) -> None:
        """Add the statements of one declaration or function to the walk's events."""
        scopes, passage = self._scopes, self._passage
        for token in self._tokens:
            if token.text in ASM:
                self._keyword(token)
            elif token.text == "_Pragma":
                self._parenthesised(list(self._tokens_if("(")))
            else:
                scopes.feed(token)
                if not scopes.current and passage.may_stop:
                    if scopes.between_declarations:
                        return
                    passage.start_statement()

    def _tokens_if(self, text: str) -> Iterator[Token]:
        token = next(self._tokens, None)
        if token is not None and token.text != text:
            self._tokens.put_back([token])
        elif token is not None:
            yield token

    def _keyword(self, keyword: Token) -> None:
        live = self._passage.caught_up
        self._walk.every_branch_matters = True
        words = self._words()
        tokens = list(self._tokens_if("("))
        closed = self._parenthesised(tokens)
        self._walk.every_branch_matters = False
        if not closed and (brace := next((n for n, token in enumerate(tokens) if token.text == "{"), 0)):
            self._tokens.put_back(tokens[brace:])  # half typed: the block is no part of it
            del tokens[brace:]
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
        if any(token.text == ":" for token in tokens) or not _LABEL.fullmatch(strings_in(tokens)):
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
            self._walk.events.append(Unchecked(place.path, place.line, f"this asm statement {problem}"))
            return
        used = self._tokens.used
        function = self._scopes.function()
        if function is None and statement.form is Form.EXTENDED:  # a macro or an includer opened it
            function = Function("")
        guesses = self._passage.guesses.union(*(macro.guesses for macro in used))
        branch = self._scopes.branch
        self._walk.events.append(
            replace(
                statement,
                function=function,
                qualifiers=qualifiers,
                guesses=guesses,
                may_be_dropped=branch is not Branch.KEPT,
                dead=branch is Branch.DEAD,
            )
        )
        self._walk.events.append(MacrosUsed(chain((m.name for m in used), (h.text for h in statement.holes))))
        if any(token.text in ASM for token in tokens):  # in a statement expression among the operands
            self._tokens.put_back(tokens)
