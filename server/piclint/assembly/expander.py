"""Works out macros, repeats, conditionals and includes, and hands what is left to the recorder."""

from collections.abc import Iterable, Iterator, Mapping

from piclint.assembly.budget import Foresight
from piclint.assembly.conditionals import Idle, decide
from piclint.assembly.lines import Line, check_length, split_line, split_statements, without_comments
from piclint.assembly.macros import (
    AssemblerMacro,
    Calculator,
    argument_extents,
    argument_value,
    define_macro,
    fill,
)
from piclint.assembly.recorder import Recorder
from piclint.model.assembly import Item, does_work
from piclint.model.source import LimitError
from piclint.model.statement import HOLE, Form
from piclint.model.traced import Traced
from piclint.model.wording import by_object

MAX_MACRO_DEPTH = 100
MAX_REPEAT_ITEMS, MAX_REPEATED_ITEMS = 400, 4000  # of rounds that are alike: in a `.rept`, and in a file

_REPEATS = {".rept", ".rep", ".irp", ".irpc", ".irep", ".irepc"}
_MACRO_ENDS = {".endm", ".endmacro"}
_BRANCHES = {".else", ".elseif", ".endif"}
_CONTROLS = {".purgem", ".altmacro", ".noaltmacro", ".include"}


class Expander:
    def __init__(self, recorder: Recorder, macros: Mapping[str, AssemblerMacro]) -> None:
        self.recorder = recorder
        self.conditionals = recorder.conditionals
        self.macros = dict(macros)
        self.calculate: Calculator = None
        self.expanding: list[AssemblerMacro] = []
        self.macro_uses = 0
        self.depth = 0
        self.idle = Idle()
        self._copying = 0  # how many macros and repeats are open, whose statements are copies
        self._foresight = Foresight(self.macros)
        self._repeated_items = 0
        self._choices = 0  # counts what may make one round of a repeat longer than the next

    def statements_of(self, text: Traced) -> Iterator[Traced]:
        target = self.recorder.target
        code = without_comments(text, target.comment)
        if target.separator != ";":
            code = code.overlaid(code.text.replace(target.separator, ";".ljust(len(target.separator))))
        return split_statements(code)

    def run(self, statements: Iterable[Traced]) -> bool:
        """Returns False if `.exitm`, `.end` or another machine's code cut the statements short."""
        remaining = iter(statements)
        doubtful = self.conditionals.doubtful
        for statement in remaining:
            if self.recorder.is_plainly_x86:
                self.recorder.opaque(statement, "the rest was not read, after so much x86 code; set --target")
                return False
            self._count(statement)
            line = split_line(statement)
            live = self.conditionals.live
            if not self._copying:
                self.idle.end_run() if live else self.idle.add([statement])
            if live and line.labels:
                self.recorder.labels(line)
            if line.word in _BRANCHES or line.word.startswith(".if"):
                self._conditional(line)
            elif live and line.text.text:
                if line.word in (".exitm", ".end") and self.conditionals.doubtful == doubtful:
                    self.idle.add(() if self._copying else remaining)
                    return False
                self._line(line, remaining)
        return True

    def _count(self, statement: Traced) -> None:
        check_length(len(statement.text))
        if self.depth:
            self.recorder.budget.spend(1, len(statement.text))

    def _line(self, line: Line, remaining: Iterator[Traced]) -> None:
        if line.word == ".macro":
            body = self._block(remaining, {".macro"}, _MACRO_ENDS)
            macro = define_macro(line.argument, body, self.conditionals.doubtful)
            self.macros[macro.name.text.lower()] = macro
            self._note_new_macros()
        elif line.word in _REPEATS:
            self._repeat(line, self._block(remaining, _REPEATS, {".endr"}))
        elif HOLE in line.text.text:
            self.recorder.opaque(line.text, None)
        elif line.text.text.startswith("=", line.rest):
            self.recorder.assign(line.text.text[: line.rest].strip(), line.argument.text.lstrip("="), line)
        elif line.word in self.macros:
            self._expand(self.macros[line.word], line)
        elif line.word in _CONTROLS:
            self._control(line)
        elif line.word.startswith("."):
            self.recorder.directive(line)
        else:
            self.recorder.instruction(line.text)

    def _note_new_macros(self) -> None:
        self._foresight = Foresight(self.macros)
        self._choices += 1

    def _block(self, remaining: Iterator[Traced], openers: set[str], closers: set[str]) -> list[Traced]:
        """Take the statements up to the directive that closes the block, with any labels in front of it."""
        body: list[Traced] = []
        depth = 1
        for statement in remaining:
            self._count(statement)
            line = split_line(statement)
            depth += (line.word in openers) - (line.word in closers)
            if depth == 0:
                self.idle.add(() if self._copying else body)
                return [*body, statement.cut(0, statement.text.rfind(":") + 1)] if line.labels else body
            body.append(statement)
        if body:
            self.recorder.opaque(body[0], f"no `{min(closers)}` closes the block that starts here; add one")
        return body

    def _expand(self, macro: AssemblerMacro, line: Line) -> None:
        if self.conditionals.doubtful and self.expanding.count(macro) > 1:
            reason = f"`{line.word}` recurs under an `.if` that could not be decided"
            self.recorder.opaque(line.text, by_object(reason))
            return
        if self.recorder.is_lost:
            reason = f"`{line.word}` was not expanded, after so much that was not read"
            self.recorder.opaque(line.text, by_object(reason))
            return
        self.recorder.budget.foresee(self._foresight.least_statements(macro))
        self.macro_uses += 1
        self.expanding.append(macro)
        if macro.doubtful:
            self.conditionals.open(lambda: None)
        self._copy(
            macro.expand(
                line.text, line.argument, self.macro_uses - 1, self.calculate, self.conditionals, self.idle
            )
        )
        self.conditionals.close_to(self.conditionals.depth - macro.doubtful)
        self.expanding.pop()

    def _conditional(self, line: Line) -> None:
        self._choices += 1
        if line.word == ".endif":
            self.conditionals.close_to(self.conditionals.depth - 1)
        elif line.word == ".else":
            self.conditionals.branch(lambda: True)
        elif line.word == ".elseif":
            self.conditionals.branch(lambda: self._is_taken(line))
        else:
            self.conditionals.open(lambda: self._is_taken(line))

    def _is_taken(self, line: Line) -> bool | None:
        recorder, argument = self.recorder, line.argument.text
        if line.word in (".ifdef", ".ifndef", ".ifnotdef"):
            recorder.mark(argument, ("tested",))
        decision = decide(line.word, argument, lambda: recorder.value(argument), recorder.defined)
        if decision is None:
            recorder.opaque(line.text, None)
        return decision

    def _copy(self, statements: Iterable[Traced]) -> None:
        self._copying += 1
        self._nested(statements)
        self._copying -= 1

    def _carried_out(self, body: list[Traced]) -> Iterator[Traced]:
        for statement in body:
            if self.conditionals.live:
                self.idle.discard(statement)
            yield statement

    def _nested(self, statements: Iterable[Traced]) -> None:
        self.depth += 1
        if self.depth > MAX_MACRO_DEPTH:
            raise LimitError(by_object(f"assembler macros nest past the limit of {MAX_MACRO_DEPTH}"))
        open_before = self.conditionals.depth
        if not self.run(statements):
            self.conditionals.close_to(open_before)
        self.depth -= 1

    def _repeat(self, line: Line, body: list[Traced]) -> None:
        argument, calculate, uses = line.argument, self.calculate, self.macro_uses
        self._choices += not argument.text.isdecimal()
        if line.word in (".rept", ".rep"):
            if (count := self.recorder.value(argument.text)) is None:
                self._repeat_unknown(line, body)
            else:
                self._copy(self._repeated(body, count))
            return
        extents = argument_extents(argument.text, calculate is not None)
        name, *values = [argument_value(argument.cut(*e), calculate) for e in extents] or [argument]
        if line.word.endswith("c"):
            values = [value.cut(at, at + 1) for value in values for at in range(len(value.text))]
        self._copy(
            filled
            for value in values or [argument.cut(0, 0)]
            for statement in self._carried_out(body)
            for filled in fill(statement, {name.text: value}, uses, bare=calculate is not None)
        )

    def _repeat_unknown(self, line: Line, body: list[Traced]) -> None:
        """One round is listed. Where the compiler picks no registers, it is marked as one of several."""
        self.recorder.opaque(line.text, None)
        starts = len(self.recorder.items), len(self.recorder.fillers)
        self._copy(self._carried_out(body))
        if self.recorder.statement.form is not Form.EXTENDED:
            self.recorder.repeat(*starts, more=1)

    def _repeated(self, body: list[Traced], count: int) -> Iterator[Traced]:
        """In a file, a round that changes no symbol stands for the rest, unless it is code and fits."""
        budget, items = self.recorder.budget, self.recorder.items
        spent, choices, is_same = budget.statements, self._choices, False
        for done in range(count if body else 0):
            if done == 2 and not is_same:  # no need to wait for the limit
                are_alike = choices == self._choices and self.calculate is None
                budget.foresee((count - done) * (budget.statements - spent if are_alike else len(body)))
            before, spent = self._progress(), budget.statements
            starts = len(items), len(self.recorder.fillers)
            yield from self._carried_out(body)
            is_same = self.recorder.whole_file and before == self._progress()
            if is_same and not self._lists_another(items[starts[0] :], count):
                self.recorder.repeat(*starts, more=count - done - 1)
                return

    def _lists_another(self, last_round: list[Item], count: int) -> bool:
        """Registers are followed from one round to the next, as far as a fix can afford it."""
        if len(last_round) * count > MAX_REPEAT_ITEMS or not any(map(does_work, last_round)):
            return False
        self._repeated_items += len(last_round)
        return self._repeated_items <= MAX_REPEATED_ITEMS

    def _progress(self) -> object:
        return self.macro_uses, self.recorder.changes, self.recorder.sections

    def _control(self, line: Line) -> None:
        if line.word == ".purgem":
            self.macros.pop(line.argument.text.lower(), None)
            self._note_new_macros()
        elif line.word == ".include":
            self._include(line)
        else:
            self.calculate = self.recorder.value if line.word == ".altmacro" else None

    def _include(self, line: Line) -> None:
        name, includes = line.argument.text.strip('"'), self.recorder.statement.includes
        if includes is None:
            self.recorder.opaque(line.text, by_object("`.include` is not followed in an asm statement"))
        elif name in includes:
            self._nested(self.statements_of(includes[name]))
        else:
            self.recorder.opaque(line.text, f"`{name}` was not found; name its folder with -I")
