"""i386, when registers are short: keep in the stack frame what would otherwise take a register each.

The compiler fills the frame before the statement, so these work in any object format.
"""

from piclint.analysis.registers.demand import WITH_FRAME_POINTER, reached_from_got_base
from piclint.fixes.editing.draft import Draft
from piclint.fixes.editing.functions import has_compound_literals
from piclint.fixes.editing.meaning import has_plain_offset
from piclint.fixes.editing.source import CannotEdit
from piclint.fixes.editing.strategy import names_of, rewrite_of_references
from piclint.fixes.editing.types import is_copied_exactly, may_be_qualified
from piclint.fixes.editing.variables import Named, address_of, name_for, other_parameters
from piclint.fixes.x86 import shapes
from piclint.fixes.x86.got import use_scratch
from piclint.fixes.x86.operands import check_passable
from piclint.fixes.x86.room import check_room, check_set_up
from piclint.fixes.x86.scratch import Scratch
from piclint.model.assembly import Register
from piclint.model.references import Reference
from piclint.model.symbols import Symbol, Use
from piclint.targets.x86.mnemonics import stem_of

MAX_COPY_BYTES = 8  # a wider access may need the variable's own alignment


@rewrite_of_references
def as_copies(draft: Draft, references: list[Reference]) -> str | None:
    """A copy of each constant takes no register at all."""
    if not _applies(draft, references) or not all(_is_copyable(draft, each) for each in references):
        return None

    def add(named: Named) -> str:
        # An array of one takes a struct as well as a number. With `*`, clang -O0 would want a register.
        copy = draft.compound_literal(f"__typeof__({named.variable})[1]", named.variable)
        return draft.add_input(named.operand, "m", copy)

    def repair(reference: Reference) -> None:
        _check(draft, reference)
        named = name_for(draft, reference)
        for other, symbol in other_parameters(draft.site) if named.is_parameter else ():
            if _is_constant(draft, symbol):
                add(other)
        draft.replace(reference.item, shapes.argument_of(reference), f"%[{add(named)}]", named.spelt)

    draft.try_each(references, repair)
    draft.also_right_on = ("x86-64",)
    check_set_up(draft)
    check_room(draft)
    return f"Pass copies of {names_of(draft.repaired)} in the stack frame" if draft.repaired else None


@rewrite_of_references
def as_table(draft: Draft, references: list[Reference]) -> str | None:
    """A table of addresses, from which one register is loaded before each use."""
    if not _applies(draft, references):
        return None
    scratch, portable = Scratch(draft), list[bool]()

    def add(named: Named, symbol: Symbol) -> str:
        address = address_of(draft.site, symbol, named.variable)
        return draft.add_input(named.operand, "m", draft.compound_literal("const volatile void *", address))

    def repair(reference: Reference) -> None:
        _check(draft, reference)
        if reference.symbol.thread_local or reference.symbol.function:
            raise CannotEdit("only a variable's address can go in the table")
        if may_be_qualified(draft.site, reference.symbol.declaration, "restrict"):
            raise CannotEdit("an address in the table would lose `restrict`")
        named = name_for(draft, reference)
        for other in other_parameters(draft.site) if named.is_parameter else ():
            add(*other)
        register = scratch.at(reference)
        entry = f"%[{add(named, reference.symbol)}]"
        if _only_loads_address(reference, register):
            draft.replace(reference.item, shapes.argument_of(reference), entry, named.spelt)
        else:
            draft.insert_before(reference.item, f"mov {entry}, {register}")
            use_scratch(draft, reference, register)
        portable.append(register.startswith("%[") and shapes.suits_any_width(reference))
        if not reference.symbol.const:
            draft.add_clobber("memory")

    draft.try_each((r for r in references if r.operand is None and r.field.use is not Use.DATA), repair)
    draft.also_right_on = ("x86-64",) * (draft.site.target.name == "i386" and all(portable))
    check_set_up(draft)
    check_room(draft, scratch.operands_added)
    return f"Reach {names_of(draft.repaired)} through a table of addresses" if draft.repaired else None


def _only_loads_address(reference: Reference, register: str) -> bool:
    """`movl $g, %ecx`, which can take the table's entry as it is."""
    instruction = shapes.instruction_of(reference)
    destination = instruction.arguments[-1]
    fills = isinstance(destination, Register) and register == f"%%{destination.name}"
    is_whole = shapes.is_immediate(reference) and has_plain_offset(reference)
    return fills and is_whole and not reference.addend and stem_of(instruction.mnemonic) == "mov"


def _applies(draft: Draft, references: list[Reference]) -> bool:
    """Only where plain operands may not serve."""
    site = draft.site
    if site.registers is None or not site.takes_operands or not has_compound_literals(site):
        return False
    has_pair = any(len(shapes.indexes_of(reference)) > 1 for reference in references)
    if has_pair or site.target.name != "i386":  # a base and an index need a scratch register on x86-64 too
        return has_pair
    registers, symbols = draft.registers, {reference.symbol for reference in references}
    near = {symbol for symbol in symbols if reached_from_got_base(symbol, site.build) and not symbol.array}
    late = sum(not slot.constraint.early for slot in registers.operands.slots if slot.output)
    needed = registers.demand.most + len(symbols - near) + bool(near) + late
    # Other expansions of a macro may be shorter of registers, and then all must use the same strategy.
    is_shared = any(reference.text.origin.expansions for reference in references)
    return needed > WITH_FRAME_POINTER or is_shared or not registers.written <= registers.operands.outputs


def _is_constant(draft: Draft, symbol: Symbol) -> bool:
    if not symbol.const or symbol.thread_local or symbol.known_from is None:
        return False
    # The compiler copies the value that it sees, where the linker or the loader may pick another definition.
    if symbol.weak or (symbol.defined and not draft.site.binds_locally(symbol)):
        return False
    if symbol.defined and _may_be_patched(draft, symbol):
        return False
    is_volatile = may_be_qualified(draft.site, symbol.declaration, "volatile")
    return not is_volatile and is_copied_exactly(draft.site, symbol)


def _may_be_patched(draft: Draft, symbol: Symbol) -> bool:
    """In a writable section, or through its address. The compiler would copy its first value."""
    is_taken = any(each.before.rstrip().endswith("&") for each in draft.site.text.passages(symbol.shown_name))
    return symbol.placed or is_taken


def _is_copyable(draft: Draft, reference: Reference) -> bool:
    if (
        reference.field.use is not Use.ACCESS
        or reference.operand
        or not _is_constant(draft, reference.symbol)
    ):
        return False
    size = draft.registers.access_size(shapes.instruction_of(reference), reference.field.position)
    is_whole = reference.addend == 0 and has_plain_offset(reference) and not reference.modifier
    # A wider access goes on into whatever follows the constant.
    fits = (size or MAX_COPY_BYTES + 1) <= min(reference.symbol.size or MAX_COPY_BYTES, MAX_COPY_BYTES)
    return is_whole and fits and not shapes.indexes_of(reference)


def _check(draft: Draft, reference: Reference) -> None:
    check_passable(draft, reference)
    registers = draft.registers
    is_still = "rsp" not in registers.written or registers.stack_offset(reference.item) == 0
    if not is_still or "rbp" in registers.written:
        raise CannotEdit(
            "the template moves the stack or frame pointer, and would miss an operand in the frame"
        )
