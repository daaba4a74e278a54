"""Macro expansion, as gcc does it."""

from collections.abc import Callable, Iterable, Sequence
from itertools import count

from piclint.model.source import LimitError
from piclint.preprocessor.macros import Body, Macro
from piclint.preprocessor.table import MacroTable
from piclint.preprocessor.tokens import Kind, MacroUse, Token, kind_of

MAX_TOKENS = 500_000  # from one use
MAX_UNIT_TOKENS = 5_000_000  # the worst unit of Linux comes to 3 million
# This share of each use is not counted. After a refusal it is all that a use gets, so that a runaway macro
# costs little more for being used often. After many, it shrinks.
FREE_TOKENS = 20_000
MANY_REFUSALS = 10
FEW_FREE_TOKENS = 1_000
MAX_ARGUMENT_DEPTH = 100
MAX_TOKEN_LENGTH = 1_000_000

_NESTING = {"(": 1, ")": -1}
_COMPUTED = {"__LINE__", "__FILE__", "__COUNTER__"}


class Expander:
    def __init__(self, table: MacroTable, source: Iterable[Token], outer: "Expander | None" = None) -> None:
        self._table = table
        self._source = iter(source)
        # Tokens to rescan, last first. A bare name marks where that macro's expansion ends.
        self._pending: list[Token | str] = []
        self._outermost: Expander | None = (outer._outermost or outer) if outer else None
        self._depth: int = outer._depth + 1 if outer else 0
        self._active: set[str] = outer._active if outer else set()
        self.used: set[Macro] = outer.used if outer else set()
        self._produced = 0
        self._counter = count()
        self._space = ""
        self._unclosed: set[Token] = set()  # opening parentheses that the source never closes

    def is_idle(self) -> bool:
        """Whether the next token will come straight from the source."""
        pending = self._pending
        while pending and isinstance(name := pending[-1], str):
            self._active.discard(name)
            pending.pop()
        return not pending

    def __iter__(self) -> "Expander":
        return self

    def __next__(self) -> Token:
        while (token := self.unexpanded()) is not None:
            if token.kind is Kind.NAME and not token.painted:
                macro = self._table.get(token.text)
                if macro is None:
                    token = self._computed(token) if token.text in _COMPUTED else token
                elif token.text in self._active:
                    token.painted = True
                elif self._expand(macro, token):
                    continue
            if self._space:  # a macro before it came to nothing
                token = _spaced(
                    token, max(self._space, token.space, key=" \n".find) if token.space else self._space
                )
                self._space = ""
            return token
        raise StopIteration

    def unexpanded(self) -> Token | None:
        while self._pending:
            entry = self._pending.pop()
            if isinstance(entry, Token):
                return entry
            self._active.discard(entry)
        if self._depth == 0:
            self._produced = 0
        return next(self._source, None)

    def put_back(self, tokens: Sequence[Token]) -> None:
        self._pending.extend(reversed(tokens))

    def _expand(self, macro: Macro, name: Token) -> bool:
        body = macro.body
        arguments: list[list[Token]] = []
        last = name
        if body.parameters is not None:
            call = self._arguments(body)
            if call is None:
                return False
            arguments, last = call
        self.used.add(macro)
        tokens = _Substitution(body, arguments, MacroUse(name, last, macro.span), self._expand_all).tokens()
        self._spend(len(tokens) + 1)
        if tokens:
            tokens[0].space = name.space
            self._active.add(name.text)
            self._pending.append(name.text)
            self.put_back(tokens)
        elif self._space != "\n":
            self._space = name.space or self._space
        return True

    def _spend(self, tokens: int) -> None:
        root, table = self._outermost or self, self._table
        root._produced += tokens
        if root._produced > (FREE_TOKENS if table.refusals < MANY_REFUSALS else FEW_FREE_TOKENS):
            table.tokens_spent += tokens
            is_full = table.tokens_spent > MAX_UNIT_TOKENS
            if is_full or table.refusals or root._produced > MAX_TOKENS:
                table.refusals += 1
                limit = f"{MAX_UNIT_TOKENS:,} tokens in a unit" if is_full else f"{MAX_TOKENS:,} tokens"
                raise LimitError(f"macros expand past the limit of {limit}")

    def _arguments(self, body: Body) -> tuple[list[list[Token]], Token] | None:
        """The arguments and the closing parenthesis, or None if no complete call follows."""
        taken: list[Token] = []
        arguments: list[list[Token]] = [[]]
        most = len(body.parameters or ()) if body.variadic else -1
        depth = 0
        while (token := self.unexpanded()) is not None:
            taken.append(token)
            depth += _NESTING.get(token.text, 0)
            if len(taken) == 1:
                if depth != 1 or token in self._unclosed:
                    break
            elif depth == 0:
                return arguments, token
            elif token.text == "," and depth == 1 and len(arguments) != most:
                arguments.append([])
            else:
                token.painted |= token.text in self._active
                arguments[-1].append(token)
        if len(taken) > 1:
            self._unclosed.update(_left_open(taken))
        self.put_back(taken)
        return None

    def _expand_all(self, tokens: list[Token]) -> list[Token]:
        if self._depth == MAX_ARGUMENT_DEPTH:
            raise LimitError(f"macro arguments nest past the limit of {MAX_ARGUMENT_DEPTH}")
        if any(t.kind is Kind.NAME and (self._table.get(t.text) or t.text in _COMPUTED) for t in tokens):
            return list(Expander(self._table, tokens, self))
        return tokens

    def _computed(self, token: Token) -> Token:
        outermost = token
        while outermost.use is not None:
            outermost = outermost.use.name
        if token.text == "__FILE__":
            return _made(f'"{_escaped(outermost.file.path)}"', Kind.STRING, token)
        line = outermost.file.position(outermost.start)[0]
        number = line if token.text == "__LINE__" else next((self._outermost or self)._counter)
        return _made(str(number), Kind.NUMBER, token)


class _Substitution:
    """One macro's body with its arguments put in. Every token that comes out is a fresh copy."""

    def __init__(
        self,
        body: Body,
        arguments: list[list[Token]],
        use: MacroUse,
        expand: Callable[[list[Token]], list[Token]],
    ) -> None:
        self._body = body
        self._parameters = body.parameters or {}
        self._arguments = arguments + [[] for _ in range(len(self._parameters) - len(arguments))]
        self._variadic_given = len(arguments) >= len(self._parameters) > 1
        self._use = use
        self._expand = expand
        self._expanded: dict[int, list[Token]] = {}
        self._copied = 0

    def tokens(self) -> list[Token]:
        if not self._body.plain:
            return self._with_operators(self._body.tokens)
        use = self._use
        result: list[Token] = []
        for token in self._body.tokens:
            if token.text in self._parameters:
                result += self._argument(token, expanded=True)
            else:
                result.append(token.through(use, use))
        return result

    def _argument(self, parameter: Token, expanded: bool) -> list[Token]:
        position = self._parameters[parameter.text]
        if expanded and position not in self._expanded:
            self._expanded[position] = self._expand(self._arguments[position])
        tokens = self._expanded[position] if expanded else self._arguments[position]
        self._copied += len(tokens)
        if self._copied > MAX_TOKENS:
            raise LimitError(f"macros expand past the limit of {MAX_TOKENS:,} tokens")
        copies = [token.through(self._use, token.born) for token in tokens]
        if copies:
            copies[0].space = parameter.space
        return copies

    def _with_operators(self, body: list[Token]) -> list[Token]:
        result: list[Token] = []
        pasting = left_empty = False
        position, space = 0, ""  # in front of the first operand of `##`
        while position < len(body):
            token = body[position]
            if token.text == "##":
                pasting, position = True, position + 1
                continue
            if not pasting and token.text not in self._parameters and token.text not in ("#", "__VA_OPT__"):
                result.append(token.through(self._use, self._use))
                left_empty, position = False, position + 1
                continue
            piece, position = self._piece(body, position, pasting)
            if pasting and self._is_variadic(token) and result and result[-1].text == "," and not left_empty:
                # GNU's `, ## __VA_ARGS__` drops the comma when there is no argument.
                result[-1:] = [result[-1], *piece] if piece or self._variadic_given else []
            elif pasting and piece and result and not left_empty:
                result[-1:] = [*_pasted(result[-1], piece[0]), *piece[1:]]
            elif pasting and piece and left_empty:
                result += [_spaced(piece[0], space), *piece[1:]]
            else:
                result += piece
            space = space if pasting else token.space
            left_empty = not piece and (left_empty or not pasting)
            pasting = False
        return result

    def _piece(self, body: list[Token], position: int, pasting: bool) -> tuple[list[Token], int]:
        """What the body's next element becomes, and where the one after it starts."""
        token = body[position]
        following = body[position + 1].text if position + 1 < len(body) else ""
        if token.text == "#" and following in self._parameters:
            string = _stringified(self._arguments[self._parameters[following]], token)
            return [string.through(self._use, self._use)], position + 2
        if token.text == "__VA_OPT__" and following == "(" and self._body.variadic:
            close = _closing(body, position + 1)
            present = self._expand(self._arguments[len(self._parameters) - 1])
            inner = self._with_operators(body[position + 2 : close]) if present else []
            return [*(_spaced(first, token.space) for first in inner[:1]), *inner[1:]], close + 1
        if token.text in self._parameters:
            return self._argument(token, expanded=not pasting and following != "##"), position + 1
        return [token.through(self._use, self._use)], position + 1

    def _is_variadic(self, token: Token) -> bool:
        return self._body.variadic and self._parameters.get(token.text) == len(self._parameters) - 1


def _closing(tokens: list[Token], opening: int) -> int:
    depth = 0
    for position in range(opening, len(tokens)):
        depth += _NESTING.get(tokens[position].text, 0)
        if depth == 0:
            return position
    return len(tokens)


def _left_open(tokens: list[Token]) -> list[Token]:
    opened: list[Token] = []
    for token in tokens:
        if token.text == "(":
            opened.append(token)
        elif token.text == ")":
            opened.pop()
    return opened


def _made(text: str, kind: Kind, at: Token) -> Token:
    return Token(text, kind, at.space, at.file, at.start, at.end, at.born, at.use)


def _spaced(token: Token, space: str) -> Token:
    copy = _made(token.text, token.kind, token)
    copy.space, copy.parts, copy.painted = space, token.parts, token.painted
    return copy


def _escaped(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"', '\\"')


def _stringified(tokens: list[Token], operator: Token) -> Token:
    pieces = ['"']
    length = 1
    parts: list[tuple[int, Token]] = []
    for token in tokens:
        space = " " if token.space and parts else ""
        parts.append((length + len(space), token))
        pieces.append(
            space + (_escaped(token.text) if token.kind in (Kind.STRING, Kind.CHARACTER) else token.text)
        )
        length += len(pieces[-1])
    if length > MAX_TOKEN_LENGTH:
        raise LimitError(f"a token made by `#` is over the limit of {MAX_TOKEN_LENGTH:,} characters")
    string = _made("".join(pieces) + '"', Kind.STRING, operator)
    string.parts = parts
    return string


def _pasted(left: Token, right: Token) -> list[Token]:
    text = left.text + right.text
    if len(text) > MAX_TOKEN_LENGTH:
        raise LimitError(f"a token made by `##` is over the limit of {MAX_TOKEN_LENGTH:,} characters")
    kind = kind_of(text)
    if kind is None:  # an error in C, but assembly files rely on it: `.L ## name`
        right.space = ""
        return [left, right]
    token = _made(text, kind, left)
    token.parts = [(0, left), (len(left.text), right)]
    return [token]
