from collections.abc import Iterator

from piclint.analysis.site import Fault, Site
from piclint.fixes.jump_tables import as_branches
from piclint.fixes.literal_pools import pool_from_pc
from piclint.fixes.relro import to_relro
from piclint.model.symbols import Kind
from piclint.rules.base import Example, Rule
from piclint.rules.linking import reference_fault, refused


def check(site: Site) -> Iterator[Fault]:
    product = site.build.link.product if site.build.is_elf else f"any {site.platform.name} image"
    for reference, conditions in refused(site, RULE.name):
        name, section = reference.symbol.name, reference.relocation.section
        is_patchable = section.writable or site.platform.patches_read_only
        remedies = [] if is_patchable else [f"put it in `{site.platform.pointer_section}`"]
        if reference.kind is Kind.ABSOLUTE:
            outcome = f"in the read-only section {section.name}, which leaves a text relocation"
        else:
            outcome = f"in {reference.field.bits} bits, which cannot be linked into {product}"
            remedies.insert(0, f"store it with `{'.quad' if site.target.pointer_size == 8 else '.long'}`")
        advice = " and ".join(remedies)
        if site.binds_locally(reference.symbol):
            advice += f"; or store the distance, `.long {name} - .`"
        yield reference_fault(reference, f"the address of `{name}` is stored {outcome}", advice, conditions)


RULE = Rule(
    name="read-only-pointer",
    summary="An address stored as data in a loaded read-only section, or in too few bits",
    explanation="""
        The loader must write every stored address, so a table of them cannot lie in `.text` or `.rodata`,
        and each entry must be as wide as a pointer. The section `.data.rel.ro` is made for this: it is
        writable while the loader works, and read-only afterwards. A table of distances needs no patching.

        A section that is not loaded (it has no `a` flag) may hold any address, as tracing probes do.
    """,
    example=Example(
        target="x86-64",
        faulty="""
            __asm__(".pushsection .rodata; 1: .byte 7; table: .quad 1b; .popsection");
        """,
        correct="""
            __asm__(".pushsection .data.rel.ro; 1: .byte 7; table: .quad 1b; .popsection");
        """,
    ),
    check=check,
    rewrites=(as_branches, pool_from_pc, to_relro),
)
