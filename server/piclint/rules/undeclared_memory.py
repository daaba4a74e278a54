from collections.abc import Iterator

from piclint.analysis.registers import Registers
from piclint.analysis.registers.operands import Slot
from piclint.analysis.registers.steps import Step, operands_in
from piclint.analysis.registers.values import ALIGNED, DOUBT, State, Sum, Value, origins
from piclint.analysis.site import Fault, Site
from piclint.fixes.x86.constraints import add_memory_clobber
from piclint.model.assembly import Argument, Instruction, Memory, Name, Placeholder, leaves, names_in
from piclint.model.statement import Form
from piclint.rules.base import Example, Rule
from piclint.rules.contract import contract_check

_CONDITION = "the compiler sees the code that uses this memory, as it may after inlining"


def find(site: Site, registers: Registers) -> Iterator[Fault]:
    # gcc takes basic asm to write memory.
    if site.statement.form is Form.BASIC or "memory" in registers.operands.clobbers:
        return
    if not any(
        step.stores or (step.effects and step.effects.stores_through) for step in registers.flow.steps
    ):
        return
    for position, step, state in registers.reached():
        item = site.listing.items[position]
        fault = _store(site, registers, item, step, state) if isinstance(item, Instruction) else None
        if fault is not None and position in registers.flow.returning:
            yield fault
            return


def _store(site: Site, registers: Registers, item: Instruction, step: Step, state: State) -> Fault | None:
    through = step.effects.stores_through if step.effects else None
    addresses = [state[through]] if through else []
    for position in step.stores:
        argument = item.arguments[position]
        slot = _memory_operand(registers, argument)
        if slot is not None:
            return None if _is_declared(registers, slot.names, slot) else _to_input(item, slot)
        if _is_compilers_memory(site, item, argument):
            addresses.append(registers.address(item, argument))
    for address in addresses:
        if address is DOUBT or _on_stack(address):
            continue
        pointers = [slot for slot in registers.operands.slots if origins(address).intersection(slot.cells)]
        names = {name for slot in pointers for name in slot.names}
        names |= set(names_in(item)) - site.listing.assignments.keys()
        if not _is_declared(registers, names):
            return Fault(
                item,
                'this stores to memory, but the statement has no "memory" clobber and no output for it',
                'add "memory" to the clobbers, or name what is written in a "+m" operand',
                (_CONDITION,),
            )
    return None


def _memory_operand(registers: Registers, argument: Argument) -> Slot | None:
    named = (registers.operands.slots[number] for number in operands_in(argument, registers.operands))
    return next((slot for slot in named if slot.in_memory), None)


def _is_compilers_memory(site: Site, item: Instruction, argument: Argument) -> bool:
    """Not a thread's control block, nor a variable that only assembly defines."""
    if not isinstance(argument, Memory):
        return isinstance(argument, Placeholder) and argument.modifier in ("a", "c", "p", "P")
    names = [leaf.text for leaf in leaves(argument.displacement) if isinstance(leaf, Name)]
    if not names:
        return argument.segment not in ("fs", "gs")
    labels = (name for name in names if site.listing.label(name, item) or site.symbols.label(name))
    return all(site.symbols.resolve(name).source_name for name in labels)


def _on_stack(address: Value) -> bool:
    aligned = isinstance(address, Sum) and any(atom.kind == ALIGNED for atom in address.atoms)
    return aligned or "rsp" in origins(address)


def _is_declared(registers: Registers, names: set[str], written_input: Slot | None = None) -> bool:
    """Whether some memory output may stand for the place that is found through these C names."""
    outputs = [slot for slot in registers.operands.slots if slot.output and slot.in_memory]
    if written_input is not None and written_input.output:
        return True
    # An output that the template never names is there only to declare a store.
    return any(
        not names or slot.names & names or slot.number not in registers.named_in_memory for slot in outputs
    )


def _to_input(item: Instruction, slot: Slot) -> Fault:
    return Fault(
        item,
        f"this stores to `{slot.spelling}`, which is only an input",
        'make it an output, with "+m" or "=m"; or add "memory" to the clobbers',
        (_CONDITION,),
        related=((slot.operand.constraint, "it is declared as an input here"),),
        operand=slot.operand,
    )


RULE = Rule(
    name="undeclared-memory",
    summary="A store that the compiler is not told about",
    explanation="""
        Passing a pointer in a register does not tell the compiler that the memory behind it changes, and nor
        does `volatile`. It may go on using values that it loaded earlier, or drop the statement's effect
        altogether. The same holds for a store to a symbol that the template names, and to an "m" input.

        The rule reports a statement's first such store. It accepts a "memory" clobber, and any memory output
        that may cover the place.
    """,
    example=Example(
        target="x86-64",
        faulty="""
            void clear(int *p) { __asm__ volatile("movl $0, (%0)" : : "r"(p)); }
        """,
        correct="""
            void clear(int *p) { __asm__ volatile("movl $0, %0" : "=m"(*p)); }
        """,
    ),
    check=contract_check(find),
    rewrites=(add_memory_clobber,),
    pic_only=False,
)
