from collections.abc import Iterator

from piclint.analysis.site import Fault, Site
from piclint.fixes.address_operand import address_as_operand
from piclint.fixes.attributes import hide_symbol
from piclint.fixes.editing.strategy import by_hand
from piclint.fixes.pic_sequences import pic_sequence
from piclint.fixes.x86.got import around_each, through_got, through_got_saving
from piclint.fixes.x86.operands import as_operands, in_register
from piclint.fixes.x86.routine_base import from_routine_base
from piclint.model.symbols import Binding, Kind, Use
from piclint.rules.base import Example, Rule
from piclint.rules.linking import access_advice, reference_fault, refused

_LEFT_TO_THE_LOADER = ("R_386_PC32", "R_ARM_REL32")  # by GNU ld; lld refuses them too


def check(site: Site) -> Iterator[Fault]:
    for reference, conditions in refused(site, RULE.name):
        symbol = site.linked(reference.symbol)
        if symbol.thread_local:
            continue
        if not site.build.is_elf:
            where = "it is imported from a DLL" if symbol.imported else "it may be in another library"
            message = f"`{symbol.name}` is addressed relative to the PC, but {where}"
            yield reference_fault(reference, message, access_advice(site, RULE.name, reference), conditions)
            continue
        anchor = "the GOT" if reference.kind is Kind.GOT_RELATIVE else "the PC"
        is_exported = symbol.binding is Binding.EXPORTED
        why = "another module may override it" if is_exported else "it may be in another module"
        outcome = f"cannot be linked into {site.build.link.product}"
        if reference.relocation.name in _LEFT_TO_THE_LOADER:
            outcome = f"leaves a text relocation in {site.build.link.product}, or fails to link"
        message = f"`{symbol.name}` is addressed relative to {anchor}, but {why}, so this {outcome}"
        advice = f"give `{symbol.name}` hidden visibility, or link with -Bsymbolic and pass --symbolic"
        if symbol.foreign:
            advice = access_advice(site, RULE.name, reference)
        elif reference.field.use is not Use.DATA:
            advice = f"{access_advice(site, RULE.name, reference)}; or {advice}"
        yield reference_fault(reference, message, advice, conditions)


RULE = Rule(
    name="preemptible-reference",
    summary="PC- or GOT-relative use of a symbol that may live in another module",
    explanation="""
        A distance from the PC or the GOT is fixed when the library is linked, so it can only lead to
        something in that library. An extern may be defined elsewhere, and even the library's own exported
        symbol may be overridden by the program, so the linker refuses. Such a symbol's address must be
        loaded from its GOT slot.

        This is an error only when `--link shared` is stated and the library exports the symbol. A
        hidden definition in any of its files makes the code right. So do -Bsymbolic and a version script,
        for the library's own symbols: pass `--symbolic` or `--version-script` if it is linked in that way.
    """,
    example=Example(
        target="x86-64",
        faulty="""
            int bias = 8;
            int round_up(int x) { __asm__("addl bias(%%rip), %0" : "+r"(x)); return x; }
        """,
        correct="""
            int bias = 8;
            int round_up(int x) { __asm__("addl %1, %0" : "+r"(x) : "m"(bias)); return x; }
        """,
    ),
    check=check,
    rewrites=(
        address_as_operand,
        pic_sequence,
        as_operands,
        in_register,
        from_routine_base,
        through_got,
        through_got_saving,
        around_each,
        hide_symbol,
        by_hand("a distance in data cannot lead to another module"),
    ),
)
