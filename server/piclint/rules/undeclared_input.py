import re
from collections.abc import Iterator

from piclint.analysis.others import Passing
from piclint.analysis.registers.usage import Usage
from piclint.analysis.site import Fault, Site
from piclint.fixes.editing.strategy import by_hand
from piclint.model.wording import listed
from piclint.rules.base import Example, Rule
from piclint.rules.contract import contract_check, only_serialises

_PREFETCH = re.compile(r"(?i)prefetch|prfu?m|pl[di]")


def find(site: Site, usage: Usage) -> Iterator[Fault]:
    unset = {
        cell: position
        for cell, position in site.unset.uses.items()
        if isinstance(cell, str) and _is_missing(site, usage, cell, position)
    }
    harmful = {family: at for family, at in unset.items() if not _may_be_harmless(site, usage, family, at)}
    if not (reported := harmful or unset):
        return
    processor, families = usage.processor, sorted(reported, key=lambda family: (reported[family], family))
    registers = processor.clobbers([family for family in families if family not in processor.flags])
    names = [f"`{usage.name(name)}`" for name in registers] + ["the flags"] * (
        not processor.flags.isdisjoint(families)
    )
    yield Fault(
        site.listing.items[reported[families[0]]],
        f"the statement reads {listed(names)}, which no operand and no earlier instruction has set",
        "pass the value as an input, or join this to the statement that sets it",
        ("the compiler does not happen to leave the right value there",),
        register=families[0],
        formal=not harmful,
    )


def _is_missing(site: Site, usage: Usage, family: str, position: int) -> bool:
    processor = usage.processor
    is_allocated = family in processor.general or family in processor.flags or processor.is_vector(family)
    is_output = family in usage.operands.outputs and not usage.selector(position, family)
    if is_output or not is_allocated:
        return False
    if _is_selected(site, usage, family, position) is False:
        return False
    item = site.listing.items[position]
    is_got_base = any(each.item is item and each.modifier for each in site.references)  # for `got-misuse`
    return not is_got_base and not (family in processor.general and site.is_reserved(family))


def _is_selected(site: Site, usage: Usage, family: str, position: int) -> bool | None:
    """Whether the instruction is asked for something that takes the register. None if that is not known."""
    selector = usage.selector(position, family)
    if selector is None:
        return True
    number = usage.flow.constant_in(selector.family, position)
    if number is None and selector.family not in usage.trace.before[position].cells:
        given = (s for s in usage.operands.slots if s.cell == selector.family and s.brings_value)
        number = next(map(site.surroundings.number_in, given), None)
    return None if number is None else number in selector.values


def _may_be_harmless(site: Site, usage: Usage, family: str, position: int) -> bool:
    processor, step, around = usage.processor, usage.flow.steps[position], site.surroundings
    is_vector = processor.is_vector(family)
    if site.others.passes(Passing(family, inward=True, is_nearby=not is_vector)):
        return True
    if _is_selected(site, usage, family, position) is None or only_serialises(site, position):
        return True
    users = (
        item for item, each in zip(site.listing.items, usage.flow.steps, strict=True) if family in each.needs
    )
    if all(_PREFETCH.match(each.text.text) for each in users):
        return True
    if family in processor.flags and processor.sets_flags_unasked and position > 0:
        return True
    if family in usage.operands.bound:
        return False
    if any(family in each.writes for each in usage.flow.steps[:position]):  # the path past that may be dead
        return True
    if is_vector:  # the lanes that come of it may be thrown away, and an unseen statement may have set it
        return True
    if step.moves and family not in processor.flags:  # to look at a register, as a collector or a tracer does
        return True
    if family in processor.argument_order and around.has_argument(processor.argument_order.index(family)):
        return True
    # With nothing coming of it, the instruction is there for its side effects, as `cpuid` is to serialise.
    return not usage.operands.outputs and not any(touch.stores for touch in usage.touches())


RULE = Rule(
    name="undeclared-input",
    summary="A register that is read, and that no operand or earlier instruction set",
    explanation="""
        Between statements the compiler does as it likes with the registers and the flags. It sets one up only
        for an operand: a `register ... asm("...")` variable that is not passed as one may never be loaded.
        The rule knows implicit reads, such as %cl for a shift, %edx for `div`, and %ecx for the leaves of
        `cpuid` that have subleaves.

        The stack, frame and link registers may be read, and any register may be saved. The fault is only
        formal where another statement or another path sets the register, where the template just copies it
        out, for a vector register, and for an argument of a function that is not inlined.
    """,
    example=Example(
        target="x86-64",
        faulty="""
            int shift(int x, int n) { n &= 7; __asm__("shll %%cl, %0" : "+r"(x)); return x; }
        """,
        correct="""
            int shift(int x, int n) { n &= 7; __asm__("shll %%cl, %0" : "+r"(x) : "c"(n)); return x; }
        """,
    ),
    check=contract_check(find),
    rewrites=(by_hand("which value the register should hold is not known"),),
    once=True,
    pic_only=False,
)
