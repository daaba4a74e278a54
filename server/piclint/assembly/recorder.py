"""Records the labels, instructions, data and symbols of statements whose macros are already expanded."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Mapping
from itertools import takewhile

from piclint.assembly.aliases import RegisterAliases, RequestedAliases
from piclint.assembly.arithmetic import evaluate, replace_names
from piclint.assembly.budget import Budget
from piclint.assembly.conditionals import Conditionals
from piclint.assembly.context import Context
from piclint.assembly.lines import Line, is_directive, unknown_word
from piclint.assembly.macros import AssemblerMacro
from piclint.assembly.placeholders import basic_refusal
from piclint.assembly.sections import SECTION_DIRECTIVES
from piclint.assembly.syntax import ParsedInstruction, parse_instruction, parse_values
from piclint.assembly.variables import Variables
from piclint.model.assembly import (
    Argument,
    Data,
    Direct,
    Expression,
    Filler,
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
    Repeat,
    leaves,
    names_in_value,
    readable,
)
from piclint.model.statement import Form, Statement
from piclint.model.symbols import Section
from piclint.model.traced import Traced
from piclint.model.wording import by_object
from piclint.platforms import PLATFORMS
from piclint.targets.base import Target
from piclint.targets.foreign import has_x86_register

_ATTRIBUTES = {
    **dict.fromkeys([".globl", ".global"], ("global",)),
    **dict.fromkeys([".hidden", ".internal", ".protected", ".private_extern"], ("hidden",)),
    ".weak": ("global", "weak"),
    ".local": ("local",),
    ".comm": ("global", "common"),
    ".lcomm": ("local", "common"),
}
_ASSIGNMENTS = {".set", ".equ", ".equiv", ".eqv", ".weakref", ".thumb_set"}
_RESERVING = {".skip", ".space", ".zero", ".nops"}
_SPELT_OUT = (".asci", ".string", ".float", ".single", ".double", ".octa", ".uleb", ".sleb")
_NUMBERS = re.compile(r"(?:[\s,+*()<>|~-]|0[xX][0-9a-fA-F]++|\d++(?!\w))*+")
_HERE = re.compile(r"\s*\.\s*(\+\s*0\s*)?")  # gcc writes `. + 0` for its anchors
# After `.struct`, labels only number the fields.
_ABSOLUTE = "*ABS*"
_LOST_AFTER = 1_000  # lines
_PLAINLY_X86_AFTER = 10  # lines
_WITH_REQUESTS = ("arm", "aarch64")  # the grammars that have `.req`
_MAX_INSTRUCTION_LINES = 4  # of one that is written as bytes


class Recorder:
    def __init__(self, statement: Statement, target: Target, context: Context) -> None:
        self._before = context
        self.statement = statement
        self.target = target
        self._platform = PLATFORMS[target.object_format]
        self.conditionals = Conditionals()
        self.budget = Budget(len(statement.template.text))
        self.whole_file = statement.form is Form.FILE
        self.modes = context.modes
        self.sections = context.sections_for(statement)
        self.items: list[Item] = []
        self.variables = Variables(context.assignments, context.formulas, self.items, self.budget)
        self.attributes: dict[str, frozenset[str]] = {}
        self.defined = set(context.assignments)
        self.aliases = RegisterAliases()
        self._requested = RequestedAliases()
        self.changes = 0  # counts what a later `.if` could notice
        self.fillers: list[Filler] = []
        self.repeats: list[Repeat] = []
        self._literals = 0  # the most that wait for a pool
        self.unread = 0  # how many of them were not understood
        self.x86_lines = 0  # of those, how many are certainly assembled and are x86 code on another target
        self.refusals: list[Refusal] = []
        self.prefixes: tuple[str, ...] = ()  # those that wait for their instruction

    def listing(self, earlier_refusals: Iterable[Refusal]) -> Listing:
        if self.whole_file:
            self._name_aliases()
        refusals = (*earlier_refusals, *self.refusals)
        layout = tuple(self.fillers), tuple(self.repeats), frozenset(self.variables.changed)
        return Listing(tuple(self.items), self.variables.values, self.attributes, refusals, (), *layout)

    def context_after(self, macros: Mapping[str, AssemblerMacro]) -> Context:
        left = Context(self.modes, self.sections, macros, self.variables.values, self.variables.formulas)
        return self._before.after(self.statement, left)

    @property
    def is_lost(self) -> bool:
        """Whether the file is plainly for another machine. That is common, as each guess reads it."""
        return self.unread > _LOST_AFTER and self.whole_file and self.unread * 3 > len(self.items)

    @property
    def is_plainly_x86(self) -> bool:
        """Whether the rest of the file is not worth reading, for a target that is not x86."""
        return (
            self.x86_lines >= _PLAINLY_X86_AFTER and self.whole_file and self.x86_lines * 2 > len(self.items)
        )

    def _name_aliases(self) -> None:
        """Another name for a label is a symbol of its own, and binds by its own attributes."""
        places = {item.name: at for at, item in enumerate(self.items) if isinstance(item, Label)}
        aliases: list[tuple[int, str]] = []
        for name, value in list(self.variables.values.items()):
            is_fixed = name in self.attributes or name.partition(" ")[0] not in self.variables.changed
            if isinstance(value, Name) and value.text in places and is_fixed:
                places[name] = places[value.text]
                aliases.append((places[name], name))
                del self.variables.values[name]
        self._insert_twins(sorted(aliases))

    def _insert_twins(self, aliases: list[tuple[int, str]]) -> None:
        """Each name goes right after the label at its position."""

        def moved(position: int) -> int:
            return position + bisect_left(aliases, (position, ""))

        for position, name in reversed(aliases):
            label = self.items[position]
            self.items.insert(
                position + 1, Label(label.text, label.section, label.modes, label.conditional, name)
            )
        self.fillers = [each._replace(position=moved(each.position)) for each in self.fillers]
        self.repeats = [Repeat(range(moved(r.start), moved(r.stop)), more) for r, more in self.repeats]

    def _here(self, text: Traced) -> tuple[Traced, Section, frozenset[str], bool]:
        return text, self.sections.current, self.modes, self.conditionals.doubtful

    def opaque(self, text: Traced, reason: str | None) -> None:
        self.unread += reason is not None
        self.items.append(Opaque(*self._here(text), reason))

    def labels(self, line: Line) -> None:
        for label in line.labels:
            name = label.text.strip('"')
            self.changes += name not in self.defined
            self.defined.add(name)
            if self.sections.current.name == _ABSOLUTE:
                self.variables.assign(name, Number(0), is_sure=False)
            else:
                self.items.append(Label(*self._here(label), name))

    def _values(self, text: str) -> tuple[Expression, ...] | None:
        return parse_values(self.target.grammar(self.modes - {"intel"}), text)

    def _is_bare_register(self, word: str) -> bool:
        return "att-noprefix" in self.modes and self.target.is_bare_register(word)

    def value(self, text: str) -> int | None:
        values = self._values(text)
        return self.variables.number(values[0]) if values else None

    def assign(self, name: str, text: str, line: Line) -> None:
        name = name.strip('"')
        if name == ".":
            return
        self.changes += 1
        self.defined.add(name)
        self.aliases.assign(name, "" if self.conditionals.doubtful else text, self._is_bare_register)
        values = self._values(text)
        if _HERE.fullmatch(text):
            self.items.append(Label(*self._here(line.text), name))
            return
        is_alias = "intel" in self.modes and self._is_register(text)
        value = values[0] if values and not is_alias else Number(0)
        if line.word == ".eqv" or line.argument.text.startswith("=="):
            self.variables.formulas |= {name}
        is_sure = bool(values) and not self.conditionals.doubtful
        self.variables.assign(name, self._pinned(value, line), is_sure)

    def _is_register(self, text: str) -> bool:
        parsed = parse_instruction(self.target.grammar(self.modes), f"push {text}")
        return parsed is not None and any(isinstance(argument, Register) for argument in parsed.arguments)

    def _pinned(self, value: Expression, line: Line) -> Expression:
        """`.` means another place by the time that the value is used, so a label stands for it."""
        if "." not in names_in_value(value):
            return value
        here = f".L.{line.text.origin_at(0).span.start}.{len(self.items)}"
        self.items.append(Label(*self._here(line.text), here))
        return replace_names(value, {".": Name(here, 0, 0)})

    def directive(self, line: Line) -> None:
        word, argument = line.word, line.argument.text
        first, _, rest = (part.strip() for part in argument.partition(","))
        objection = self._platform.refused_directive(word, argument)
        if objection and not self.conditionals.doubtful:
            self.refusals.append(Refusal(line.text, objection.message, objection.help))
        self._note_filler(word, first, rest)
        if word in self.target.data_sizes:
            self._data(line)
        elif word in SECTION_DIRECTIVES:
            named = self._platform.section(argument) if word in (".section", ".pushsection") else None
            self.sections = self.sections.after(word, argument, named)
        elif word in self._platform.section_directives:
            self.sections = self.sections.after(word, argument, self._platform.section_directives[word])
        elif word in _ASSIGNMENTS and rest:
            self.assign(first, rest, line)
        elif word in _ATTRIBUTES:
            for name in [first] if word.endswith("comm") else argument.split(","):
                self.mark(name.strip(), _ATTRIBUTES[word])
        elif word == ".type" and "func" in rest.lower():
            is_indirect = "indirect" in rest.lower() or "ifunc" in rest.lower()
            self.mark(first, ("function", "indirect") if is_indirect else ("function",))
        elif word in (".struct", ".offset"):
            self.sections = self.sections.after(".section", _ABSOLUTE)
        else:
            self._other_directive(line)

    def _note_filler(self, word: str, first: str, rest: str) -> None:
        if word in _RESERVING:
            self._fill(self.value(first))
        elif word.startswith((".align", ".balign", ".p2align")):
            amount = self.value(first) if first else 2
            is_in_bytes = word.startswith(".b") or (word == ".align" and "x86" in self.target.words)
            size = amount if amount is None or is_in_bytes else 1 << amount % 64
            self._fill(size, alignment=size or 0)
        elif word in (".ltorg", ".pool"):
            self._fill(self._literals * 8 + 8, is_pool=True)
            self._literals = 0
        elif word.startswith(_SPELT_OUT):
            self._fill(len(first + rest) + 16 * (rest.count(",") + 2))
        elif word in (".incbin", ".org"):
            self._fill(None)
        elif word in (".comm", ".lcomm", ".largecomm"):
            self.fillers.append(Filler(len(self.items), ".bss", self.value(rest.partition(",")[0])))

    def repeat(self, first_item: int, first_filler: int, more: int) -> None:
        """What has been recorded since then comes so many more times."""
        self.fillers[first_filler:] = (
            each._replace(size=each.size and each.size * (more + 1)) for each in self.fillers[first_filler:]
        )
        self.repeats.append(Repeat(range(first_item, len(self.items)), more))

    def _fill(self, size: int | None, alignment: int = 0, is_pool: bool = False) -> None:
        self.fillers.append(Filler(len(self.items), self.sections.current.name, size, alignment, is_pool))

    def _other_directive(self, line: Line) -> None:
        word, argument = line.word, line.argument.text
        if word == ".reloc" and "NONE" not in argument:
            self.opaque(line.text, by_object("`.reloc` is not understood"))
        elif word.startswith((".insn", ".inst", ".fill")):
            self.opaque(line.text, None)
        elif word == ".unreq":
            self._requested.drop(argument.strip())
        elif self.statement.incomplete and not is_directive(word):
            self._unknown(line.text, word)
        else:
            self.modes = self.target.modes_after(word, argument, self.modes)

    def _unknown(self, text: Traced, word: str) -> None:
        self.opaque(text, unknown_word(text.text, word))

    def mark(self, name: str, attributes: Iterable[str]) -> None:
        name = name.strip('"')
        self.attributes[name] = self.attributes.get(name, frozenset()).union(attributes)

    def _data(self, line: Line) -> None:
        # Tables are long, and name nothing. A few bytes among the instructions may be one.
        if self.whole_file and _NUMBERS.fullmatch(line.text.text, line.rest) and not self._is_among_code():
            if not self.sections.current.name.startswith((".data", ".rodata", ".debug")):
                self._fill(self.target.data_sizes[line.word] * (line.text.text.count(",") + 1))
            return
        # Blanking the directive keeps the offsets of its values.
        values = self._values(" " * line.rest + line.argument.text)
        if values is None:
            self._unreadable(line.text)
        else:
            self.items.append(Data(*self._here(line.text), self.target.data_sizes[line.word], values))
            if self.target.encodings and self.statement.function and self.sections.current.name == ".text":
                self._decode()

    def _decode(self) -> None:
        """Puts an instruction in place of the data since the last other item, if that is all it spells."""
        recent = reversed(self.items[-_MAX_INSTRUCTION_LINES:])
        run = [
            item for item in takewhile(lambda item: isinstance(item, Data), recent) if isinstance(item, Data)
        ]
        numbers = [(evaluate(value, {}), item.size) for item in reversed(run) for value in item.values]
        if self.prefixes or any(item.conditional for item in run) or any(n is None for n, _ in numbers):
            return
        code = b"".join(((number or 0) % 256**size).to_bytes(size, "little") for number, size in numbers)
        if mnemonic := self.target.encodings.get(code):
            self.items[-len(run) :] = [Instruction(*self._here(run[-1].text), mnemonic, (), (), ())]

    def _is_among_code(self) -> bool:
        recent = self.items[-_MAX_INSTRUCTION_LINES:]
        return self.sections.current.name.startswith(".text") and not all(isinstance(i, Data) for i in recent)

    def instruction(self, text: Traced) -> None:
        grammar = self.target.grammar(self.modes)
        if grammar in _WITH_REQUESTS and self._requested.request(text.text, self._is_known_register):
            return
        text = self._without_aliases(text, grammar)
        parsed = parse_instruction(grammar, text.text)
        if parsed is None:
            if "x86" not in self.target.words and not self.conditionals.doubtful:
                self.x86_lines += has_x86_register(text.text)
            self._unreadable(text)
            return
        self.prefixes += parsed.prefixes
        if not parsed.mnemonic:  # `rep; movsb`
            return
        instruction = self._instruction(text, parsed, grammar)
        self.items.append(instruction)
        self._literals += "=" in text.text
        if self.whole_file and not self.target.knows(instruction):  # as a macro, it could name anything
            self._unknown(text, parsed.mnemonic)
        self.prefixes = ()

    def _instruction(self, text: Traced, parsed: ParsedInstruction, grammar: str) -> Instruction:
        ends = (*(offset - 1 for offset in parsed.separators[1:]), len(text.text))
        extents = tuple(zip(parsed.separators, ends, strict=False))
        order = -1 if grammar == "intel" else 1
        return Instruction(
            *self._here(text),
            parsed.mnemonic,
            self._arguments(parsed)[::order],
            extents[::order],
            self.prefixes,
        )

    def _is_known_register(self, word: str) -> bool:
        """As far as a `.req` goes, none is under an `.if` that could go either way."""
        return not self.conditionals.doubtful and self._is_register(word)

    def _without_aliases(self, text: Traced, grammar: str) -> Traced:
        if grammar == "att" and (self.aliases.registers or "att-noprefix" in self.modes):
            return self.aliases.spelt_out(text, self._is_bare_register)
        if not self._requested.registers:
            return text
        symbols = []
        if parsed := parse_instruction(grammar, text.text):
            item = self._instruction(text, parsed, grammar)
            fields = (each for each in self.target.fields(item, ()) if not each.may_be_register)
            values = (each.value for each in fields if self.target.knows(item))
            symbols = [range(leaf.start, leaf.end) for value in values for leaf in leaves(value)]
        return self._requested.spelt_out(text, symbols)

    def _arguments(self, parsed: ParsedInstruction) -> tuple[Argument, ...]:
        match parsed.arguments:
            case (Memory(value, None, None, None) | Immediate(value),) if value and not parsed.indirect:
                if self.target.is_branch(parsed.mnemonic):
                    return (Direct(value),)
        return parsed.arguments

    def _unreadable(self, text: Traced) -> None:
        refusal = basic_refusal(text) if self.statement.form is Form.BASIC else None
        if refusal is not None:
            self.refusals.append(refusal)
        reason = f"`{readable(text.text)[:60]}` could not be parsed"
        self.opaque(text, None if refusal else by_object(reason))
