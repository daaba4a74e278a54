"""Whether a register holds the GOT's address."""

from enum import Enum, auto

from piclint.analysis.registers.operands import Operands
from piclint.analysis.registers.values import CODE, DESTROYED, ENTRY, GOT, Sum, Value, add, single


class NotGot(Enum):
    UNSET = auto()  # it holds whatever it held at the start
    DESTROYED = auto()  # by a call, or by an instruction that does not name it
    ONLY_PC = auto()  # the PC was fetched, and nothing was added
    MISCOUNTED = auto()  # the distance to the GOT was added to the wrong address


def why_not_got(value: Value, operands: Operands, pops: set[int]) -> NotGot | None:
    """None if the value is the GOT's address, or may be. `pops` are the positions of one-byte pops."""
    if not isinstance(value, Sum):
        return None
    if GOT in value.atoms:
        return NotGot.MISCOUNTED if _is_miscounted(value, operands, pops) else None
    atom = value.atom
    if atom is None:
        return None
    if atom.kind == DESTROYED and isinstance(atom.of, tuple):
        return None if atom.of[1] in ("eax", "rax") else NotGot.DESTROYED  # a function may return it
    if atom.kind == ENTRY and atom.of not in operands.inputs:
        return NotGot.UNSET
    return NotGot.ONLY_PC if atom.kind == CODE else None


def _is_miscounted(value: Sum, operands: Operands, pops: set[int]) -> bool:
    error = add(value, single(GOT.kind), -1)
    if not isinstance(error, Sum):
        return False
    if any(
        a.kind not in (CODE, ENTRY, GOT.kind) or (a.kind == ENTRY and a.of in operands.inputs)
        for a in error.atoms
    ):
        return False
    if not error.constant:
        return bool(error.terms)
    # A constant may stand for the length of the instructions between two addresses, which is known for a pop.
    places = {times: atom.of for atom, times in error.terms if atom.kind == CODE}
    if len(error.terms) == 2 and places.keys() == {1, -1}:
        first, second = places[1], places[-1]
        return isinstance(first, int) and first in pops and second == first + 1 and error.constant != 1
    return True
