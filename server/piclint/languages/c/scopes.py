"""Follows braces through expanded tokens, to know the function and the declaration that each is in."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from piclint.languages.c.attributes import strip_attributes
from piclint.languages.c.functions import local_variables, read_heading
from piclint.languages.c.words import TAGS, text_at
from piclint.model.statement import Function
from piclint.preprocessor.tokens import Kind, Token

C_LINKAGE = '"C"'


class _Kind(Enum):
    FUNCTION = auto()
    INNER = auto()  # any braces within a function
    AGGREGATE = auto()  # the body of a struct or class, or an initialiser


@dataclass
class _Block:
    kind: _Kind
    heading: list[Token]  # what stood before the brace
    parentheses: int  # how many were open there
    statements: list[list[Token]] = field(default_factory=list)


def namespace_opened(heading: Sequence[str]) -> str | None:
    """The name of the namespace that a brace opens: "" if anonymous, `C_LINKAGE` for `extern "C"`."""
    if len(heading) > 1 and heading[-2] == "extern" and heading[-1].startswith('"'):
        return heading[-1]
    if "namespace" not in heading or "using" in heading:
        return None
    path = "".join(heading[heading.index("namespace") + 1 :])
    return path.partition("__attribute")[0] if "=" not in path and "," not in path else None


class Scopes:
    def __init__(
        self, namespaces: list[str], declared: Callable[[list[Token], bool], None] | None = None
    ) -> None:
        """`declared` gets each declaration outside functions and classes, and whether it has a body."""
        self.namespaces = namespaces
        self.current: list[Token] = []  # since the last `;` or brace
        self._blocks: list[_Block] = []
        self._parentheses = 0
        self._in_function = False
        self._declared = declared

    @property
    def between_declarations(self) -> bool:
        return not self._blocks and not self.current

    def feed(self, token: Token) -> None:
        text = token.text
        if token.kind is not Kind.PUNCTUATION or text not in "(){};":
            self.current.append(token)
        elif text == "{":
            self._open()
        elif text == "}":
            self._close()
        elif text == ";":
            self._end_statement()
        else:
            self._parentheses += 1 if text == "(" else -1
            self.current.append(token)

    def function(self) -> Function | None:
        """The enclosing function, with the variables now in scope."""
        if not self._in_function:
            return Function("") if self._blocks else None
        first = next(at for at, block in enumerate(self._blocks) if block.kind is _Kind.FUNCTION)
        function = read_heading(self._blocks[first].heading)
        variables = dict(function.variables)
        for block in self._blocks[first:]:
            for statement in block.statements:
                variables.update(local_variables(statement))
        return replace(function, variables=variables, inline=function.inline or first > 0)

    def _end_statement(self) -> None:
        if self._in_function:
            self._blocks[-1].statements.append(self.current)
        elif not self._blocks and self._declared:
            self._declared(self.current, False)
        self.current = []
        self._parentheses = 0

    def _open(self) -> None:
        heading, self.current = self.current, []
        namespace = None if self._blocks else namespace_opened([token.text for token in heading])
        if namespace is not None:
            self.namespaces.append(namespace)
            return
        kind = _Kind.INNER if self._in_function else _kind_of_block(heading, self._blocks)
        self._blocks.append(_Block(kind, heading, self._parentheses))
        self._in_function |= kind is _Kind.FUNCTION
        self._parentheses = 0

    def _close(self) -> None:
        self.current = []
        if not self._blocks:
            del self.namespaces[-1:]
            return
        block = self._blocks.pop()
        self._parentheses = max(block.parentheses, 0)
        if block.kind is _Kind.FUNCTION:
            self._in_function = False
            if not self._blocks and self._declared:
                self._declared(block.heading, True)
        elif block.kind is _Kind.AGGREGATE or self._parentheses or _continues(block.heading):
            self.current = block.heading


def _kind_of_block(heading: list[Token], outer: list[_Block]) -> _Kind:
    words = [token.text for token in strip_attributes(heading).tokens]
    if "operator" in words:
        return _Kind.FUNCTION
    last_call = max((at for at, word in enumerate(words) if word == ")"), default=-1)
    if words[-1:] == ["="] or not TAGS.isdisjoint(words[last_call + 1 :]):
        return _Kind.AGGREGATE
    # With no heading at all, it is the body of an old-style definition, or an inner initialiser.
    return _Kind.FUNCTION if last_call >= 0 or not (words or outer) else _Kind.AGGREGATE


def _continues(heading: list[Token]) -> bool:
    """Whether a declaration goes on after these braces: an initialiser, or a struct's members."""
    last = len(heading) - 1
    return (
        text_at(heading, last) == "=" or text_at(heading, last) in TAGS or text_at(heading, last - 1) in TAGS
    )
