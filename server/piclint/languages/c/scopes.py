"""Follows braces through expanded tokens, to know the function and the declaration that each is in."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, IntEnum, auto
from itertools import takewhile
from typing import NamedTuple

from piclint.languages.c.functions import enumerators, local_variables, read_heading
from piclint.languages.c.words import ASM, TAGS, closing, strip_attributes, text_at
from piclint.model.statement import Body, Function
from piclint.preprocessor.arithmetic import Value, calculate, literal
from piclint.preprocessor.tokens import Kind, Token

_CONSTANT_TESTS = {"sizeof", "constexpr", "__builtin_constant_p", "__builtin_types_compatible_p"}
_CONSTANT_TESTS |= {"_Alignof", "alignof", "__alignof__", "__alignof", "offsetof", "__builtin_offsetof"}

_TYPE_HEADING = re.compile(r"(\w+( final)?)? ?(:(?! :)[^=]*)?")  # after `struct`: a tag, and any bases
C_LINKAGE = '"C"'
HIDDEN = '"hidden"'  # follows the name of a namespace or class that has this visibility


class Branch(IntEnum):
    """The compiler decides some branches itself, so that their asm may never be assembled."""

    KEPT = 0
    LABELLED = 1  # it is dead, but for a label that may be jumped to
    FOLDED = 2  # it is decided by something that piclint does not work out, such as a type's size
    DEAD = 3


class _Guard(NamedTuple):
    """What the conditions around some code come to."""

    branch: Branch = Branch.KEPT
    names: tuple[frozenset[str], ...] = ()  # those in each condition that is not decided

    def within(self, other: "_Guard") -> "_Guard":
        return _Guard(max(self.branch, other.branch), tuple(dict.fromkeys(other.names + self.names)))


def _conditions(heading: Sequence[Token]) -> Iterator[tuple[str, Sequence[Token]]]:
    """Those that a statement starts with, as in `else if (a) while (b)`, each with its keyword."""
    start = int(text_at(heading, 0) == "else")
    while (keyword := text_at(heading, start)) in ("if", "while", "switch"):
        opening = start + 1 + (text_at(heading, start + 1) == "constexpr")
        if text_at(heading, opening) != "(":
            return
        end = closing(heading, opening) + 1
        yield keyword, heading[start + 1 : end]
        start = end


def _guard_of(keyword: str, condition: Sequence[Token], holds: bool = True) -> _Guard:
    """For the code that runs when the condition holds, or else for that which runs when it does not."""
    value = calculate([_term(token) for token in condition]) if keyword != "switch" else None
    if value is not None and not value.guesses:
        return _Guard(Branch.KEPT if bool(value.number) == holds else Branch.DEAD)
    names = frozenset(token.text for token in condition if token.kind is Kind.NAME)
    return _Guard(names=(names,)) if names and _CONSTANT_TESTS.isdisjoint(names) else _Guard(Branch.FOLDED)


def _term(token: Token) -> Value | str:
    """A variable is a guess, which `0 && x` does not depend on."""
    return Value(1, frozenset([token.text])) if token.kind is Kind.NAME else literal(token)


class _Kind(Enum):
    FUNCTION = auto()
    INNER = auto()  # any braces within a function
    AGGREGATE = auto()  # the body of a struct or class, or an initialiser


@dataclass(eq=False)
class _Block:
    kind: _Kind
    heading: list[Token]  # what stood before the brace
    parentheses: int  # how many were open there
    guard: _Guard
    otherwise: _Guard = field(default_factory=_Guard)  # for an `else` in this block
    # Most functions are asked for their variables once or never, so statements are read on demand.
    unread: list[list[Token]] = field(default_factory=list)
    function: Function | None = None  # with the variables in scope after the statements that were read


def namespace_opened(heading: Sequence[str]) -> str | None:
    """The name of the namespace that a brace opens: "" if anonymous, `C_LINKAGE` for `extern "C"`."""
    if len(heading) > 1 and heading[-2] == "extern" and heading[-1].startswith('"'):
        return heading[-1]
    if "namespace" not in heading or "using" in heading:
        return None
    path = "".join(heading[heading.index("namespace") + 1 :])
    if "=" in path or "," in path:
        return None
    return re.sub(r"\[\[.*\]\]", "", path).partition("__attribute")[0] + HIDDEN * (HIDDEN in heading)


class Scopes:
    def __init__(
        self, namespaces: list[str], declared: Callable[[list[Token], bool, list[str]], None]
    ) -> None:
        """`declared` gets each declaration of a symbol, whether it has a body, and the scopes around it."""
        self.namespaces = namespaces
        self.current: list[Token] = []  # since the last `;` or brace
        self._blocks: list[_Block] = []
        self._parentheses = 0
        self.in_function = False
        self.body = Body()  # of the function, for its reader to fill
        self._declared = declared

    @property
    def between_declarations(self) -> bool:
        return not self._blocks and not self.current

    @property
    def branch(self) -> Branch:
        """Whether the compiler keeps a statement that starts here."""
        return self._guard_after(self.current).branch

    @property
    def tested_names(self) -> tuple[frozenset[str], ...]:
        """Those in each undecided condition around a statement that starts here."""
        return self._guard_after(self.current).names

    def _guard_after(self, heading: list[Token]) -> _Guard:
        if not self.in_function:
            return _Guard()
        block = self._blocks[-1]
        guard = block.otherwise.within(block.guard) if text_at(heading, 0) == "else" else block.guard
        for keyword, condition in _conditions(heading):
            guard = _guard_of(keyword, condition).within(guard)
        return guard

    def _note_if(self, heading: list[Token]) -> None:
        if not self.in_function or text_at(heading, 0) not in ("if", "else", "for", "while"):
            return
        block = self._blocks[-1]
        earlier = block.otherwise if text_at(heading, 0) == "else" else _Guard()
        tests = [condition for keyword, condition in _conditions(heading) if keyword == "if"]
        block.otherwise = _guard_of("if", tests[-1], holds=False).within(earlier) if tests else _Guard()

    def feed(self, token: Token) -> None:
        text = token.text
        if token.kind is not Kind.PUNCTUATION or text not in "(){};":
            self.current.append(token)
            if text == ":" and len(self.current) == 2 and self._blocks:  # a label may be jumped to
                self._note_label(self._blocks[-1])
        elif text == "{":
            self._open()
        elif text == "}":
            self._close()
        elif text == ";":
            self._end_statement()
        else:
            self._parentheses += 1 if text == "(" else -1
            self.current.append(token)

    def _note_label(self, block: _Block) -> None:
        if block.guard.branch is Branch.DEAD and self.current[0].text != "default":
            block.guard = _Guard(Branch.LABELLED)

    def function(self) -> Function | None:
        """The enclosing function, with the variables now in scope."""
        if not self.in_function:
            return Function("") if self._blocks else None
        first = len(self._blocks) - 1
        while self._blocks[first].function is None and self._blocks[first].kind is not _Kind.FUNCTION:
            first -= 1
        function = self._blocks[first].function or self._read_heading(first)
        for block in self._blocks[first:]:
            found = [variable for statement in block.unread for variable in local_variables(statement)]
            if found:
                function = replace(function, variables={**function.variables, **dict(found)})
            block.function, block.unread = function, []
        return function

    def _read_heading(self, depth: int) -> Function:
        function = read_heading([block.heading for block in self._blocks[: depth + 1]])
        return replace(function, inline=function.inline or depth > 0, body=self.body)

    def _end_statement(self) -> None:
        if self.in_function:
            self._blocks[-1].unread.append(self.current)
            self._note_if(self.current)
        self._report()
        self.current = []
        self._parentheses = 0

    def _report(self) -> None:
        tokens, declared = self.current, self._declared
        if not self._blocks:
            declared(tokens, False, self.namespaces)
        elif self.in_function:
            # Other locals have no symbol, or one whose name the compiler makes up.
            storage = text_at(tokens, 0)
            if storage == "extern" or (storage == "static" and any(token.text in ASM for token in tokens)):
                declared(tokens, False, self.namespaces)
        elif member := _member(tokens):
            declared(member, False, [*self.namespaces, *(_class_name(block) for block in self._blocks)])

    def _open(self) -> None:
        heading, self.current = self.current, []
        namespace = None if self._blocks else namespace_opened([token.text for token in heading])
        if namespace is not None:
            self.namespaces.append(namespace)
            return
        kind = _Kind.INNER if self.in_function else _kind_of_block(heading, self._blocks)
        guard = self._guard_after(heading)
        self._note_if(heading)
        self._blocks.append(_Block(kind, heading, self._parentheses, guard))
        if kind is _Kind.FUNCTION:
            self.in_function, self.body = True, Body()
        self._parentheses = 0

    def _close(self) -> None:
        last, self.current = self.current, []
        if not self._blocks:
            del self.namespaces[-1:]
            return
        block = self._blocks.pop()
        self._parentheses = max(block.parentheses, 0)
        if block.kind is _Kind.INNER and _is_enum(block):
            self._blocks[-1].unread += enumerators(block.heading, last)
        if block.kind is _Kind.FUNCTION:
            self.in_function = False
            if not self._blocks:
                self._declared(block.heading, True, self.namespaces)
        elif block.kind is _Kind.AGGREGATE or self._parentheses or _continues(block.heading):
            self.current = _as_type(block.heading)


def _kind_of_block(heading: list[Token], outer: list[_Block]) -> _Kind:
    words = [token.text for token in strip_attributes(heading)[0]]
    if "operator" in words:
        return _Kind.FUNCTION
    last_call = max((at for at, word in enumerate(words) if word == ")"), default=-1)
    if words[-1:] == ["="] or not TAGS.isdisjoint(words[last_call + 1 :]):
        return _Kind.AGGREGATE
    # With no heading at all, it is the body of an old-style definition, or an inner initialiser.
    return _Kind.FUNCTION if last_call >= 0 or not (words or outer) else _Kind.AGGREGATE


def _as_type(heading: list[Token]) -> list[Token]:
    """What opens a type's definition, as a keyword and one tag. Only a later name is then declared."""
    plain = strip_attributes(heading)[0]
    at = max((at for at, token in enumerate(plain) if token.text in TAGS), default=None)
    if at is None or not _TYPE_HEADING.fullmatch(" ".join(token.text for token in plain[at + 1 :])):
        return heading
    keyword = plain[at]
    tag = Token("_", Kind.NAME, " ", keyword.file, keyword.start, keyword.end)
    named = [token for token in plain[at + 1 : at + 2] if token.kind is Kind.NAME]
    return [*takewhile(lambda token: token is not keyword, heading), keyword, *(named or [tag])]


def _is_enum(block: _Block) -> bool:
    return "enum" in [token.text for token in block.heading[-2:]]


def _member(tokens: list[Token]) -> list[Token]:
    """A static member as the extern declaration that it amounts to; nothing for other members."""
    words = [token.text for token in tokens]
    if "static" not in words:
        return []
    tokens = tokens[: words.index("=")] if "=" in words[words.index("static") :] else tokens
    static = tokens[words.index("static")]
    extern = Token("extern", Kind.NAME, " ", static.file, static.start, static.end)
    return [extern if token is static else token for token in tokens[2 * (text_at(tokens, 1) == ":") :]]


def _class_name(block: _Block) -> str:
    tokens, attributes = strip_attributes(block.heading)
    names = (text_at(tokens, at + 1) for at, token in enumerate(tokens) if token.text in TAGS)
    return next(names, "") + HIDDEN * any(value == "hidden" for _, value, _ in attributes)


def _continues(heading: list[Token]) -> bool:
    """Whether a declaration goes on after these braces: an initialiser, or a struct's members."""
    last = len(heading) - 1
    return (
        text_at(heading, last) == "=" or text_at(heading, last) in TAGS or text_at(heading, last - 1) in TAGS
    )
