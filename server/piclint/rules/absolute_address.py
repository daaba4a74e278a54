from collections.abc import Iterator

from piclint.analysis.site import Fault, Site
from piclint.fixes.address_operand import address_as_operand
from piclint.fixes.editing.strategy import by_hand
from piclint.fixes.pic_sequences import pic_sequence
from piclint.fixes.x86.frame import as_copies, as_table
from piclint.fixes.x86.got import around_each, through_got, through_got_saving
from piclint.fixes.x86.operands import as_operands, in_register
from piclint.fixes.x86.rip_relative import rip_relative
from piclint.fixes.x86.routine_base import from_routine_base
from piclint.model.symbols import Kind
from piclint.platforms import machine_name
from piclint.rules.base import Example, Rule
from piclint.rules.linking import access_advice, reference_fault, refused


def check(site: Site) -> Iterator[Fault]:
    for reference, conditions in refused(site, RULE.name):
        # A missing base register or TLS modifier is the real fault there, and has its own rule.
        if reference.kind is Kind.GOT_SLOT_ABSOLUTE or reference.symbol.thread_local:
            continue
        if reference.kind is Kind.ABSOLUTE:
            outcome = "leaves a text relocation"
        elif not site.build.is_elf:
            outcome = "cannot be done in 32 bits"
        else:
            outcome = f"cannot be linked into {site.build.link.product}"
        machine = machine_name(site.build)
        message = f"`{reference.symbol.name}` is addressed absolutely, which {outcome} on {machine}"
        yield reference_fault(reference, message, access_advice(site, RULE.name, reference), conditions)


RULE = Rule(
    name="absolute-address",
    summary="An instruction holds a symbol's or label's absolute address",
    explanation="""
        A shared library or PIE is loaded at an address that is not known when it is linked. An instruction
        that holds an absolute address must therefore be patched by the loader: a text relocation, which
        distributions flag and Android refuses. Where the field is narrower than a pointer, as most are on
        x86-64, it cannot be patched, and the link fails with "recompile with -fPIC". That flag does not
        help, because the compiler never looks inside a template.

        Pass the symbol as an operand, and the compiler picks an addressing mode that suits the build.
    """,
    example=Example(
        target="i386",
        faulty="""
            extern int gain;
            int scale(int x) { __asm__("imull gain, %0" : "+r"(x)); return x; }
        """,
        correct="""
            extern int gain;
            int scale(int x) { __asm__("imull %1, %0" : "+r"(x) : "m"(gain)); return x; }
        """,
    ),
    check=check,
    rewrites=(
        address_as_operand,
        pic_sequence,
        as_operands,
        in_register,
        from_routine_base,
        rip_relative,
        as_copies,
        as_table,
        through_got,
        through_got_saving,
        around_each,
        by_hand("piclint knows no sequence to put in its place"),
    ),
)
