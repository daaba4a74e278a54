from collections.abc import Iterator

from piclint.analysis.registers import Registers
from piclint.analysis.registers.steps import cell_of
from piclint.analysis.site import Fault, Site
from piclint.fixes.x86.constraints import add_clobbers
from piclint.model.assembly import Instruction
from piclint.model.wording import listed
from piclint.rules.base import Example, Rule
from piclint.rules.contract import contract_check
from piclint.targets.x86.registers import is_vector


def find(site: Site, registers: Registers) -> Iterator[Fault]:
    operands = registers.operands
    suspects = {c for c in registers.written - operands.outputs - operands.clobbers if is_vector(str(c))}
    if not suspects or registers.trace.end is None:
        return
    uses: dict[str, list[int]] = {}
    for position, step, _ in registers.reached():
        for cell in suspects & (step.reads | step.writes):
            uses.setdefault(str(cell), []).append(position)
    first_writes = {
        name: write
        for name, positions in uses.items()
        for write in [next((at for at in positions if name in registers.flow.steps[at].writes), None)]
        if write is not None and not _is_restored(site, registers, name, positions)
    }
    if first_writes:
        names = sorted(first_writes, key=lambda name: (len(name), name))
        item = site.listing.items[min(first_writes.values())]
        yield Fault(
            item,
            f"the statement changes {listed([f'`%{name}`' for name in names])} without saying so",
            "add " + ", ".join(f'"{name}"' for name in names) + " to the clobbers",
            ("the compiler keeps floating-point or vector values there",),
            register=names[0],
            registers=tuple(names),
        )


def _is_restored(site: Site, registers: Registers, name: str, uses: list[int]) -> bool:
    """Whether its first use moves it away, and its last is the same move the other way."""
    save, load = site.listing.items[uses[0]], site.listing.items[uses[-1]]
    if not (isinstance(save, Instruction) and isinstance(load, Instruction) and "mov" in save.mnemonic):
        return False
    there, back = ([one.argument_text(n).text for n in range(len(one.arguments))] for one in (save, load))
    return there == back[::-1] and cell_of(save.arguments[0], registers.operands) == name


RULE = Rule(
    name="undeclared-vector-clobber",
    summary="An MMX, SSE or AVX register that is changed and not declared",
    explanation="""
        The compiler may keep floating-point and vector values in these registers across a statement that does
        not list them. Much SIMD code leaves them out on purpose, and carries values in them from one
        statement to the next, so this rule runs only when it is selected. It does not count the vector
        registers that a called function may destroy.
    """,
    example=Example(
        target="x86-64",
        options=("--select", "undeclared-vector-clobber"),
        faulty="""
            void clear(long *p) { __asm__("pxor %%xmm0, %%xmm0; movq %%xmm0, %0" : "=m"(*p)); }
        """,
        correct="""
            void clear(long *p) { __asm__("pxor %%xmm0, %%xmm0; movq %%xmm0, %0" : "=m"(*p) : : "xmm0"); }
        """,
    ),
    check=contract_check(find),
    rewrites=(add_clobbers,),
    default=False,
    pic_only=False,
)
