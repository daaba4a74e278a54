"""Pass the symbol as an operand. The compiler then picks what suits the build, in any object format."""

import re
from collections import defaultdict

from piclint.analysis.registers.demand import WITH_FRAME_POINTER, reached_from_got_base
from piclint.analysis.site import Fault
from piclint.fixes.editing.draft import Draft
from piclint.fixes.editing.entering import check_reached
from piclint.fixes.editing.lists import INPUTS, OUTPUTS
from piclint.fixes.editing.meaning import has_plain_offset, is_address
from piclint.fixes.editing.source import CannotEdit
from piclint.fixes.editing.strategy import names_of, rewrite, rewrite_of_references
from piclint.fixes.editing.types import (
    SCALARS,
    Type,
    has_open_size,
    may_be_qualified,
    stays_within,
    type_of_symbol,
)
from piclint.fixes.editing.variables import Named, address_of, cast, name_for, other_parameters
from piclint.fixes.x86 import addressing, rebasing, shapes
from piclint.fixes.x86.room import check_inputs_kept, check_room, protect
from piclint.model.assembly import Data, Instruction, Memory, Placeholder, expression_of, leaves
from piclint.model.findings import Fact, Switch
from piclint.model.references import Reference
from piclint.model.symbols import Kind, Symbol, Use
from piclint.targets.x86 import X86
from piclint.targets.x86.mnemonics import stem_of

_SETS_THREAD = re.compile(r"(?i)wr[fg]sbase|swapgs|wrmsr|%[fg]s\s*$")


@rewrite_of_references
def as_operands(draft: Draft, references: list[Reference]) -> str | None:
    site = draft.site
    if not isinstance(site.target, X86) or not site.takes_operands:
        return None
    passing = _Passing(draft, [r for r in references if r.operand is None and r.field.use is not Use.DATA])
    draft.try_each(passing.references, passing.repair)
    if not draft.repaired:
        return None
    passing.finish()
    several = len({reference.symbol for reference in draft.repaired}) > 1
    return f"Pass {names_of(draft.repaired)} as {'operands' if several else 'an operand'}"


def check_passable(draft: Draft, reference: Reference) -> None:
    """Raises `CannotEdit` for a reference that no operand can stand for."""
    kind = reference.kind
    if not shapes.takes_att_operands(draft, reference):
        raise CannotEdit("compilers print operands in the syntax that -masm gives the whole unit")
    if kind.is_tls and not (kind is Kind.TLS_LOCAL_EXEC and reference.field.use is Use.ACCESS):
        raise CannotEdit("the template computes the thread-local's address by itself")
    if shapes.has_segment_in_front(reference):
        raise CannotEdit("its segment would be added to the operand's whole address")
    if _may_be_another_threads(reference):
        raise CannotEdit("the template picks the thread pointer itself, and an operand is this thread's")
    if reference.symbol.thread_local and any(
        each.register for each in draft.site.statement.variables.values()
    ):
        draft.doubt(
            "finding a thread-local's address may take a call, which would destroy a register variable"
        )
    if reference.symbol.thread_local and _may_switch_threads(draft):
        draft.doubt("the template may switch to another thread's variables, after the operand is found")
    shapes.check_plain(draft, reference)
    shapes.check_high_byte(draft, reference)
    check_reached(draft, reference.item)


def _may_be_another_threads(reference: Reference) -> bool:
    """A register may hold any thread's pointer, with anything added, and so may the other segment."""
    memory = reference.field.argument
    if not (isinstance(memory, Memory) and reference.kind.is_tls):
        return False
    if memory.segment is None:
        return memory.has_register
    return memory.segment != ("gs" if reference.modifier == "ntpoff" else "fs")


def _may_switch_threads(draft: Draft) -> bool:
    instructions = draft.site.listing.instructions
    sets_base = any(_SETS_THREAD.search(each.text.text) for each in instructions)
    return sets_base or any(step.enters_kernel for step in draft.registers.flow.steps)


class _Passing:
    def __init__(self, draft: Draft, references: list[Reference]) -> None:
        self.references = references
        self._draft = draft
        self._by_symbol: dict[Symbol, list[Reference]] = defaultdict(list)
        for reference in references:
            self._by_symbol[reference.symbol].append(reference)
        self._in_memory: dict[Symbol, bool] = {}
        self._symbols: dict[str, Symbol] = {}  # by the name of the operand
        self._has_parameters = False
        # At -O0 gcc loads the address of a "+m" twice. An input and a "memory" clobber take half as much.
        registers = draft.registers
        far = sum(not reached_from_got_base(symbol, draft.site.build) for symbol in self._by_symbol)
        extra = 2 * far + (far < len(self._by_symbol))
        is_short = registers.word == 4 and far and registers.demand.most + extra > WITH_FRAME_POINTER
        self._has_room_for_outputs = not is_short

    def repair(self, reference: Reference) -> None:
        check_passable(self._draft, reference)
        named = name_for(self._draft, reference)
        if shapes.is_immediate(reference):
            name = self._address(reference, named)
        elif self._is_in_memory(reference.symbol):
            name = self._memory(reference, named)
        else:
            name = self._draft.add_input(
                named.operand, "r", address_of(self._draft.site, reference.symbol, named.variable)
            )
            rebasing.rebase(self._draft, reference, rebasing.Base(f"%[{name}]", named.spelt))
            if reference.field.use is Use.ACCESS and not reference.symbol.const:
                self._draft.add_clobber("memory")
        self._symbols[name] = reference.symbol

    def _is_in_memory(self, symbol: Symbol) -> bool:
        """Whether one "m" operand serves all its uses. Otherwise its address goes in a register."""
        if symbol not in self._in_memory:
            uses = self._by_symbol[symbol]
            direct = not symbol.function and not any(map(shapes.is_immediate, uses))
            direct = direct and not any(shapes.indexes_of(r) or not has_plain_offset(r) for r in uses)
            # A bit's number may lead past the word that is named.
            direct = direct and not any(shapes.instruction_of(r).mnemonic.startswith("bt") for r in uses)
            whole = not self._needs_cast(symbol) and not any(r.addend for r in uses)
            one_part = len({r.addend for r in uses}) == 1 and None not in map(self._size, uses)
            # gcc takes a cast to a pointer to an array to drop `const` or `volatile`.
            site = self._draft.site
            one_part &= "-Wcast-qual" not in site.build.compiler.flags
            one_part &= not may_be_qualified(site, symbol.declaration, "volatile")
            one_part &= all(stays_within(site, symbol, r.addend or 0, self._size(r) or 0) for r in uses)
            self._in_memory[symbol] = direct and (whole or one_part)
        return self._in_memory[symbol]

    def _needs_cast(self, symbol: Symbol) -> bool:
        """An operand's type must be complete, and an output may have no `const` member."""
        kind = type_of_symbol(self._draft.site, symbol)
        is_written = any(shapes.is_written(self._draft, use) for use in self._by_symbol.get(symbol, ()))
        return kind not in SCALARS and (kind is not Type.RECORD or is_written)

    def _size(self, reference: Reference) -> int | None:
        instruction = shapes.instruction_of(reference)
        return self._draft.registers.access_size(instruction, reference.field.position)

    def _address(self, reference: Reference, named: Named) -> str:
        is_plain = has_plain_offset(reference)
        expression = address_of(
            self._draft.site, reference.symbol, named.variable, reference.addend if is_plain else 0
        )
        name = self._draft.add_input(named.operand, "r", expression)
        if is_plain:
            addressing.use_address(self._draft, reference, f"%[{name}]", named.spelt)
        else:
            rebasing.add_offset(self._draft, reference, rebasing.Base(f"%[{name}]", named.spelt))
        return name

    def _memory(self, reference: Reference, named: Named) -> str:
        draft, symbol = self._draft, reference.symbol
        uses = self._by_symbol[symbol]
        written = any(shapes.is_written(draft, use) for use in uses)
        is_writable = written and not (
            symbol.const or may_be_qualified(draft.site, symbol.declaration, "const")
        )
        is_output = is_writable and self._has_room_for_outputs and draft.can_add_output
        expression = named.variable
        if self._needs_cast(symbol) or reference.addend:
            start = address_of(draft.site, symbol, expression, reference.addend, const=not is_output)
            array = f"char (*)[{max(self._size(use) or 0 for use in uses)}]"
            expression = "*" + cast(draft.site, symbol, array, start, const=not is_output)
            draft.count_on(Fact.BUILT_WITHOUT, Switch.STRICT_CASTS)
        elif named.is_parameter and not written and not self._has_parameters:
            self._has_parameters = True
            for other, its_symbol in other_parameters(draft.site):
                if not self._needs_cast(its_symbol):
                    self._symbols[draft.add_input(other.operand, "m", other.variable)] = its_symbol
        if is_output:
            name = draft.add_output(named.operand, "=m" if self._is_overwritten(symbol) else "+m", expression)
        else:
            name = draft.add_input(named.operand, "m", expression)
        if written and not is_output:
            draft.add_clobber("memory")
        addressing.suit_any_address(draft, reference)
        draft.replace(reference.item, shapes.argument_of(reference), f"%[{name}]", named.spelt)
        return name

    def _is_overwritten(self, symbol: Symbol) -> bool:
        """Whether all of the operand is stored to, on every path, and nothing could read it by a pointer."""
        registers, uses = self._draft.registers, self._by_symbol[symbol]
        if any(step.branch or step.opaque or step.enters_kernel for step in registers.flow.steps):
            return False
        if not all(touch.stores for touch in registers.touches()) or has_open_size(self._draft.site, symbol):
            return False
        size = self._size(uses[0]) if self._needs_cast(symbol) or uses[0].addend else symbol.size
        stores = (
            shapes.instruction_of(use) for use in uses if use.field.position == 1 and self._size(use) == size
        )
        return size is not None and sum(stem_of(store.mnemonic) == "mov" for store in stores) == len(uses)

    def finish(self) -> None:
        draft, build = self._draft, self._draft.site.build
        anchored = {r.item for r in draft.repaired if r.modifier and not shapes.indexes_of(r)}
        protect(draft, {reference.item for reference in draft.repaired}, anchored)
        check_inputs_kept(draft, {reference.item for reference in draft.repaired})
        extra, got_base = 0, False
        for entry in (*draft.additions[OUTPUTS], *draft.additions[INPUTS]):
            name, _, rest = entry[1:].partition("] ")
            symbol = self._symbols[name]
            is_near = reached_from_got_base(symbol, build) and not symbol.thread_local
            if rest.startswith('"r"') or "*" in rest or not is_near:
                extra += 1 + rest.startswith('"+')
            else:
                got_base = True
        check_room(draft, extra, got_base)
        if draft.site.target.name == "i386" and all(map(self._is_portable, draft.repaired)):
            draft.also_right_on = ("x86-64",)

    def _is_portable(self, reference: Reference) -> bool:
        """Whether nothing in the new text depends on the width of a pointer."""
        if reference.field.use is Use.CALL:
            return sum(step.stem == "call" for step in self._draft.registers.flow.steps) <= 1
        return shapes.suits_any_width(reference)


@rewrite
def in_register(draft: Draft, fault: Fault) -> str | None:
    """An address that is passed with "i" goes in a register instead."""
    site, operand = draft.site, fault.operand
    if operand is None or site.registers is None:
        return None
    number = site.statement.operands.index(operand)
    references = {(r.item, r.field.position): r for r in site.references if r.operand is operand}
    register = f"%[{operand.name}]" if operand.name else f"%{number}"
    uses = list(_uses_of_operand(draft, number))
    for item, position, placeholder in uses:
        reference = references.get((item, position))
        if isinstance(item, Data):
            raise CannotEdit("a data directive needs a constant, which only a symbol of this module can give")
        if placeholder.modifier == "a" and item.arguments[position] == placeholder:
            continue
        if reference is None or not shapes.takes_att_operands(draft, reference):
            raise CannotEdit("the template computes with the operand as a constant")
        shapes.check_plain(draft, reference)
        shapes.check_high_byte(draft, reference)
        draft.premises += is_address(site, reference)
        if not shapes.is_immediate(reference):
            rebasing.rebase(draft, reference, rebasing.Base(register))
            draft.add_clobber("memory")
        elif reference.addend != 0 or not has_plain_offset(reference):
            raise CannotEdit("the template computes with the operand as a constant")
        else:
            addressing.use_address(draft, reference, register)
    if site.unread or site.registers.unknown or len(uses) < draft.mentions(operand):
        draft.doubt("the operand may be used in a line that piclint does not understand")
    draft.respell(operand.constraint, "r")
    protect(draft, [item for item, _, _ in uses])
    check_room(draft, 1)
    return 'Pass the address in a register, with "r"'


def _uses_of_operand(draft: Draft, number: int) -> list[tuple[Instruction | Data, int, Placeholder]]:
    found: list[tuple[Instruction | Data, int, Placeholder]] = []
    for item in draft.site.listing.items:
        if isinstance(item, Instruction | Data):
            values = item.values if isinstance(item, Data) else map(expression_of, item.arguments)
            for position, value in enumerate(values):
                named = (leaf for leaf in leaves(value) if isinstance(leaf, Placeholder))
                found += [(item, position, leaf) for leaf in named if leaf.number == number]
    return found
