"""The memory that an x86 instruction reads and writes."""

from collections.abc import Iterator

from piclint.analysis.registers.operands import Slot
from piclint.analysis.registers.steps import cell_of, operands_in
from piclint.analysis.registers.usage import Touch
from piclint.analysis.registers.x86.access import Access
from piclint.model.assembly import Argument, Memory, Modified, Name, Placeholder, leaves

_STRING_SOURCES = {"movs": "rsi", "lods": "rsi", "cmps": "rsi", "outs": "rsi", "scas": "rdi", "xlat": "rbx"}
_NAMES_SLOT = ("got", "gotpcrel", "gottpoff", "gotntpoff", "indntpoff", "tlscall")


def touches_of(access: Access) -> Iterator[Touch]:
    position, operands = access.position, access.machine.operands
    step = access.machine.flow.steps[position]
    if step.effects is None or step.branch or step.stem in ("in", "out"):
        return
    if step.effects.stores_through:
        yield Touch(position, True, access.state[step.effects.stores_through])
    source = _STRING_SOURCES.get(step.stem[:4])
    if source and source in step.reads and set(step.effects.arguments) <= {"a"}:
        yield Touch(position, False, access.state[source])
    for at, argument in enumerate(access.instruction.arguments):
        kinds = [True] * (at in step.stores) + [False] * step.effects.reads_argument(at)
        if not kinds or cell_of(argument, operands) is not None:
            continue
        named = (operands.slots[number] for number in operands_in(argument, operands))
        slot = next((each for each in named if each.in_memory), None)
        if slot or _is_compilers_memory(argument):
            address = access.address(argument)
            touch = Touch(position, False, address, slot, _symbols(argument))
            touch = touch._replace(
                is_raw=_is_raw(argument, touch), offset=_bit_offset(access, step.stem) if slot else None
            )
            yield from (touch._replace(stores=stores) for stores in kinds)


def _is_raw(argument: Argument, touch: Touch) -> bool:
    return isinstance(argument, Memory) and argument.segment in ("fs", "gs") and not touch.symbols


def _bit_offset(access: Access, stem: str) -> Slot | None:
    """`bt` and its kin take a bit's number from a register whole, and go as far as that leads."""
    if stem not in ("bt", "bts", "btr", "btc"):
        return None
    cell = cell_of(access.instruction.arguments[0], access.machine.operands)
    is_as_given = cell is not None and cell not in access.state.cells
    inputs = (slot for slot in access.machine.operands.slots if slot.cell == cell and slot.brings_value)
    return next(inputs, None) if is_as_given else None


def _symbols(argument: Argument) -> tuple[str, ...]:
    displacement = argument.displacement if isinstance(argument, Memory) else None
    return tuple(leaf.text for leaf in leaves(displacement) if isinstance(leaf, Name))


def _is_compilers_memory(argument: Argument) -> bool:
    """Not the GOT."""
    if not isinstance(argument, Memory):
        return isinstance(argument, Placeholder) and argument.modifier in ("a", "c", "p", "P")
    return not (isinstance(argument.displacement, Modified) and argument.displacement.modifier in _NAMES_SLOT)
