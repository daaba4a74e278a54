"""The function around a statement, which decides whether a broken promise can do harm."""

import re
from collections.abc import Mapping
from functools import cached_property

from piclint.analysis.control_flow import Reach
from piclint.analysis.memory_use import COPIES, MemoryUse
from piclint.analysis.outline import Call
from piclint.analysis.registers.operands import Slot
from piclint.analysis.typedefs import spelt_out, typedefs_in

_NEVER_RETURNS = {"noreturn", "_Noreturn"}
_LAST_CALLS = {"__builtin_unreachable", "__builtin_trap", "__builtin_abort", "abort"}
_FLOATING = r"(float|double)(\d*_t)?|_Float\d+|__m(128|256|512)\w*|\w+\dx\d+_t|vector_size|v\d+[sdqh][fi]"
_FLOATING_WORDS = ("float", "double", "__m128", "__m128i", "__m128d", "__m256", "__m256i", "__m256d")
_INTEGER = re.compile(r"char|int|long|unsigned|size_t|u?int(ptr|\d+)_t|[Uu](int)?\d+")
_NO_CALL = re.compile(
    r"_\w+|(f|ll?)?abs[fl]?|sqrtf?|alloca|va_\w+|typeof|(un)?likely|assert|void|int|char|long"
)


class Surroundings(MemoryUse):
    # What follows the statement

    @property
    def never_returns(self) -> bool:
        outline, end = self._outline, self._statement.extent.stop
        if outline.word(end + 1) in _LAST_CALLS and outline.word(end + 3) == ")":
            return True
        if not (self._later.is_open or any(map(str.isidentifier, self._later_words - {"asm", "true"}))):
            return True  # an endless loop, with nothing of C's in it
        is_marked = not _NEVER_RETURNS.isdisjoint(self._function.attributes | self._function.heading)
        return is_marked and self.is_last

    @cached_property
    def _later(self) -> Reach:
        return self._outline.flow.after(self._statement.extent.stop - 1)

    @cached_property
    def _later_words(self) -> set[str]:
        return {_plain(self._outline.words[at]) for at in self._later.places}

    @property
    def _is_repeated(self) -> bool:
        return self._statement.extent.start in self._later.places or bool(self._statement.repeats)

    @property
    def is_last(self) -> bool:
        """Whether the function only returns after the statement."""
        return self._outline.flow.ends_after(self._statement.extent.stop - 1) and not self._statement.repeats

    @property
    def ends_alone(self) -> bool:
        """The same, and no caller can see into it."""
        return self.is_last and not self._is_seen_by_callers

    def may_use_again(self, slot: Slot) -> bool:
        """Whether the compiler may want an input's value afterwards, by that name or another."""
        if self._is_repeated or self.has_unseen_callers or self._is_inline:
            return True
        names = self._values(slot) | (slot.names if slot.operand.number is None else set())
        names |= set(self._with_sources(names & self._statement.variables.keys()))
        # Even where it does not inline the function, gcc knows which registers that leaves alone.
        if not names.isdisjoint(self._function.parameters) and self._calls_to_it:
            return True
        copies = (
            n for n in self.locals for _, value in self._outline.values_of(n) if value == [slot.operand.bare]
        )
        return any(map(self._is_live, names.union(copies)))

    def _is_live(self, word: str) -> bool:
        """Whether it comes up later, and not only once a local of that name has been given a new value."""
        outline = self._outline
        places = [at for at, _ in outline.values_of(word)] if word in self.locals else []
        if not places:
            return word in self._later_words
        later = outline.flow.after(self._statement.extent.stop - 1, places).places
        return not later.difference(places).isdisjoint(outline.mentions[word])

    def is_used_later(self, name: str) -> bool:
        return self._is_repeated or name in self._later_words

    def is_read_later(self, slot: Slot) -> bool:
        """An output that nothing reads is only there to give the template a register."""
        name, outline = slot.operand.bare, self._outline
        if name not in self._statement.variables or not self._function.name:
            return "{" not in name
        later = (at for at in outline.mentions.get(name, ()) if at >= self._statement.extent.stop)
        following = next(later, None)
        return following is not None and outline.word(following + 1) != "=" and not self._is_in_asm(following)

    def is_masked_later(self, slot: Slot) -> bool:
        """Whether each later use takes only some bits: `x & 0xff`, or `(char)x`."""
        outline = self._outline
        later = (
            at for at in outline.mentions.get(slot.operand.bare, ()) if at >= self._statement.extent.stop
        )
        return all(outline.word(at + 1) in ("&", "&=", ">>") or outline.word(at - 1) == ")" for at in later)

    def has_value(self, slot: Slot) -> bool:
        """Whether C gives an output's variable a value before the statement."""
        name = slot.operand.bare
        earlier = (at < self._statement.extent.start for at, _ in self._outline.values_of(name))
        return name in self._function.parameters or any(earlier)

    def always_has_value(self, slot: Slot) -> bool:
        """The same on every path."""
        name, outline, start = slot.operand.bare, self._outline, self._statement.extent.start
        places = (at for at, _ in outline.values_of(name))
        return name in self._function.parameters or not outline.flow.before(start, places).is_open

    def is_as_passed(self, name: str) -> bool:
        """Whether it is a parameter that nothing changes, and whose making the compiler cannot see."""
        places = self._outline.mentions.get(name, ())
        beside = {self._outline.word(at + step) for at in places for step in (-1, 1)}
        is_changed = self._outline.values_of(name) or not beside.isdisjoint(("+=", "-=", "++", "--"))
        return name in self._function.parameters and not (is_changed or self.may_be_inlined)

    def has_default(self, slot: Slot) -> bool:
        """Whether C last gave an output's variable a number. Zero may be mere habit."""
        values = self._outline.values_of(slot.operand.bare)
        earlier = [value for at, value in values if at < self._statement.extent.start]
        numbers = [_plain(word) for value in earlier[-1:] for word in value if word not in ("-", "~")]
        return len(numbers) == 1 and numbers[0].isdecimal() and earlier[-1] != ["0"]

    # Values

    def may_be_equal(self, one: Slot, other: Slot) -> bool:
        """Whether the compiler can see that two operands start with one value."""
        ones, others = self._values(one), self._values(other)
        if not ones.isdisjoint(others):
            return True
        parameters = self._function.parameters
        for arguments in self._calls_to_it if self.may_be_inlined else ():
            given = dict(zip(parameters, arguments, strict=False))
            if not {given.get(each, each) for each in ones}.isdisjoint(
                given.get(each, each) for each in others
            ):
                return True
        return False

    def number_in(self, slot: Slot) -> int | None:
        """The operand's value, if it is a number or a variable that was only ever given one."""
        is_settled = len(self._outline.values_of(slot.operand.bare)) < 2 and not self._is_repeated
        numbers = (int(each) for each in self._values(slot) if each.isdecimal())
        return next(numbers, None) if is_settled else slot.operand.number

    def is_cut_down(self, slot: Slot) -> bool:
        """Whether the operand is the result of `&` or `%`, there or in an assignment."""
        outline, name = self._outline, slot.operand.bare
        words = {word for _, value in outline.values_of(name) for word in value}
        words.update(outline.word(at + 1) for at in outline.mentions.get(name, ()))
        return "&" in name or "%" in name or not words.isdisjoint(("&", "%", "&=", "%="))

    def _values(self, slot: Slot) -> set[str]:
        """Its own spelling, and that of the variable or number last assigned to it."""
        name, number = slot.operand.bare, slot.operand.number
        earlier = [value for at, value in self._outline.values_of(name) if at < self._statement.extent.start]
        copied = {_plain(value[0]) for value in earlier[-1:] if len(value) == 1}
        return {name if number is None else str(number), *copied}

    def is_plain_address(self, name: str) -> bool:
        """Whether it is an integer, or an array of them, and no function or pointer."""
        variable = self._statement.variables.get(name)
        if variable is not None:
            return bool(variable.type and _INTEGER.fullmatch(variable.type[-1]))
        symbol = self._symbols.by_source_name(name)
        if symbol is None or symbol.function:
            return False
        types = (each.before.split()[-1:] for each in self._text.live_passages(name))
        return any(_INTEGER.fullmatch(word) for words in types for word in words)

    def holds(self, types: str) -> bool:
        """Whether the function names a type that matches, or a typedef of one."""
        return any(map(re.compile(types).fullmatch, self._type_words))

    @cached_property
    def _typedefs(self) -> Mapping[str, frozenset[str]]:
        return typedefs_in(self._text)

    @cached_property
    def _type_words(self) -> set[str]:
        mentions = self._outline.mentions.items()
        words = (word for word, places in mentions if not all(map(self._declares_for_asm, places)))
        return spelt_out((*self._function.heading, *words), self._typedefs)

    def _declares_for_asm(self, at: int) -> bool:
        """Whether a type is that of an array which C never uses."""
        outline = self._outline
        places = outline.mentions.get(outline.word(at + 1), ()) if outline.word(at + 2) == "[" else ()
        return bool(places) and outline.operator_on(at + 1) != "," and all(map(self._is_in_asm, places[1:]))

    @cached_property
    def is_between_calls(self) -> bool:
        """With nothing floating between them and the statement. Such values are then on the stack."""
        before, after = self._sides
        if before.is_open or after.is_open or self._statement.repeats:
            return False
        words = {self._outline.words[at] for at in before.places | after.places if not self._is_in_asm(at)}
        variables = (self._statement.variables[word] for word in words & self._statement.variables.keys())
        types = spelt_out(words.union(*(each.type for each in variables)), self._typedefs)
        has_others = any(call.name in words and call not in self._barriers for call in self._outline.calls)
        return not (has_others or any(re.fullmatch(rf"{_FLOATING}|\d*\.\w*|->", each) for each in types))

    @cached_property
    def holds_floats(self) -> bool:
        """Or vectors, across the statement. So C has a use for one afterwards."""
        later = range(len(self._outline.words)) if self._statement.repeats else self._later.places
        if not self.holds(_FLOATING):
            return False
        names = self.locals.intersection(self._outline.words[at] for at in later)
        return any(map(self._may_be_float, later)) or any(map(self._is_made_from_float, sorted(names)))

    def _is_made_from_float(self, name: str) -> bool:
        """The compiler may put off working out an integer."""
        outline = self._outline
        places = (
            at for start, value in outline.values_of(name) for at in range(start + 2, start + 2 + len(value))
        )
        return any(outline.word(at) != "->" and self._may_be_float(at) for at in places)

    def _may_be_float(self, at: int) -> bool:
        """One behind a pointer stays in memory, if C leaves it to the asm."""
        outline, variables, typedefs = self._outline, self._statement.variables, self._typedefs
        word, following = outline.word(at), outline.word(at + 1)
        types = spelt_out(variables[word].type if word in variables else [word], typedefs)
        is_floating = any(re.fullmatch(_FLOATING, each) for each in types)
        if word in variables and "*" in variables[word].type:
            return is_floating and outline.is_followed(at)
        if word in variables:
            return is_floating or not any(map(_INTEGER.fullmatch, types))
        if is_floating:
            is_pointer = following == "*" and (
                outline.word(at + 2) == ")" or outline.word(at + 2) in variables
            )
            return not is_pointer and outline.word(at - 2) != "sizeof"
        if at in outline.callees:
            return word not in typedefs and not self._is_foreign(outline.callees[at])
        if word.isidentifier():
            return following != ";" if word == "return" else self._symbols.by_source_name(word) is not None
        return word == "->" or "." in word

    @cached_property
    def may_join_floats(self) -> bool:
        """Whether it may be inlined into code that holds some."""
        if not self.may_be_inlined:
            return False
        if self.has_unseen_callers or any(map(self._text.own_passages, _FLOATING_WORDS)):
            return True
        typedefs = self._typedefs
        floating = (name for name in typedefs if not spelt_out([name], typedefs).isdisjoint(_FLOATING_WORDS))
        return any(map(self._text.own_passages, floating))

    # The stack

    @cached_property
    def locals(self) -> set[str]:
        return {
            name for name, each in self._statement.variables.items() if each.storage in (None, "register")
        }

    @property
    def calls_alloca(self) -> bool:
        """Its locals are then found from a frame pointer."""
        return any(call.name in ("alloca", "__builtin_alloca") for call in self._outline.calls)

    @property
    def makes_call(self) -> bool:
        """A real one: it is not inlined, and the function goes on after it."""
        return any(self._is_foreign(call) and not self._outline.is_last(call) for call in self._outline.calls)

    @property
    def precedes_call(self) -> bool:
        """Of a function, or through a pointer as in `(*p)()`."""
        outline, end = self._outline, self._statement.extent.stop
        later = outline.words[end:]
        is_indirect = any(later[at : at + 2] == [")", "("] for at in range(len(later)))
        return is_indirect or any(
            call.arguments.start > end and self._is_foreign(call) for call in outline.calls
        )

    def _is_foreign(self, call: Call) -> bool:
        if _NO_CALL.fullmatch(call.name) or COPIES.fullmatch(call.name):
            return False
        symbol = None if call.name in self._statement.variables else self._symbols.by_source_name(call.name)
        return symbol is None or not symbol.defined

    @property
    def may_keep_locals(self) -> bool:
        """On the stack. Without optimisation any variable is there, but then every call is a real one."""
        variables = self._statement.variables.values()
        in_memory = any(each.array or "volatile" in each.type for each in variables)
        has_calls = any(not _NO_CALL.fullmatch(call.name) for call in self._outline.calls)
        return (
            in_memory
            or self.has_unseen_callers
            or self._is_inline
            or (self._is_live_across and not has_calls)
        )

    @property
    def _is_live_across(self) -> bool:
        """Whether some variable carries a value past the statement."""
        statement = self._statement
        results = {each.bare for each in statement.outputs if "+" not in each.constraint.text}
        bound = {name for name, each in statement.variables.items() if each.register}
        return any(map(self._is_kept, self.locals - results - bound))

    def _is_kept(self, name: str) -> bool:
        """It is used later, and may have a value by now."""
        outline, extent = self._outline, self._statement.extent
        places = outline.mentions.get(name, ())
        if self._is_repeated or not places or places[-1] < extent.stop:
            return bool(places) and self._is_repeated
        earlier = [at for at in places if at < extent.stop]
        is_only_declared = len(earlier) == 1 and outline.word(earlier[0] + 1) in (";", ",")
        return name in self._function.parameters or not is_only_declared


def _plain(word: str) -> str:
    """A number in decimal."""
    number = re.fullmatch(r"(0[xX][\da-fA-F]{1,16}|[1-9]\d{0,19}|0)[uUlL]*", word)
    return str(int(number[1], 0)) if number else word
