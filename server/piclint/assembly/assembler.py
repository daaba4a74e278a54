"""Reads a template as the assembler would, and lists the labels, instructions and data that it comes to."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from piclint.assembly.arithmetic import evaluate, replace_names
from piclint.assembly.conditionals import Conditionals, decide
from piclint.assembly.directives import is_directive
from piclint.assembly.lines import Line, check_length, split_line, split_statements, without_comments
from piclint.assembly.macros import (
    AssemblerMacro,
    Calculator,
    argument_extents,
    argument_value,
    define_macro,
    fill,
)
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
    Register,
    leaves,
    readable,
)
from piclint.model.assembly_file import AssemblyFile
from piclint.model.pascal_block import PascalBlock
from piclint.model.source import LimitError
from piclint.model.statement import HOLE, Form, Statement
from piclint.model.symbols import Section
from piclint.model.traced import Traced
from piclint.targets.base import Target

# On what macros, repeats and includes produce.
MAX_STATEMENTS = 200_000
MAX_CHARACTERS = 20_000_000
MAX_MACRO_DEPTH = 100

_ATTRIBUTES = {
    **dict.fromkeys([".globl", ".global"], ("global",)),
    **dict.fromkeys([".hidden", ".internal", ".protected"], ("hidden",)),
    ".weak": ("global", "weak"),
    ".local": ("local",),
    ".comm": ("global", "common"),
    ".lcomm": ("local", "common"),
}
_ASSIGNMENTS = {".set", ".equ", ".equiv", ".eqv", ".weakref", ".thumb_set"}
_REPEATS = {".rept", ".rep", ".irp", ".irpc", ".irep", ".irepc"}
_MACRO_ENDS = {".endm", ".endmacro"}
_NUMBERS = re.compile(r"(?:[\s,+*()<>|~-]|0[xX][0-9a-fA-F]++|\d++(?!\w))*+")
# After `.struct`, labels only number the fields.
_ABSOLUTE = "*ABS*"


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
    assembler.run(assembler.statements_of(text))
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
        self.file = statement if isinstance(statement, AssemblyFile) else None
        self.unsure: set[str] = set()  # assigned under an `.if` that could not be decided
        self.calculate: Calculator = None
        self.expanding: list[AssemblerMacro] = []
        self.macro_uses = 0
        self.changes = 0  # counts what a later `.if` could notice
        self.statements = 0
        self.characters = 0
        self.depth = 0

    def statements_of(self, text: Traced) -> Iterator[Traced]:
        return split_statements(without_comments(text, self.target.comment))

    def listing(self) -> Listing:
        if self.file:
            self._name_aliases()
        for text, reason in self.statement.unread if isinstance(self.statement, PascalBlock) else ():
            self._opaque(text, reason)
        return Listing(tuple(self.items), self.assignments, self.attributes, tuple(self.refusals))

    def _name_aliases(self) -> None:
        """Another name for a label is a symbol of its own, and binds by its own attributes."""
        labels = {item.name: item for item in self.items if isinstance(item, Label)}
        for name, value in list(self.assignments.items()):
            if isinstance(value, Name) and value.text in labels:
                labels[name] = replace(labels[value.text], name=name)
                self.items.append(labels[name])
                del self.assignments[name]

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
        """Returns False if `.exitm` or `.end` cut the statements short."""
        remaining = iter(statements)
        doubtful = self.conditionals.doubtful
        for statement in remaining:
            self._count(statement)
            line = split_line(statement)
            if self.conditionals.live:
                self._labels(line)
            if self._conditional(line) or not self.conditionals.live or not line.text.text:
                continue
            if line.word in (".exitm", ".end") and self.conditionals.doubtful == doubtful:
                return False
            self._line(line, remaining)
        return True

    def _count(self, statement: Traced) -> None:
        check_length(len(statement.text))
        if self.depth:
            self._spend(1, len(statement.text))

    def _spend(self, statements: int, characters: int) -> None:
        self.statements += statements
        self.characters += characters
        if self.statements > MAX_STATEMENTS:
            raise LimitError(f"it expands past the limit of {MAX_STATEMENTS:,} assembler statements")
        if self.characters > MAX_CHARACTERS:
            raise LimitError(f"it expands past the limit of {MAX_CHARACTERS:,} characters")

    def _line(self, line: Line, remaining: Iterator[Traced]) -> None:
        if line.word == ".macro":
            body = self._block(remaining, {".macro"}, _MACRO_ENDS)
            macro = define_macro(line.argument, body, self.conditionals.doubtful)
            self.macros[macro.name.text.lower()] = macro
        elif line.word in _REPEATS:
            self._repeat(line, self._block(remaining, _REPEATS, {".endr"}))
        elif HOLE in line.text.text:
            self._opaque(line.text, None)
        elif line.text.text.startswith("=", line.rest):
            self._assign(line.text.text[: line.rest].strip(), line.argument.text.lstrip("="), line)
        elif line.word in self.macros:
            self._expand(self.macros[line.word], line)
        elif line.word.startswith("."):
            self._directive(line)
        else:
            self._instruction(line.text)

    def _block(self, remaining: Iterator[Traced], openers: set[str], closers: set[str]) -> list[Traced]:
        """Take the statements up to the directive that closes the block, with any labels in front of it."""
        body: list[Traced] = []
        depth = 1
        for statement in remaining:
            self._count(statement)
            line = split_line(statement)
            depth += (line.word in openers) - (line.word in closers)
            if depth == 0:
                return [*body, statement.cut(0, statement.text.rfind(":") + 1)] if line.labels else body
            body.append(statement)
        if body:
            self._opaque(body[0], f"no `{min(closers)}` closes the block that starts here")
        return body

    def _expand(self, macro: AssemblerMacro, line: Line) -> None:
        if self.conditionals.doubtful and self.expanding.count(macro) > 1:
            self._opaque(line.text, f"`{line.word}` recurs under an `.if` that could not be decided")
            return
        self.macro_uses += 1
        self.changes += 1
        self.expanding.append(macro)
        if macro.doubtful:
            self.conditionals.open(lambda: None)
        self._nested(macro.expand(line.text, line.argument, self.macro_uses - 1, self.calculate))
        self.conditionals.close_to(self.conditionals.depth - macro.doubtful)
        self.expanding.pop()

    def _here(self, text: Traced) -> tuple[Traced, Section, frozenset[str], bool]:
        return text, self.sections.current, self.modes, self.conditionals.doubtful

    def _opaque(self, text: Traced, reason: str | None) -> None:
        self.items.append(Opaque(*self._here(text), reason))

    def _labels(self, line: Line) -> None:
        for label in line.labels:
            name = label.text.strip('"')
            self.changes += name not in self.defined
            self.defined.add(name)
            if self.sections.current.name == _ABSOLUTE:
                self.assignments[name] = Number(0)
                self.unsure.add(name)
            else:
                self.items.append(Label(*self._here(label), name))

    def _conditional(self, line: Line) -> bool:
        def taken() -> bool | None:
            argument = line.argument.text
            if line.word in (".ifdef", ".ifndef", ".ifnotdef"):
                self._mark(argument, ("tested",))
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
        argument, calculate, uses = line.argument, self.calculate, self.macro_uses
        if line.word in (".rept", ".rep"):
            count = self._value(argument.text)
            if count is None:
                self._opaque(line.text, None)
            self._nested(self._repeated(body, 1 if count is None else count))
            return
        extents = argument_extents(argument.text, calculate is not None)
        name, *values = [argument_value(argument.cut(*e), calculate) for e in extents] or [argument]
        if line.word.endswith("c"):
            values = [value.cut(at, at + 1) for value in values for at in range(len(value.text))]
        self._nested(
            filled
            for value in values or [argument.cut(0, 0)]
            for statement in body
            for filled in fill(statement, {name.text: value}, uses, bare=calculate is not None)
        )

    def _repeated(self, body: list[Traced], count: int) -> Iterator[Traced]:
        """In a file, where no register is followed, a round that changes no symbol is as good as them all."""
        for done in range(count if body else 0):
            if done == 2 and count * len(body) > MAX_STATEMENTS:  # no need to wait for it
                self._spend(count * len(body), 0)
            before = self.changes, self.sections
            yield from body
            if self.file and before == (self.changes, self.sections):
                return

    def _values(self, text: str) -> tuple[Expression, ...] | None:
        grammar = self.target.grammar(self.modes - {"intel"})
        return parse_values(grammar, text) if grammar else None

    def _value(self, text: str) -> int | None:
        values = self._values(text)
        if not values or (self.unsure and self._is_unsure(values[0])):
            return None
        return evaluate(values[0], self.assignments)

    def _is_unsure(self, value: Expression) -> bool:
        return any(isinstance(leaf, Name) and leaf.text in self.unsure for leaf in leaves(value))

    def _assign(self, name: str, text: str, line: Line) -> None:
        name = name.strip('"')
        if name == ".":
            return
        self.changes += 1
        self.defined.add(name)
        values = self._values(text)
        if values and isinstance(values[0], Name) and values[0].text == ".":
            self.items.append(Label(*self._here(line.text), name))
            return
        value = values[0] if values and not self._names_register(text) else Number(0)
        unsure = self.conditionals.doubtful or not values or self._is_unsure(value)
        (self.unsure.add if unsure else self.unsure.discard)(name)
        number = evaluate(value, self.assignments)
        self.assignments[name] = self._as_of_now(value, name, line) if number is None else Number(number)

    def _names_register(self, text: str) -> bool:
        parsed = parse_instruction("intel", f"push {text}") if "intel" in self.modes else None
        return parsed is not None and any(isinstance(argument, Register) for argument in parsed.arguments)

    def _as_of_now(self, value: Expression, name: str, line: Line) -> Expression:
        """`.` and the name's own old value mean something else by the time that the name is used."""
        mentioned = [leaf.text for leaf in leaves(value) if isinstance(leaf, Name)]
        now: dict[str, Expression] = {}
        if "." in mentioned:
            here = f".L.{line.text.origin_at(0).span.start}.{len(self.items)}"
            now["."] = Name(here, 0, 0)
            self.items.append(Label(*self._here(line.text), here))
        if name in mentioned and name in self.assignments:
            old = list(leaves(self.assignments[name]))
            self._spend(len(old) * mentioned.count(name), 0)
            now[name] = self.assignments[name]
        return replace_names(value, now)

    def _directive(self, line: Line) -> None:
        word, argument = line.word, line.argument.text
        first, _, rest = (part.strip() for part in argument.partition(","))
        if word in self.target.data_sizes:
            self._data(line)
        elif word in SECTION_DIRECTIVES:
            self.sections = self.sections.after(word, argument)
        elif word in _ASSIGNMENTS and rest:
            self._assign(first, rest, line)
        elif word in _ATTRIBUTES:
            for name in [first] if word.endswith("comm") else argument.split(","):
                self._mark(name.strip(), _ATTRIBUTES[word])
        elif word == ".type" and "func" in rest.lower():
            self._mark(first, ("function",))
        elif word in (".struct", ".offset"):
            self.sections = self.sections.after(".section", _ABSOLUTE)
        else:
            self._control(line)

    def _control(self, line: Line) -> None:
        """A directive that bears on how the rest is read."""
        word, argument = line.word, line.argument.text
        if word == ".purgem":
            self.macros.pop(argument.lower(), None)
        elif word in (".altmacro", ".noaltmacro"):
            self.calculate = self._value if word == ".altmacro" else None
        elif word == ".include":
            self._include(line)
        elif word == ".reloc" and "NONE" not in argument:
            self._opaque(line.text, "`.reloc` is not understood")
        elif word.startswith((".insn", ".inst", ".fill")):
            self._opaque(line.text, None)
        elif self.file and self.file.incomplete and not is_directive(word):
            self._unknown(line.text, word)
        else:
            self.modes = self.target.modes_after(word, argument, self.modes)

    def _include(self, line: Line) -> None:
        name = line.argument.text.strip('"')
        if self.file is None:
            self._opaque(line.text, "`.include` is not followed in an asm statement")
        elif name in self.file.includes:
            self._nested(self.statements_of(self.file.includes[name]))
        else:
            self._opaque(line.text, f"`{name}` was not found; name its folder with -I")

    def _unknown(self, text: Traced, word: str) -> None:
        self._opaque(text, f"`{word}` is no instruction or macro that piclint knows")

    def _mark(self, name: str, attributes: Iterable[str]) -> None:
        name = name.strip('"')
        self.attributes[name] = self.attributes.get(name, frozenset()).union(attributes)

    def _data(self, line: Line) -> None:
        if self.file and _NUMBERS.fullmatch(line.text.text, line.rest):  # tables are long, and name nothing
            return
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
        instruction = Instruction(
            *self._here(text), parsed.mnemonic, arguments[::order], extents[::order], self.prefixes
        )
        self.items.append(instruction)
        if self.file and not self.target.knows(instruction):  # as a macro, it could name anything
            self._unknown(text, parsed.mnemonic)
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
