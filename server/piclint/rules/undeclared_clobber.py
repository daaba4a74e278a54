from collections.abc import Iterator

from piclint.analysis.registers import Registers
from piclint.analysis.registers.operands import Cell, Slot
from piclint.analysis.registers.steps import thunk_register
from piclint.analysis.registers.values import DOUBT, State, Sum, entry, stack_distance
from piclint.analysis.site import Fault, Site
from piclint.fixes.editing.strategy import by_hand
from piclint.fixes.x86.constraints import add_clobbers, give_up_input
from piclint.model.assembly import Direct, Instruction, Item
from piclint.model.wording import listed
from piclint.rules.base import Example, Rule
from piclint.rules.contract import contract_check
from piclint.targets.x86.mnemonics import stem_of
from piclint.targets.x86.registers import CONVENTIONS, general_families, sized_name


def find(site: Site, registers: Registers) -> Iterator[Fault]:
    operands = registers.operands
    suspects = (registers.written & registers.machine.followed) - operands.outputs - operands.clobbers
    end = registers.trace.end if suspects else None
    if end is None:
        return
    culprits: dict[Item, list[str]] = {}
    # Whoever binds a variable to a register, and passes it as no operand, means to set it like this.
    for cell in sorted(suspects - (operands.bound - (operands.inputs - {"rsp"})), key=_order):
        value, slot = end[cell], operands.holding(cell)
        if value is DOUBT or value == entry(cell):
            continue
        if cell == "rsp":
            yield from _unbalanced(site, registers, end)
        elif isinstance(value, Sum) and value.equals(entry(cell)) and value.size == 4:
            # An operand may well be no wider than that.
            yield from [_half_saved(site, registers, cell)] if isinstance(cell, str) and not slot else []
        elif slot is None:
            culprits.setdefault(_culprit(site, registers, cell), []).append(str(cell))
        elif operands.is_general(slot) and not entry(cell).equals(value):
            yield _changed_input(_culprit(site, registers, cell), slot)
    for item, families in culprits.items():
        if not _has_own_convention(registers, item):
            yield _undeclared(registers, item, families)


def _order(cell: Cell) -> tuple[int, str]:
    return (general_families(8).index(cell) if cell in general_families(8) else -1), str(cell)


def _culprit(site: Site, registers: Registers, cell: Cell) -> Item:
    """The instruction that takes the register's first value away for good."""
    writes = [(at, state) for at, step, state in registers.reached() if cell in step.writes]
    changes = [(at, state) for at, state in writes if registers.trace.after(at)[cell] != entry(cell)]
    from_intact = [at for at, state in changes if state[cell] == entry(cell)]
    restores = [at for at, _ in writes if registers.trace.after(at)[cell] == entry(cell)]
    late = [at for at in from_intact if at > max(restores, default=-1)]
    return site.listing.items[(late or from_intact or [at for at, _ in changes or writes])[0]]


def _is_call(item: Item) -> bool:
    return isinstance(item, Instruction) and stem_of(item.mnemonic) == "call" and not thunk_register(item)


def _has_own_convention(registers: Registers, item: Item) -> bool:
    """Whether it calls through a pointer, and goes on using a register that a C function would destroy."""
    if not isinstance(item, Instruction) or not _is_call(item):
        return False
    convention = CONVENTIONS[registers.word]
    kept = (convention.scratch - convention.results) & registers.operands.clobbers
    indirect = not isinstance(item.arguments[0], Direct)
    return indirect and registers.unknown is None and not kept.isdisjoint(registers.live_after(item))


def _undeclared(registers: Registers, item: Item, families: list[str]) -> Fault:
    names = listed([f"`{registers.name(family)}`" for family in families])
    clobbers = ", ".join(f'"{sized_name(family, registers.word)}"' for family in families)
    conditions = ("the compiler keeps a value there, as it may at any time",)
    message = f"this changes {names}, which the statement neither declares nor restores"
    if _is_call(item):
        message = f"the function called here may destroy {names}, which the statement does not declare"
        conditions = ("it follows the usual calling convention",)
    advice = f"add {clobbers} to the clobbers"
    return Fault(item, message, advice, conditions, register=families[0], registers=(*families,))


def _half_saved(site: Site, registers: Registers, family: str) -> Fault:
    first = next(at for at, step, _ in registers.reached() if family in step.reads | step.writes)
    item, half = site.listing.items[first], sized_name(family, 4)
    return Fault(
        item,
        f"only `%{half}` is kept, so the top half of `%{family}` is lost",
        f'save and restore all of `{site.spelt("%" + family)}`, or add "{family}" to the clobbers',
        ("the compiler keeps a pointer or other 64-bit value there",),
        register=family,
        registers=(family,),
    )


def _changed_input(item: Item, slot: Slot) -> Fault:
    role = f"the input `{slot.spelling}`" + (f' ("{slot.operand.constraint.text}")' if slot.fixed else "")
    return Fault(
        item,
        f"this changes {role}, but the compiler takes its register to be unchanged afterwards",
        'make it an output with "+", of a copy if the variable must keep its value',
        ("the compiler uses that value again, as it may after inlining",),
        related=((slot.operand.constraint, "it is declared as an input here"),),
        operand=slot.operand,
    )


def _unbalanced(site: Site, registers: Registers, end: State) -> Iterator[Fault]:
    moved = stack_distance(end["rsp"])
    # A callee may pop its arguments, and unknown code may push or pop.
    unsure = end.blind or any(step.stem == "call" for _, step, _ in registers.reached())
    if unsure or not moved:
        return
    item = _culprit(site, registers, "rsp")
    yield Fault(
        item,
        f"the statement leaves `{registers.name('rsp')}` {abs(moved)} bytes "
        f"{'lower' if moved < 0 else 'higher'} than it found it",
        "balance the stack within the one statement",
        ("the compiler uses the stack before another statement moves it back",),
        register="rsp",
    )


RULE = Rule(
    name="undeclared-clobber",
    summary="A general register that is changed, and neither declared nor fully restored",
    explanation="""
        The compiler does not read the template. It takes every register that is no output and no clobber to
        be unchanged, inputs included. Code that breaks this promise works until the compiler happens to keep
        a value there, which a new version, another flag or inlining may bring about.

        The rule follows implicit writes (`cpuid`, `mul`, string instructions, `syscall`), counts the
        registers that a called function may destroy, and accepts a register that is put back on every path,
        by a pop, an exchange or a copy. On x86-64, saving only %ebx loses the top half of %rbx. A missing
        "cc" is no fault on x86.
    """,
    example=Example(
        target="x86-64",
        faulty="""
            extern int hits;
            void hit(void) { __asm__("movq hits@GOTPCREL(%%rip), %%rax; incl (%%rax)" : : : "memory"); }
        """,
        correct="""
            extern int hits;
            void hit(void) {
                __asm__("movq hits@GOTPCREL(%%rip), %%rax; incl (%%rax)" : : : "rax", "memory");
            }
        """,
    ),
    check=contract_check(find),
    rewrites=(add_clobbers, give_up_input, by_hand("the stack has to be balanced by hand")),
    pic_only=False,
)
