from collections.abc import Iterator

from piclint.analysis.site import Fault, Site
from piclint.fixes.attributes import hide_symbol
from piclint.fixes.pic_sequences import as_call
from piclint.fixes.x86.got import through_got, through_got_saving
from piclint.fixes.x86.operands import as_operands
from piclint.fixes.x86.routine_base import from_routine_base
from piclint.model.references import Reference
from piclint.rules.base import Example, Rule
from piclint.rules.linking import assembly_advice, reference_fault, refused


def check(site: Site) -> Iterator[Fault]:
    for reference, conditions in refused(site, RULE.name) if site.dialect.adds_plt else _direct_calls(site):
        name = reference.symbol.name
        message = (
            f"this branch to `{name}` cannot go through the PLT, "
            f"so it leaves a text relocation or fails to link on {site.target.name}"
        )
        advice = assembly_advice(site, RULE.name, reference)
        if not site.linked(reference.symbol).foreign:
            advice += f"; or give `{name}` hidden visibility"
        yield reference_fault(reference, message, advice, conditions)


def _direct_calls(site: Site) -> Iterator[tuple[Reference, tuple[str, ...]]]:
    for call in filter(None, map(site.dialect.direct_call, site.references)):
        if verdict := site.verdict(call):
            yield call, verdict.conditions


RULE = Rule(
    name="call-without-plt",
    summary="A direct call or jump that the linker cannot route through the PLT",
    explanation="""
        A function that is exported or extern may turn out to be in another module, so a call to it must go
        through the PLT or the GOT. On x86-64 the assembler arranges that for every branch. On i386 a plain
        `call f` holds the distance to `f` itself, which the loader must then patch.

        On i386, `call f@PLT` needs the GOT's address in %ebx. It is simpler to pass the function as an
        operand, or to make it static or hidden. Severity follows `preemptible-reference`.
    """,
    example=Example(
        target="i386",
        faulty="""
            void on_tick(void) {}
            __asm__(".pushsection .text; tick_stub: pushal; call on_tick; popal; ret; .popsection");
        """,
        correct="""
            __attribute__((visibility("hidden"))) void on_tick(void) {}
            __asm__(".pushsection .text; tick_stub: pushal; call on_tick; popal; ret; .popsection");
        """,
    ),
    check=check,
    rewrites=(as_call, as_operands, from_routine_base, through_got, through_got_saving, hide_symbol),
)
