"""Whether C uses the memory that a statement does, where the compiler can see both."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from piclint.analysis.inlining import Inlining
from piclint.analysis.outline import Outline
from piclint.analysis.registers.operands import Slot
from piclint.analysis.typedefs import spelt_out, typedefs_in
from piclint.analysis.unit_text import REACH
from piclint.model.statement import Body

COPIES = re.compile(r"(__builtin_)?(mem(cpy|set|move|cmp)|str(n?cpy|len|n?cmp)|bzero)")
# A name that is not followed to what it points at, with any `&` in front.
_POINTER_USE = re.compile(r"(?:^|[(),+=])\s*(&?)\s*([A-Za-z_]\w*)\b(?!\s*(?:->|\[|\.))")
_LEADING_NAME = re.compile(r"(?:\([\w*]+\))*\(*(&?)\(*(?:\w+(?:->|\.))*([A-Za-z_]\w*)")
_MEMBER_ADDRESS = re.compile(r"&[\s(]*\w+[\s)]*(?:(?:->|\.)\s*(\w+)\s*)+")
_MEMBER_TYPE = re.compile(r"\s*(?!return\b)\w[\w\s*]*")
_TOKEN = re.compile(r"\w+|->|\+\+|--|(?:<<|>>|[-+*/%|&^=!<>])=|\S")
_VOLATILE = re.compile(r"\bvolatile\b[\w\s,]*(\*\s*)?$")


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

    def touches(self, names: Iterable[str], to_store: bool) -> bool:
        """Whether C, in this function, uses the memory that these variables are or point at."""
        outline, variables, own = self._outline, self._statement.variables, set(names)
        is_streamed = not own.isdisjoint(self._streams)
        for name in self._with_sources(own):
            variable, places = variables.get(name), outline.mentions.get(name, ())
            if variable is None:
                is_plain = (at for at in places if not self._is_in_asm(at))
                is_used = any(not to_store or outline.word(at + 1) == "=" for at in is_plain)
                if is_used and self._is_data(name):
                    return True
            elif variable.array and variable.storage is None and not is_streamed:
                return True
            uses = (at for at in self._uses(name, to_store) if not self._is_on_other_path(at))
            if any(not is_streamed or self._may_cross(at, name in self._streams) for at in uses):
                return True
        return False

    def _is_on_other_path(self, at: int) -> bool:
        """A caller's loop, or a `goto`, could take one arm after the other."""
        is_once = not self.may_be_inlined and "goto" not in self._outline.mentions
        return is_once and self._outline.are_apart(at, self._statement.extent.start)

    def _uses(self, name: str, to_store: bool) -> Iterator[int]:
        """Where C goes through a pointer. Two stores change places only within one loop."""
        outline, start = self._outline, self._statement.extent.start
        for at in outline.following(name, to_store):
            is_apart = any((at in loop) != (start in loop) for loop in outline.loops)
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
        return all(at in loop for loop in self._outline.loops if start in loop)

    def is_touched_by_callers(self, names: set[str], to_store: bool) -> bool:
        """Whether the compiler may see a caller use the memory behind these variables."""
        if not names or not self._is_seen_by_callers:
            return False
        if self.has_unseen_callers or not self._calls_to_it:
            return True
        names = set(self._with_sources(names))
        if any(name not in self._statement.variables and self._is_data(name) for name in sorted(names)):
            return True
        given = (
            each for call in self._calls_to_it for each in zip(self._function.parameters, call, strict=False)
        )
        return any(self._shows_memory(value, to_store) for name, value in given if name in names)

    def _shows_memory(self, argument: str, to_store: bool) -> bool:
        """Whether a pointer is made from an object, or a caller goes through one of that name."""
        name = _LEADING_NAME.match(argument)
        if name is None or name[1]:
            return name is not None
        return any(_is_used_in(caller, name[2], to_store) for caller in self._callers)

    @cached_property
    def _callers(self) -> list[Outline]:
        return [Outline(Body(_TOKEN.findall(code))) for code in self._text.callers(self._function.name)]

    def is_volatile_member(self, slot: Slot) -> bool:
        """Whether an operand is `&p->name`, and every declaration of such a name is volatile."""
        member = _MEMBER_ADDRESS.fullmatch(slot.operand.bare)
        passages = self._text.live_passages(member[1]) if member else ()
        heads = (re.split(r"[{}(,]", each.before)[-1] for each in passages if not each.after.strip())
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

    def _is_data(self, name: str) -> bool:
        symbol = self._symbols.by_source_name(name)
        return symbol is not None and not symbol.function and not symbol.const

    def _with_sources(self, names: set[str]) -> Iterator[str]:
        """A pointer may have been copied from another, or from an array."""
        yield from names
        variables = self._statement.variables
        for name in names:
            for _, value in self._outline.values_of(name):
                if "->" not in value and ("[" not in value or "&" in value):
                    yield from (word for word in value if word in variables and variables[word].is_pointer)

    def _is_in_asm(self, at: int) -> bool:
        while self._outline.word(at).isidentifier() and self._outline.word(at) != "asm":
            at -= 1
        return self._outline.word(at) == "asm"


def _is_used_in(caller: Outline, name: str, to_store: bool) -> bool:
    """Against a load its stores count, and against a store its loads."""
    operators = (caller.operator_on(at) for at in caller.following(name, to_store))
    return any(to_store or each != "=" for each in operators) or bool(_copying(caller, name))


def _copying(outline: Outline, name: str) -> list[int]:
    """Where `memcpy` or its like is given the pointer."""
    copies = [call.arguments for call in outline.calls if COPIES.fullmatch(call.name)]
    return [at for at in outline.mentions.get(name, ()) if any(at in each for each in copies)]
