from collections.abc import Iterator

from piclint.analysis.site import Fault, Site
from piclint.fixes.editing.strategy import by_hand
from piclint.fixes.x86.got import through_got, through_got_saving
from piclint.fixes.x86.operands import as_operands
from piclint.fixes.x86.rip_relative import rip_relative
from piclint.fixes.x86.routine_base import from_routine_base
from piclint.model.assembly import Direct, Instruction, Memory, Register
from piclint.model.references import Reference
from piclint.model.symbols import Kind, Use
from piclint.rules.base import Example, Rule
from piclint.rules.got_base import base_faults
from piclint.rules.linking import access_advice, reference_fault
from piclint.targets.x86 import X86
from piclint.targets.x86.mnemonics import stem_of
from piclint.targets.x86.registers import GENERAL
from piclint.targets.x86.widths import integer_size

_NEVER_WRITES = {"push", "call", "jmp", "cmp", "test"}
# What makes sense with an address for a source: copying it, going to it, comparing it, or adding to it.
_TAKES_ADDRESS = _NEVER_WRITES | {"mov", "add", "sub", "adc", "sbb", "and", "or", "xor"}
_TAKES_ADDRESS |= {v + stem for v in ("", "v") for stem in ("movq", "movd", "movhps", "pinsrq", "movddup")}


def check(site: Site) -> Iterator[Fault]:
    if not isinstance(site.target, X86):
        for reference in site.references:
            if message := site.target.misused_got(reference, site.listing):
                yield reference_fault(reference, message, access_advice(site, RULE.name, reference))
        return
    well_spelt = []
    for reference in site.references:
        if not isinstance(reference.item, Instruction):
            continue
        message = None
        if not reference.symbol.thread_local:
            message = _without_anchor(site, reference) or _slot_as_value(site, reference, reference.item)
        if message is None:
            well_spelt.append(reference)
        else:
            yield reference_fault(reference, message, access_advice(site, RULE.name, reference))
    yield from base_faults(site, well_spelt)


def _without_anchor(site: Site, reference: Reference) -> str | None:
    """The GOT's spellings give a distance, which means nothing until it is added to the right address."""
    field, kind = reference.field, reference.kind
    spelling = f"`{reference.symbol.name}@{(reference.modifier or '').upper()}`"
    bare = isinstance(field.argument, Memory) and not field.argument.has_register
    if kind is Kind.GOT_SLOT_ABSOLUTE and site.build.needs_pic:
        return f"{spelling} has no base register, so it is an absolute address and the link fails"
    if kind not in (Kind.GOT_SLOT, Kind.GOT_RELATIVE):
        return None
    if isinstance(field.argument, Direct):
        return f"this branches to {spelling} itself, not to the function, and crashes"
    if reference.modifier == "gotpcrel" and isinstance(field.argument, Memory) and not field.pc_relative:
        return f"{spelling} is a distance from the PC, so without `(%rip)` it links and then crashes"
    if reference.modifier == "got" and field.pc_relative and field.use is Use.ACCESS:
        return f"{spelling} is a distance from the GOT, not from the PC, so this reads the wrong place"
    if reference.modifier == "gotoff" and bare and field.use is Use.ACCESS:
        return f"{spelling} is a distance from the GOT, so without a base register it links and then crashes"
    return None


def _slot_as_value(site: Site, reference: Reference, instruction: Instruction) -> str | None:
    field, name = reference.field, reference.symbol.name
    if reference.kind not in (Kind.GOT_SLOT, Kind.GOT_SLOT_ABSOLUTE) or field.use is not Use.ACCESS:
        return None
    stem = stem_of(instruction.mnemonic)
    if field.position == len(instruction.arguments) - 1 and stem not in _NEVER_WRITES:
        return f"this works on the GOT slot of `{name}`, which holds its address, and not on `{name}` itself"
    if reference.addend:
        return f"the offset applies to the GOT slot of `{name}`, so this reads some other slot"
    if reference.symbol.weak and stem in ("cmp", "test"):  # whether it is defined
        return None
    in_vector = any(isinstance(a, Register) and a.name not in GENERAL for a in instruction.arguments)
    too_narrow = (integer_size(instruction) or 8) < site.target.pointer_size and not in_vector
    too_wide = site.target.pointer_size == 4 and stem in ("movq", "vmovq")
    if too_narrow or too_wide or not (stem in _TAKES_ADDRESS or stem.startswith("cmov")):
        return f"this reads the GOT slot of `{name}` as if it were the value, but the slot holds its address"
    return None


RULE = Rule(
    name="got-misuse",
    summary="@GOTPCREL without %rip, @GOT without the GOT's address, or a slot used as the value",
    explanation="""
        `x@GOTPCREL` is the distance from the PC to the slot that holds the address of `x`, and `x@GOT` the
        distance from the GOT. Either is meaningless without its anchor, and either leads to an address, so a
        second instruction must fetch the value. Most of these mistakes build without a word, and then crash
        or give a wrong result.

        On i386 nothing puts the GOT's address in %ebx for a template: since GCC 5 the compiler keeps it in
        any register, or in none. `x@GOT(%ebx)`, `x@GOTOFF(%ebx)` and `call f@PLT` all need it, so the
        template must fetch it, by `call 1f; 1: popl %ebx; addl $_GLOBAL_OFFSET_TABLE_+[.-1b], %ebx`. The rule
        follows the register from there, and checks that sum.
    """,
    example=Example(
        target="x86-64",
        faulty="""
            extern int step;
            int next(int x) { __asm__("addl step@GOTPCREL(%%rip), %0" : "+r"(x)); return x; }
        """,
        correct="""
            extern int step;
            int next(int x) { __asm__("addl %1, %0" : "+r"(x) : "m"(step)); return x; }
        """,
    ),
    check=check,
    rewrites=(
        from_routine_base,
        rip_relative,
        as_operands,
        through_got,
        through_got_saving,
        by_hand("it is not known what the code means to compute"),
    ),
    pic_only=False,
)
