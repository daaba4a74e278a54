"""Load the address with the target's own PIC sequence. That needs no operand and no further register."""

from piclint.analysis.site import Fault
from piclint.fixes.editing.draft import Draft
from piclint.fixes.editing.formats import need_elf
from piclint.fixes.editing.source import CannotEdit
from piclint.fixes.editing.strategy import names_of, rewrite, rewrite_of_references
from piclint.fixes.load_store import loads
from piclint.fixes.load_store.loads import Load
from piclint.model.assembly import Instruction, Placeholder, Register
from piclint.model.references import Reference
from piclint.model.symbols import Use

MAX_ADDED_OFFSET = 2047


@rewrite_of_references
def pic_sequence(draft: Draft, references: list[Reference]) -> str | None:
    site = draft.site
    if site.target.name not in ("aarch64", "riscv64"):  # ARM's depends on whether the code is Thumb
        return None
    loads.repair_loads(draft, references, lambda load: _repair(draft, load))
    if not draft.repaired:
        return None
    if all(site.binds_locally(reference.symbol) for reference in draft.repaired):
        return f"Take the address of {names_of(draft.repaired)} from the PC"
    return f"Reach {names_of(draft.repaired)} through the GOT"


@rewrite
def as_call(draft: Draft, fault: Fault) -> str | None:
    """RISC-V's `call` does what `jal` does with `ra`, and may use the PLT."""
    item = fault.item
    if draft.site.target.name != "riscv64" or not isinstance(item, Instruction):
        return None
    if item.mnemonic != "jal" or item.arguments[:-1] not in ((), (Register("ra"),), (Register("x1"),)):
        raise CannotEdit("the way through the PLT overwrites `t1` and `t3`")
    loads.replace_instruction(draft, item, f"call {loads.argument(draft, item, len(item.arguments) - 1)}")
    return "Write `call` for `jal`"


def _repair(draft: Draft, load: Load) -> None:
    reference, instruction = load.first, load.instruction
    draft.check_spelling(reference)
    if reference.field.use is Use.ACCESS:
        register = _scratch(draft, instruction)
        last = [loads.access(draft, instruction, register)]
    else:
        loads.check_width(load)
        register, last = loads.argument(draft, instruction, 0), []
    sequence = _aarch64 if draft.site.target.name == "aarch64" else _riscv
    loads.replace_instruction(draft, instruction, *sequence(draft, reference, register), *last)
    loads.settle_rest(draft, load)


def _scratch(draft: Draft, access: Instruction) -> str:
    """A load may use its own destination for the address, and RISC-V's other accesses name a register."""
    if draft.site.target.name == "riscv64":
        return loads.argument(draft, access, 2 if len(access.arguments) > 2 else 0)
    destination, text = access.arguments[0], loads.argument(draft, access, 0)
    if isinstance(destination, Register) and destination.name[0] in "wx" and destination.name[1:].isdigit():
        return "x" + text[1:]
    if isinstance(destination, Placeholder) and destination.modifier in ("w", "x"):
        return "%x" + text[2:]
    raise CannotEdit("no general register is known to be free for the address")


def _aarch64(draft: Draft, reference: Reference, register: str) -> list[str]:
    name = reference.symbol.name
    if draft.site.binds_locally(reference.symbol):
        need_elf(draft, ":lo12:", reference)
        place = _with_offset(reference)
        return [f"adrp {register}, {place}", f"add {register}, {register}, :lo12:{place}"]
    need_elf(draft, ":got:", reference)
    slot = [f"adrp {register}, :got:{name}", f"ldr {register}, [{register}, :got_lo12:{name}]"]
    return slot + _added_offset("add", register, reference)


def _riscv(draft: Draft, reference: Reference, register: str) -> list[str]:
    if draft.site.binds_locally(reference.symbol):
        return [f"lla {register}, {_with_offset(reference)}"]
    if "pic" not in reference.item.modes:
        raise CannotEdit("`.option nopic` keeps `la` from using the GOT")
    return [f"la {register}, {reference.symbol.name}", *_added_offset("addi", register, reference)]


def _with_offset(reference: Reference) -> str:
    return reference.symbol.name + (f"{reference.addend:+}" if reference.addend else "")


def _added_offset(mnemonic: str, register: str, reference: Reference) -> list[str]:
    """A GOT slot holds the symbol's own address, with no offset."""
    if abs(reference.addend or 0) > MAX_ADDED_OFFSET:
        raise CannotEdit("its offset does not fit one instruction")
    return [f"{mnemonic} {register}, {register}, {reference.addend}"] if reference.addend else []
