"""Reads a template as the assembler would, and lists the labels, instructions and data that it comes to."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from piclint.assembly.arithmetic import evaluate
from piclint.assembly.conditionals import Conditionals, decide
from piclint.assembly.lines import Line, split_line, split_statements, without_comments
from piclint.assembly.macros import AssemblerMacro, argument_extents, define_macro, fill, unquoted
from piclint.assembly.placeholders import basic_refusal, substitute
from piclint.assembly.sections import SECTION_DIRECTIVES, Sections
from piclint.assembly.syntax import ParsedInstruction, parse_instruction, parse_values
from piclint.model.assembly import (
    Argument,
    Data,
    Direct,
    Expression,
    Immediate,
    Instruction,
    Item,
    Label,
    Listing,
    Memory,
    Name,
    Number,
    Opaque,
    Refusal,
    readable,
)
from piclint.model.source import LimitError
from piclint.model.statement import HOLE, Form, Statement
from piclint.model.symbols import Section
from piclint.model.traced import Traced
from piclint.targets.base import Target

MAX_STATEMENTS = 500_000
MAX_MACRO_DEPTH = 100
MAX_LINE_LENGTH = 100_000

_ATTRIBUTES = {
    **dict.fromkeys([".globl", ".global"], ("global",)),
    **dict.fromkeys([".hidden", ".internal", ".protected"], ("hidden",)),
    ".weak": ("global", "weak"),
    ".local": ("local",),
    ".comm": ("global", "common"),
    ".lcomm": ("local", "common"),
}
_ASSIGNMENTS = {".set", ".equ", ".equiv", ".eqv"}
_REPEATS = {".rept", ".rep", ".irp", ".irpc"}
_UNREAD = {".include": "`.include` is not followed here", ".altmacro": "`.altmacro` is not understood"}


@dataclass(frozen=True, eq=False)
class Context:
    """What one statement leaves behind for the next, since the assembler reads them all as one file."""

    modes: frozenset[str]
    sections: Sections = field(default_factory=Sections)
    macros: Mapping[str, AssemblerMacro] = field(default_factory=dict)
    assignments: Mapping[str, Expression] = field(default_factory=dict)


def assemble(statement: Statement, target: Target, context: Context) -> tuple[Listing, Context]:
    """Raises `LimitError` for a template that expands without end."""
    dialect = int("intel" in context.modes) if target.has_dialects else None
    text, refusals = substitute(statement, dialect)
    assembler = _Assembler(statement, target, context, refusals)
    assembler.run(split_statements(without_comments(text, target.comment)))
    return assembler.listing(), assembler.context()


class _Assembler:
    def __init__(
        self, statement: Statement, target: Target, context: Context, refusals: list[Refusal]
    ) -> None:
        self.statement = statement
        self.target = target
        self.before = context
        self.refusals = refusals
        self.modes = context.modes
        # The compiler switches to a function's own section before its code.
        self.sections = (
            context.sections if statement.function is None else context.sections.after(".text", "")
        )
        self.macros = dict(context.macros)
        self.assignments = dict(context.assignments)
        self.attributes: dict[str, frozenset[str]] = {}
        self.defined = set(context.assignments)
        self.items: list[Item] = []
        self.conditionals = Conditionals()
        self.prefixes: tuple[str, ...] = ()
        self.statements = 0
        self.depth = 0

    def listing(self) -> Listing:
        return Listing(tuple(self.items), self.assignments, self.attributes, tuple(self.refusals))

    def context(self) -> Context:
        """The same object if nothing changed, so that later statements can be looked up by it."""
        before = self.before
        in_function = self.statement.function is not None
        now = (
            before.modes if in_function else self.modes,
            before.sections
            if in_function or self.sections.current == before.sections.current
            else self.sections,
            self.macros,
            self.assignments,
        )
        return (
            before
            if now == (before.modes, before.sections, before.macros, before.assignments)
            else Context(*now)
        )

    def run(self, statements: Iterable[Traced]) -> bool:
        """Returns False if `.exitm` cut the statements short."""
        remaining = iter(statements)
        for statement in remaining:
            self._count(statement)
            line = split_line(statement)
            if self.conditionals.live:
                self._labels(line)
            if self._conditional(line) or not self.conditionals.live or not line.text.text:
                continue
            if line.word == ".exitm" and not self.conditionals.doubtful:
                return False
            self._line(line, remaining)
        return True

    def _count(self, statement: Traced) -> None:
        self.statements += 1
        if self.statements > MAX_STATEMENTS:
            raise LimitError(f"it expands past the limit of {MAX_STATEMENTS:,} assembler statements")
        if len(statement.text) > MAX_LINE_LENGTH:
            raise LimitError(f"an assembler statement is over the limit of {MAX_LINE_LENGTH:,} characters")

    def _line(self, line: Line, remaining: Iterator[Traced]) -> None:
        if line.word == ".macro":
            macro = define_macro(line.argument, _block(remaining, {".macro"}, ".endm"))
            self.macros[macro.name.text.lower()] = macro
        elif line.word in _REPEATS:
            self._repeat(line, _block(remaining, _REPEATS, ".endr"))
        elif HOLE in line.text.text:
            self._opaque(line.text, None)
        elif line.text.text.startswith("=", line.rest):
            self._assign(line.text.text[: line.rest].strip(), line.argument.text.lstrip("="))
        elif line.word in self.macros:
            self._nested(self.macros[line.word].expand(line.text, line.argument, self.statements))
        elif line.word.startswith("."):
            self._directive(line)
        else:
            self._instruction(line.text)

    def _here(self, text: Traced) -> tuple[Traced, Section, frozenset[str], bool]:
        return text, self.sections.current, self.modes, self.conditionals.doubtful

    def _opaque(self, text: Traced, reason: str | None) -> None:
        self.items.append(Opaque(*self._here(text), reason))

    def _labels(self, line: Line) -> None:
        for label in line.labels:
            name = label.text.strip('"')
            self.defined.add(name)
            self.items.append(Label(*self._here(label), name))

    def _conditional(self, line: Line) -> bool:
        def taken() -> bool | None:
            argument = line.argument.text
            decision = decide(line.word, argument, lambda: self._value(argument), self.defined)
            if decision is None:
                self._opaque(line.text, None)
            return decision

        if line.word.startswith(".if"):
            self.conditionals.open(taken)
        elif line.word in (".elseif", ".else"):
            self.conditionals.branch(taken if line.word == ".elseif" else lambda: True)
        elif line.word == ".endif":
            self.conditionals.close_to(self.conditionals.depth - 1)
        else:
            return False
        return True

    def _nested(self, statements: Iterable[Traced]) -> None:
        self.depth += 1
        if self.depth > MAX_MACRO_DEPTH:
            raise LimitError(f"assembler macros nest past the limit of {MAX_MACRO_DEPTH}")
        open_before = self.conditionals.depth
        if not self.run(statements):
            self.conditionals.close_to(open_before)
        self.depth -= 1

    def _repeat(self, line: Line, body: list[Traced]) -> None:
        argument = line.argument
        if line.word in (".rept", ".rep"):
            count = self._value(argument.text)
            if count is None:
                self._opaque(line.text, None)
            times = 1 if count is None else min(count, MAX_STATEMENTS + 1)
            self._nested(statement for _ in range(times) for statement in body)
            return
        name, *values = [unquoted(argument.cut(*e)) for e in argument_extents(argument.text)] or [argument]
        if line.word == ".irpc":
            values = [value.cut(at, at + 1) for value in values for at in range(len(value.text))]
        self._nested(
            filled
            for value in values or [argument.cut(0, 0)]
            for statement in body
            for filled in fill(statement, {name.text: value}, self.statements)
        )

    def _values(self, text: str) -> tuple[Expression, ...] | None:
        grammar = self.target.grammar(self.modes - {"intel"})
        return parse_values(grammar, text) if grammar else None

    def _value(self, text: str) -> int | None:
        values = self._values(text)
        return evaluate(values[0], self.assignments) if values else None

    def _assign(self, name: str, text: str) -> None:
        self.defined.add(name)
        values = self._values(text)
        if values and isinstance(values[0], Name) and values[0].text == ".":
            self.items.append(Label(*self._here(self.statement.keyword), name))
            return
        number = evaluate(values[0], self.assignments) if values else 0  # unparsed, it names a register
        self.assignments[name] = values[0] if values and number is None else Number(number or 0)

    def _directive(self, line: Line) -> None:
        word, argument = line.word, line.argument.text
        first, _, rest = (part.strip() for part in argument.partition(","))
        if word in self.target.data_sizes:
            self._data(line)
        elif word in SECTION_DIRECTIVES:
            self.sections = self.sections.after(word, argument)
        elif word in _ASSIGNMENTS and rest:
            self._assign(first, rest)
        elif word in _ATTRIBUTES:
            for name in [first] if word.endswith("comm") else argument.split(","):
                self._mark(name.strip(), _ATTRIBUTES[word])
        elif word == ".type" and "func" in rest.lower():
            self._mark(first, ("function",))
        elif word == ".purgem":
            self.macros.pop(argument.lower(), None)
        elif word in _UNREAD or word in (".insn", ".inst", ".fill"):
            self._opaque(line.text, _UNREAD.get(word))
        else:
            self.modes = self.target.modes_after(word, argument, self.modes)

    def _mark(self, name: str, attributes: Iterable[str]) -> None:
        name = name.strip('"')
        self.attributes[name] = self.attributes.get(name, frozenset()).union(attributes)

    def _data(self, line: Line) -> None:
        # Blanking the directive keeps the offsets of its values.
        values = self._values(" " * line.rest + line.argument.text)
        if values is None:
            self._unreadable(line.text)
        else:
            self.items.append(Data(*self._here(line.text), self.target.data_sizes[line.word], values))

    def _instruction(self, text: Traced) -> None:
        grammar = self.target.grammar(self.modes)
        parsed = parse_instruction(grammar, text.text) if grammar else None
        if parsed is None:
            self._unreadable(text)
            return
        self.prefixes += parsed.prefixes
        if not parsed.mnemonic:  # `rep; movsb`
            return
        arguments = (
            self._branch_arguments(parsed) if self.target.is_branch(parsed.mnemonic) else parsed.arguments
        )
        ends = (*(offset - 1 for offset in parsed.separators[1:]), len(text.text))
        extents = tuple(zip(parsed.separators, ends, strict=False))
        order = -1 if grammar == "intel" else 1
        self.items.append(
            Instruction(
                *self._here(text), parsed.mnemonic, arguments[::order], extents[::order], self.prefixes
            )
        )
        self.prefixes = ()

    @staticmethod
    def _branch_arguments(parsed: ParsedInstruction) -> tuple[Argument, ...]:
        match parsed.arguments:
            case (Memory(value, None, None, None) | Immediate(value),) if value and not parsed.indirect:
                return (Direct(value),)
        return parsed.arguments

    def _unreadable(self, text: Traced) -> None:
        refusal = basic_refusal(text) if self.statement.form is Form.BASIC else None
        if refusal is not None:
            self.refusals.append(refusal)
        self._opaque(text, None if refusal else f"`{readable(text.text)[:60]}` could not be parsed")


def _block(remaining: Iterator[Traced], openers: set[str], closer: str) -> list[Traced]:
    """Take the statements up to the directive that closes the block, with any labels in front of it."""
    body: list[Traced] = []
    depth = 1
    for statement in remaining:
        line = split_line(statement)
        depth += (line.word in openers) - (line.word == closer)
        if depth == 0:
            return [*body, statement.cut(0, statement.text.rfind(":") + 1)] if line.labels else body
        body.append(statement)
    return body
