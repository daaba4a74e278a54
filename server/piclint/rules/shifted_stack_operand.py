from collections.abc import Iterator

from piclint.analysis.registers import Registers
from piclint.analysis.registers.operands import Home, Slot
from piclint.analysis.registers.values import DOUBT, entry, stack_distance
from piclint.analysis.site import Fault, Site
from piclint.fixes.x86.constraints import off_the_stack
from piclint.rules.base import Example, Rule
from piclint.rules.contract import x86_contract_check


def find(site: Site, registers: Registers) -> Iterator[Fault]:
    if "rsp" not in registers.written or site.build.frame_pointer:
        return
    for position, step, before in registers.reached():
        # A pop works out its destination's address after it has moved the stack pointer.
        pointer = (registers.trace.after(position) if step.stem == "pop" else before)["rsp"]
        if not step.in_memory or pointer is DOUBT or entry("rsp").equals(pointer):
            continue
        slots = (registers.operands.slots[number] for number in step.in_memory)
        for slot, condition in ((slot, _on_stack_if(site, registers, slot)) for slot in slots):
            if condition is None:
                continue
            item, name = site.listing.items[position], registers.name("rsp")
            moved = stack_distance(pointer)
            distance = f" by {abs(moved)} bytes" if moved else ""
            yield Fault(
                item,
                f"`{slot.spelling}` is used after `{name}` has moved{distance}, so it may miss its place",
                'use it before the stack moves, or pass it in a register with "r"',
                (condition,),
                related=((slot.operand.constraint, "this allows a place on the stack"),),
                operand=slot.operand,
                formal=site.surroundings.calls_alloca,
            )
            return


def _on_stack_if(site: Site, registers: Registers, slot: Slot) -> str | None:
    home, name = registers.home(slot)
    symbol = site.symbols.by_source_name(name) if name and home is Home.STATIC else None
    if slot.operand.constraint.text == "X" and symbol and symbol.function:  # it stays a constant
        return None
    function, pointer = site.statement.function, f"`{registers.name('rsp')}`"
    if home is Home.FRAME and slot.in_memory:
        return f"the compiler addresses it through {pointer}, as it does without a frame pointer"
    if not slot.in_memory and slot.operand.number is None:  # clang copies even a global there
        return f"the compiler keeps it on the stack, and addresses it through {pointer}"
    if home is Home.POINTER and function and (function.inline or "always_inline" in function.attributes):
        return "the function is inlined where this points at a local"
    return None


RULE = Rule(
    name="shifted-stack-operand",
    summary="A memory operand that is used after the stack pointer has moved",
    explanation="""
        The compiler writes a local variable as an offset from the stack pointer, such as `12(%esp)`, unless
        it keeps a frame pointer. After a push in the template the same text names another place. Such code
        often works at -O0 and fails at -O2. Operands that merely allow memory, such as "g" and "rm", run the
        same risk.
    """,
    example=Example(
        target="i386",
        faulty="""
            int shut(int file) {
                int result = 6;
                __asm__("pushl %%ebx; movl %1, %%ebx; int $0x80; popl %%ebx" : "+a"(result) : "m"(file));
                return result;
            }
        """,
        correct="""
            int shut(int file) {
                int result = 6;
                __asm__("pushl %%ebx; movl %1, %%ebx; int $0x80; popl %%ebx" : "+a"(result) : "c"(file));
                return result;
            }
        """,
    ),
    check=x86_contract_check(find),
    rewrites=(off_the_stack,),
    once=True,
    pic_only=False,
)
