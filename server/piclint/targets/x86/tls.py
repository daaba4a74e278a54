"""The fixed instruction sequences of x86 thread-local storage."""

from piclint.model.assembly import Data, Instruction, Item, Listing, Memory, names_in
from piclint.model.build import Build, Link
from piclint.model.references import Reference
from piclint.model.symbols import Kind, Use
from piclint.targets.x86.mnemonics import stem_of


def broken_sequence(reference: Reference, listing: Listing, build: Build, bits: int) -> str | None:
    instruction, argument = reference.item, reference.field.argument
    if not isinstance(instruction, Instruction) or not isinstance(argument, Memory):
        return None
    spelling = f"`{reference.symbol.name}@{reference.modifier}`"
    kind, accessed = reference.kind, reference.field.use is Use.ACCESS
    segment = "fs" if bits == 64 else "gs"
    if kind is Kind.TLS_LOCAL_EXEC and accessed and not argument.has_register:
        if segment not in (argument.segment, *instruction.prefixes):
            return f"{spelling} is an offset from the thread pointer, so without `%{segment}:` this crashes"
    elif kind is Kind.TLS_INITIAL_EXEC:
        return _initial_exec(spelling, reference, instruction, argument, bits)
    elif reference.modifier in ("tlsgd", "tlsld", "tlsldm") and build.link is not Link.SHARED:
        padded = reference.modifier == "tlsgd" and bits == 64
        if not _calls_resolver(instruction, listing, padded):
            return f"{spelling} is not in the exact sequence that a program's linker needs"
    return None


def _initial_exec(
    spelling: str, reference: Reference, instruction: Instruction, slot: Memory, bits: int
) -> str | None:
    if bits == 64 and not reference.field.pc_relative:
        return f"{spelling} is a distance from the PC, so without `(%rip)` it reads the wrong place"
    if not slot.has_register:
        return f"{spelling} is a distance from the GOT, so without a base register it reads the wrong place"
    writes = (
        reference.field.position == len(instruction.arguments) - 1 and stem_of(instruction.mnemonic) != "push"
    )
    if slot.segment in ("fs", "gs") or writes:
        return f"{spelling} is the slot that holds the variable's offset, and not the variable"
    return None


def _calls_resolver(load: Instruction, listing: Listing, padded: bool) -> bool:
    """General-dynamic on x86-64 pads both instructions with prefixes, often written as data."""
    position = listing.positions[load]
    following = listing.items[position + 1 : position + 6]
    call = next((item for item in following if not isinstance(item, Data)), None)
    if not isinstance(call, Instruction) or not any(n.endswith("__tls_get_addr") for n in names_in(call)):
        return False
    before: Item | None = listing.items[position - 1] if position else None
    return not padded or bool(
        (load.prefixes or isinstance(before, Data)) and (call.prefixes or following[0] is not call)
    )
