from collections.abc import Iterator

from piclint.analysis.others import Passing
from piclint.analysis.registers.steps import cell_of
from piclint.analysis.registers.usage import Usage
from piclint.analysis.registers.values import DOUBT, entry
from piclint.analysis.site import Fault, Site
from piclint.fixes.declaring import add_clobbers
from piclint.model.assembly import Instruction
from piclint.model.wording import listed
from piclint.rules.base import Example, Rule
from piclint.rules.contract import contract_check, never_comes_back, only_hands_over


def find(site: Site, usage: Usage) -> Iterator[Fault]:
    operands, processor = usage.operands, usage.processor
    unlisted = usage.written - operands.outputs - operands.clobbers - (operands.bound - operands.inputs)
    suspects = {cell for cell in unlisted if isinstance(cell, str) and processor.is_vector(cell)}
    if not suspects or usage.trace.end is None:
        return
    first_writes = _first_writes(site, usage, suspects)
    harmful = {name: at for name, at in first_writes.items() if _may_hold_value(site, usage, name)}
    if reported := harmful or first_writes:
        families = sorted(reported, key=lambda name: (name.rstrip("0123456789"), len(name), name))
        names = processor.clobbers(families)
        yield Fault(
            site.listing.items[min(reported.values())],
            f"the statement changes {listed([f'`{usage.name(name)}`' for name in names])} without saying so",
            "add " + ", ".join(f'"{name}"' for name in names) + " to the clobbers",
            ("the compiler keeps floating-point or vector values there",),
            register=families[0],
            registers=tuple(families),
            formal=not harmful,
        )


def _first_writes(site: Site, usage: Usage, suspects: set[str]) -> dict[str, int]:
    """Of those that are not put back."""
    uses: dict[str, list[int]] = {}
    for position, step, _ in usage.reached():
        for name in suspects.intersection(step.reads | step.writes):
            uses.setdefault(name, []).append(position)
    writes = {name: [at for at in uses[name] if name in usage.flow.steps[at].writes] for name in uses}
    return {
        name: at[0] for name, at in writes.items() if at and not _is_restored(site, usage, name, uses[name])
    }


def _is_restored(site: Site, usage: Usage, name: str, uses: list[int]) -> bool:
    """By its value, or else if its first use moves it away and its last is the same move the other way."""
    if usage.trace.end and usage.trace.end.cells.get(name) in (entry(name), DOUBT) and not site.registers:
        return True
    save, load = site.listing.items[uses[0]], site.listing.items[uses[-1]]
    if not (isinstance(save, Instruction) and isinstance(load, Instruction) and usage.step_of(save).moves):
        return False
    there, back = ([one.argument_text(n).text for n in range(len(one.arguments))] for one in (save, load))
    return there == back[::-1] and cell_of(save.arguments[0], usage.operands) == name


def _only_reloads(site: Site, family: str) -> bool:
    """Whether it puts back what another statement saved for the caller. A clobber would undo that."""
    usage, statement = site.usage, site.statement
    is_one_move = len(usage.flow.steps) == len(statement.inputs) == 1 and not statement.outputs
    is_kept = family in usage.processor.kept_vectors
    return is_one_move and is_kept and site.others.passes(Passing(family, inward=False, is_nearby=False))


def _may_hold_value(site: Site, usage: Usage, family: str) -> bool:
    processor, around = usage.processor, site.surroundings
    if never_comes_back(site) or only_hands_over(site):
        return False
    choosy = (slot for slot in usage.operands.slots if "X" not in slot.operand.constraint.text)
    is_asked_for = any(family in slot.registers and not usage.operands.is_general(slot) for slot in choosy)
    is_passed = site.others.passes(Passing(family, inward=False, is_nearby=True))
    if is_passed and site.statement.precedes_asm and not is_asked_for:
        return False
    if _only_reloads(site, family):
        return False
    if is_asked_for or around.holds(processor.types_in(family)):
        return True
    if not processor.is_used_unasked(family, site.build):
        return False
    # Any caller may have a value there, unless another statement makes the function save it.
    if family in processor.kept_vectors and not site.others.declare(family):
        return True
    if around.ends_alone or around.is_between_calls:
        return False
    return around.holds_floats or (around.may_join_floats and not is_passed)


RULE = Rule(
    name="undeclared-vector-clobber",
    summary="A floating-point, vector or mask register that is changed and not declared",
    explanation="""
        The compiler may keep floating-point and vector values in these registers across a statement that does
        not list them. That does harm where the function has a use for one later, where it may be inlined into
        code that does, and in the registers that a function has to keep for its caller, such as ARM's d8 to
        d15.

        Much SIMD code leaves them out on purpose, and carries values in them from one statement to the next.
        There, and in registers that the build gives the compiler no use for, the fault is only formal. The
        rule does not count the vector registers that a called function may destroy.
    """,
    example=Example(
        target="x86-64",
        faulty="""
            double clear(long *p, double x) {
                __asm__("pxor %%xmm0, %%xmm0; movq %%xmm0, %0" : "=m"(*p));
                return x;
            }
        """,
        correct="""
            double clear(long *p, double x) {
                __asm__("pxor %%xmm0, %%xmm0; movq %%xmm0, %0" : "=m"(*p) : : "xmm0");
                return x;
            }
        """,
    ),
    check=contract_check(find),
    rewrites=(add_clobbers,),
    once=True,
    pic_only=False,
)
