"""The part of `got-misuse` that asks whether a base register really holds the GOT's address."""

from collections.abc import Iterator
from enum import Enum, auto

from piclint.analysis.registers import Registers
from piclint.analysis.registers.flow import Exit
from piclint.analysis.registers.operands import Cell
from piclint.analysis.registers.steps import cell_of
from piclint.analysis.registers.values import CODE, DESTROYED, ENTRY, GOT, Sum, Value, add, single
from piclint.analysis.registers.x86.flow import names_got
from piclint.analysis.site import Fault, Site
from piclint.model.assembly import Memory
from piclint.model.references import Reference
from piclint.model.symbols import GOT_SYMBOL, Use
from piclint.rules.linking import reference_fault

_FROM_GOT = {"got", "gotoff", "gotntpoff", "gottpoff", "tlsgd", "tlsldm", "tlsdesc"}
_FETCH = {
    4: "call 1f; 1: popl {0}; addl $_GLOBAL_OFFSET_TABLE_+[.-1b], {0}",
    8: "leaq _GLOBAL_OFFSET_TABLE_(%rip), {0}",
}


class NotGot(Enum):
    UNSET = auto()  # it holds whatever it held at the start
    DESTROYED = auto()  # by a call, or by an instruction that does not name it
    ONLY_PC = auto()  # the PC was fetched, and nothing was added
    MISCOUNTED = auto()  # the distance to the GOT was added to the wrong address


_WHAT_IT_HOLDS = {
    NotGot.UNSET: "nothing here puts it there",
    NotGot.DESTROYED: "it has been overwritten by then",
    NotGot.ONLY_PC: "it holds an address in the code, to which `$_GLOBAL_OFFSET_TABLE_` was never added",
}


def why_not_got(value: Value, registers: Registers) -> NotGot | None:
    """None if the value is the GOT's address, or may be."""
    if not isinstance(value, Sum):
        return None
    if GOT in value.atoms:
        return NotGot.MISCOUNTED if _is_miscounted(value, registers) else None
    atom = value.atom
    if atom is None:
        return None
    if atom.kind == DESTROYED and isinstance(atom.of, tuple):
        return None if atom.of[1] in ("eax", "rax") else NotGot.DESTROYED  # a function may return it
    if atom.kind == ENTRY and atom.of not in registers.operands.inputs:
        return NotGot.UNSET
    return NotGot.ONLY_PC if atom.kind == CODE else None


def _is_miscounted(value: Sum, registers: Registers) -> bool:
    error = add(value, single(GOT.kind), -1)
    if not isinstance(error, Sum):
        return False
    given = registers.operands.inputs
    if any(a.kind not in (CODE, ENTRY, GOT.kind) or (a.kind == ENTRY and a.of in given) for a in error.atoms):
        return False
    if not error.constant:
        return bool(error.terms)
    # A constant may stand for the length of the instructions between two addresses, which is known for a pop.
    places = {times: atom.of for atom, times in error.terms if atom.kind == CODE}
    if len(error.terms) == 2 and places.keys() == {1, -1}:
        first, second = places[1], places[-1]
        if not isinstance(first, int) or second != first + 1 or error.constant == 1:
            return False
        return any(step.stem == "pop" and not step.stores for step in registers.flow.steps[first : first + 1])
    return True


def base_faults(site: Site, references: list[Reference]) -> Iterator[Fault]:
    registers = site.registers
    if registers is None or site.statement.holes:
        return
    fetches = any(reference.symbol.name == GOT_SYMBOL for reference in references)
    faults: dict[Cell, Fault] = {}
    for reference in references:
        base = _base(site, registers, reference, fetches)
        state = registers.state_before(reference.item) if base is not None else None
        if base is None or state is None or state.blind or base in faults:
            continue
        reason = why_not_got(state[base], registers)
        if reason is NotGot.MISCOUNTED:
            faults[base] = _miscounted(
                site, registers, base, site.listing.positions[reference.item], used=True
            )
        elif reason is not None and not (reason is NotGot.UNSET and base in registers.operands.bound):
            faults[base] = _fault(site, registers, reference, base, reason)
    yield from faults.values() if faults or not fetches else _miscounted_results(site, registers)


def _base(site: Site, registers: Registers, reference: Reference, fetches: bool) -> Cell | None:
    """The register that a reference needs the GOT's address in."""
    field = reference.field
    if reference.modifier == "plt" and field.use is Use.CALL:
        # The linker skips the PLT for a function in the same module.
        needed = registers.word == 4 and site.build.needs_pic and not site.binds_locally(reference.symbol)
        return "rbx" if needed else None
    argument = field.argument
    if reference.modifier not in _FROM_GOT or not isinstance(argument, Memory) or field.pc_relative:
        return None
    base, index = (cell_of(register, registers.operands) for register in (argument.base, argument.index))
    state = registers.state_before(reference.item)
    for cell in (base, index):
        if state and cell is not None and isinstance(value := state[cell], Sum) and GOT in value.atoms:
            return cell
    # The GOT's address may also be handed in as the index, or be added afterwards.
    if (index is not None and (fetches or base != "rbx")) or (fetches and field.use is Use.ADDRESS):
        return None
    return base


def _fault(site: Site, registers: Registers, reference: Reference, base: Cell, reason: NotGot) -> Fault:
    name, symbol = registers.name(base), reference.symbol
    conditions: tuple[str, ...] = ()
    if reason is NotGot.UNSET and registers.in_function:
        conditions = (f"`{name}` does not happen to hold it, which no compiler since GCC 4 promises",)
    elif reason is NotGot.UNSET:
        conditions = (f"it is called from C or from another module, which leave anything in `{name}`",)
    elif reason is NotGot.DESTROYED:
        conditions = ("what ran in between follows the usual conventions",)
    if reference.modifier == "plt" and not symbol.defined:
        conditions += (f"`{symbol.name}` is in another module, or can be preempted",)
    spelling = f"`{symbol.name}@{(reference.modifier or '').upper()}`"
    advice = f"fetch it first, by `{_fetch(site, registers, base)}`"
    if site.takes_operands:
        advice = f"pass `{symbol.shown_name}` as an operand; or {advice}, and declare the register"
    message = f"{spelling} needs the GOT's address in `{name}`, but {_WHAT_IT_HOLDS[reason]}"
    return reference_fault(reference, message, advice, conditions)


def _fetch(site: Site, registers: Registers, cell: Cell) -> str:
    name = registers.name(cell)
    return site.spelt(_FETCH[registers.word]).format(site.spelt(name) if isinstance(cell, str) else name)


def _miscounted(site: Site, registers: Registers, cell: Cell, position: int, used: bool) -> Fault:
    """The blame goes to the last instruction before a position that names the GOT."""
    naming = [i for i in site.listing.instructions if names_got(i)]
    earlier = [i for i in naming if position < 0 or site.listing.positions[i] < position]
    item = (earlier or naming)[-1]
    message = (
        f"this does not lead to the GOT's address in `{registers.name(cell)}`, since the distance to the GOT "
        "is taken from one place and added to another"
    )
    conditions = () if used else ("it is meant to be that address",)
    return Fault(item, message, f"write `{_fetch(site, registers, cell)}`", conditions)


def _miscounted_results(site: Site, registers: Registers) -> Iterator[Fault]:
    """A sum may take several instructions, so one that is not used here is judged when it is handed over."""
    way_out = Exit.END if registers.in_function else Exit.RETURN
    state = registers.trace.before.get(way_out)
    if state is None or state.blind:
        return
    results = sorted(registers.operands.outputs, key=str) if registers.in_function else ["rax", "rbx"]
    reasons = [(cell, why_not_got(state[cell], registers)) for cell in results]
    # With the PC, or the right sum, in another result, this one is only a step on the way.
    if not any(reason is NotGot.ONLY_PC or state[cell] == single(GOT.kind) for cell, reason in reasons):
        wrong = (cell for cell, reason in reasons if reason is NotGot.MISCOUNTED)
        yield from (_miscounted(site, registers, cell, way_out, used=False) for cell in wrong)
