"""Whether C uses the memory that a statement does, where the compiler can see both."""

import re
from collections.abc import Container, Iterable, Iterator
from functools import cached_property
from itertools import product
from typing import NamedTuple

from piclint.analysis.barriers import barriers_in, between, is_handed_on
from piclint.analysis.control_flow import Reach
from piclint.analysis.inlining import Inlining
from piclint.analysis.outline import ASSIGNMENTS, Call, Outline
from piclint.analysis.registers.operands import Slot
from piclint.analysis.typedefs import spelt_out, typedefs_in
from piclint.analysis.unit_text import REACH
from piclint.model.statement import Body

COPIES = re.compile(r"(__builtin_)?(mem(cpy|set|move|cmp)|str(n?cpy|len|n?cmp)|bzero)")
# A name that is not followed to what it points at, with any `&` in front.
_POINTER_USE = re.compile(r"(?:^|[(),+=])\s*(&?)\s*([A-Za-z_]\w*)\b(?!\s*(?:->|\[|\.))")
_LEADING_NAME = re.compile(r"(?:\([\w*]+\))*\(*(&?)\(*(?:\w+(?:->|\.))*([A-Za-z_]\w*)")
_MEMBER = re.compile(r"(&?)[\s(]*((?:\w+[\s)]*(?:->|\.)\s*)*)(\w+)\s*")
_MEMBER_TYPE = re.compile(r"\s*(?!return\b)\w[\w\s*]*")
_TOKEN = re.compile(r"\w+|->|\+\+|--|(?:<<|>>|[-+*/%|&^=!<>])=|\S")
_VOLATILE = re.compile(r"\bvolatile\b[\w\s,]*(\*\s*)?$")


class Caller(NamedTuple):
    outline: Outline
    barriers: list[Call]
    nearby: set[int]  # once the function is inlined


class MemoryUse(Inlining):
    def may_have_alias(self, slot: Slot) -> bool:
        """Whether a local's address is taken, or it is a second memory operand."""
        name, outline = slot.operand.bare, self._outline
        others = (each for each in self._statement.operands if each is not slot.operand)
        if any(re.search(rf"\b{re.escape(name)}\b", each.expression.text) for each in others):
            return True
        places = outline.mentions.get(name, ())
        is_elsewhere = (self._is_in_asm(at) and at not in self._statement.extent for at in places)
        return any(is_elsewhere) or any("&" in outline.words[max(at - 2, 0) : at] for at in places)

    def pointers_behind(self, slot: Slot) -> set[str]:
        """The pointers that an operand's value is made from, also by way of a register variable."""
        variables = self._statement.variables
        values = (value for name in slot.names for _, value in self._outline.values_of(name))
        texts = [slot.operand.expression.text, *map(" ".join, values)]
        words = (word for text in texts for word in _POINTER_USE.findall(text))
        return {name for mark, name in words if name in variables and (mark or variables[name].is_pointer)}

    @cached_property
    def _barriers(self) -> list[Call]:
        return barriers_in(self._outline, self._text) if self._heeds_barriers else []

    @cached_property
    def _heeds_barriers(self) -> bool:
        """A statement that only computes may be moved past a call."""
        stores = any(each.constraint.text.strip("=+&") == "m" for each in self._statement.outputs)
        return (self._statement.is_volatile or stores) and not self._names_static

    @property
    def _names_static(self) -> bool:
        """In its template. To the compiler, such a variable's address never reaches another unit."""
        words = set(re.findall(r"(?<![%\[\w])[A-Za-z_]\w*", self._statement.template.text))
        return any(each and each.static for each in map(self._symbols.symbol, sorted(words)))

    @cached_property
    def _sides(self) -> tuple[Reach, Reach]:
        return between(self._outline, self._statement.extent, self._barriers)

    @cached_property
    def _nearby(self) -> Container[int]:
        """The places whose loads and stores the compiler may move past the statement, or merge across it."""
        before, after = self._sides
        may_come_round = before.is_open and after.is_open and self.may_be_inlined  # in a caller's loop
        is_anywhere = may_come_round or bool(self._statement.repeats)
        return range(len(self._outline.words)) if is_anywhere else before.places | after.places

    def touches(self, names: Iterable[str], to_store: bool) -> bool:
        """Whether C, in this function, uses the memory that these variables are or point at."""
        outline, variables, own = self._outline, self._statement.variables, set(names)
        is_streamed = not own.isdisjoint(self._streams)
        for name in self._with_sources(own):
            variable = variables.get(name)
            if variable is None:
                if self._names_global(outline, self._barriers, name, self._mentions(name), to_store):
                    return True
            elif variable.array and variable.storage is None and not is_streamed and self.uses_local(name):
                return True
            uses = (at for at in self._uses(name, to_store) if at in self._nearby)
            if any(not is_streamed or self._may_cross(at, name in self._streams) for at in uses):
                return True
        return False

    def _mentions(self, name: str) -> Iterator[int]:
        """By C, nearby."""
        places = self._outline.mentions.get(name, ())
        return (at for at in places if at in self._nearby and not self._is_in_asm(at))

    def _names_global(
        self, outline: Outline, barriers: list[Call], name: str, places: Iterable[int], to_store: bool
    ) -> bool:
        """Whether one of these mentions may be an access, or with `to_store` a store."""
        wanted = [at for at in places if not to_store or outline.operator_on(at) in ASSIGNMENTS]
        symbol = self._symbols.by_source_name(name) if wanted else None
        if symbol is None or symbol.function or symbol.const:
            return False
        return not all(is_handed_on(outline, barriers, at, symbol.array) for at in wanted)

    def uses_local(self, name: str) -> bool:
        """Whether C does more with it nearby than declare it, or hand its address to a barrier."""
        is_array = self._statement.variables[name].array
        uses = (at for at in self._mentions(name) if not self._is_declaration(at))
        is_idle = all(is_handed_on(self._outline, self._barriers, at, is_array) for at in uses)
        return name in self._function.parameters or not is_idle

    def _is_declaration(self, at: int) -> bool:
        """Of a local, with no initialiser."""
        outline, name = self._outline, self._outline.word(at)
        is_local = name in self._statement.variables and name not in self._function.parameters
        return is_local and at == outline.mentions[name][0] and outline.operator_on(at) in (",", ";")

    def _uses(self, name: str, to_store: bool) -> Iterator[int]:
        """Where C goes through a pointer. Two stores change places only within one loop."""
        outline, start = self._outline, self._statement.extent.start
        for at in outline.following(name, to_store):
            if self._is_declaration(at):
                continue
            is_apart = any((at in loop) != (start in loop) for loop in outline.flow.loops)
            if to_store or not (is_apart and outline.operator_on(at) == "="):
                yield at
        yield from _copying(outline, name)

    @cached_property
    def _streams(self) -> set[str]:
        """The pointers that the statement advances, and through which C then finishes the job."""
        uses = {each.bare: self._outline.following(each.bare, False) for each in self._statement.outputs}
        return {name for name, places in uses.items() if places and places[-1] >= self._statement.extent.stop}

    def _may_cross(self, at: int, is_stream: bool) -> bool:
        """A later use through a stream waits for the statement, and no earlier one sinks past a loop."""
        start = self._statement.extent.start
        if at > start:
            return not is_stream
        return all(at in loop for loop in self._outline.flow.loops if start in loop)

    def is_touched_by_callers(self, names: set[str], to_store: bool) -> bool:
        """Whether the compiler may see a caller use the memory behind these variables."""
        if not (names and self._is_seen_by_callers and any(side.is_open for side in self._sides)):
            return False
        if self.has_unseen_callers:
            return True
        if not self._calls_to_it:
            return self.may_hide_calls
        names = set(self._with_sources(names))
        for name, caller in product(sorted(names - self._statement.variables.keys()), self._callers):
            places = caller.nearby.intersection(caller.outline.mentions.get(name, ()))
            if self._names_global(caller.outline, caller.barriers, name, places, to_store):
                return True
        given = (
            each for call in self._calls_to_it for each in zip(self._function.parameters, call, strict=False)
        )
        return any(self._shows_memory(value, to_store) for name, value in given if name in names)

    def _shows_memory(self, argument: str, to_store: bool) -> bool:
        """Whether a pointer is made from an object, or a caller goes through one of that name."""
        name = _LEADING_NAME.match(argument)
        if name is None or (name[1] and not argument.startswith("[", name.end())):
            return name is not None
        return any(
            each.nearby.intersection(_uses_in(each.outline, name[2], to_store)) for each in self._callers
        )

    @cached_property
    def _callers(self) -> list[Caller]:
        return [self._caller(code) for code in self._text.callers(self._function.name)]

    def _caller(self, code: str) -> Caller:
        outline = Outline(Body(_TOKEN.findall(code)))
        barriers = barriers_in(outline, self._text) if self._heeds_barriers else []
        nearby: set[int] = set()
        for call in (each for each in outline.calls if each.name == self._function.name):
            for own, side in zip(self._sides, between(outline, call.arguments, barriers), strict=True):
                nearby.update(side.places if own.is_open else ())
        return Caller(outline, barriers, nearby)

    def is_volatile_member(self, slot: Slot) -> bool:
        """Whether an operand leads to a member, and every declaration of such a name is volatile."""
        member = _MEMBER.fullmatch(slot.operand.bare)
        if not member or bool(member[1]) == slot.in_memory:
            return False
        is_local = not member[2] and member[3] in self._statement.variables  # else it may be one of `this`
        passages = () if is_local else self._text.live_passages(member[3])
        heads = (
            re.split(r"[{}(,]|(?<!:):(?!:)", each.before)[-1] for each in passages if not each.after.strip()
        )
        types = [head for head in heads if _MEMBER_TYPE.fullmatch(head)]
        return bool(types) and all("volatile" in each.rpartition("*")[2].split() for each in types)

    def is_volatile(self, name: str) -> bool:
        """A variable, or what it points at."""
        if variable := self._statement.variables.get(name):
            return "volatile" in spelt_out(variable.type, typedefs_in(self._text))
        symbol = self._symbols.by_source_name(name)
        if symbol is None or symbol.declaration is None:
            return False
        file, start, _ = symbol.declaration
        return _VOLATILE.search(file.text, max(start - REACH, 0), start) is not None

    def _with_sources(self, names: set[str]) -> Iterator[str]:
        """A pointer may have been copied from another, or from an array."""
        yield from names
        variables = self._statement.variables
        for name in names:
            for _, value in self._outline.values_of(name):
                is_loaded = "->" in value or value[:1] == ["*"] or ("[" in value and "&" not in value)
                if not is_loaded:
                    yield from (word for word in value if word in variables and variables[word].is_pointer)

    def _is_in_asm(self, at: int) -> bool:
        while self._outline.word(at).isidentifier() and self._outline.word(at) != "asm":
            at -= 1
        return self._outline.word(at) == "asm"


def _uses_in(caller: Outline, name: str, to_store: bool) -> list[int]:
    """Against a load its stores count, and against a store its loads."""
    places = (at for at in caller.following(name, to_store) if to_store or caller.operator_on(at) != "=")
    return [*places, *_copying(caller, name)]


def _copying(outline: Outline, name: str) -> list[int]:
    """Where `memcpy` or its like is given the pointer."""
    copies = [call.arguments for call in outline.calls if COPIES.fullmatch(call.name)]
    return [at for at in outline.mentions.get(name, ()) if any(at in each for each in copies)]
