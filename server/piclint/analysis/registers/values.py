"""What registers and saved memory may hold, as far as it takes to tell whether a first value is back."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple, TypeAlias

from piclint.analysis.registers.operands import Cell

MAX_TERMS = 6
MAX_DEPTH = 5
MAX_SAVED = 64  # places in memory
WHOLE = 64  # more bytes than any register has

LANE_SIZES = {
    f"{v}p{verb}{s}": size for v in ("", "v") for verb in ("insr", "extr") for s, size in (("d", 4), ("q", 8))
}
_LANES = "lanes"  # of a set of offsets, sizes and values


class Atom(NamedTuple):
    """A quantity that is not known, but is the same wherever it appears."""

    kind: str
    of: Hashable = None
    depth: int = 0  # how many values nest in it


ENTRY = "entry"  # of a cell: what it held when the statement or function began
RESULT = "result"  # of a position and a register's name: what that instruction computed
DESTROYED = "destroyed"  # likewise, for a register that it does not name
CODE = "code"  # of a position: the item's address
PLACE = "place"  # of a symbol's name or a memory operand's expression: its address
ALIGNED = "aligned"  # of a value: that, rounded down
CONTENT = "content"  # of an address: what memory held there
GOT = Atom("got")


class Sum(NamedTuple):
    """Multiples of atoms, plus a constant."""

    terms: frozenset[tuple[Atom, int]] = frozenset()
    constant: int = 0
    size: int = WHOLE  # how many of the low bytes hold it
    upper: "Sum | None" = None  # after a write to %al or %ax, what the other bytes still belong to

    @property
    def atoms(self) -> list[Atom]:
        return [atom for atom, _ in self.terms]

    @property
    def atom(self) -> Atom | None:
        """The atom that this is, give or take the constant."""
        return next((atom for atom, times in self.terms if times == 1 and len(self.terms) == 1), None)

    def equals(self, other: "Value") -> bool:
        """Whether the two agree in the bytes that both hold."""
        return isinstance(other, Sum) and self[:2] == other[:2]


class Drift(NamedTuple):
    """First values of some cells, moved one way by an amount that is not known, as in a loop."""

    origins: frozenset[Cell]
    upward: bool


class Vague(Enum):
    CHANGED = auto()  # on some path, not what it was
    DOUBT = auto()  # anything, perhaps even what it was


Value: TypeAlias = Sum | Drift | Vague
CHANGED, DOUBT = Vague.CHANGED, Vague.DOUBT


def single(kind: str, of: Hashable = None) -> Sum:
    return Sum(frozenset({(Atom(kind, of), 1)}))


def derived(kind: str, of: Hashable, *sources: Sum) -> Sum:
    """An atom made from other values. The rounds of a hash would nest without end, so a deep one is cut."""
    depth = 1 + max((atom.depth for source in sources for atom in source.atoms), default=0)
    if depth > MAX_DEPTH or len(sources) > MAX_TERMS:
        return single(RESULT, hash((kind, of)))
    return Sum(frozenset({(Atom(kind, of, depth), 1)}))


def origins(value: Value) -> frozenset[Cell]:
    """The cells whose first values were added up to give this one."""
    if isinstance(value, Sum):
        added = (atom.of for atom, times in value.terms if atom.kind == ENTRY and times > 0)
        return frozenset(cell for cell in added if isinstance(cell, str | int))
    return value.origins if isinstance(value, Drift) else frozenset()


def add(left: Value, right: Value, sign: int = 1) -> Value:
    if left is DOUBT or right is DOUBT:
        return DOUBT
    if isinstance(left, Sum) and isinstance(right, Sum):
        terms = dict(left.terms)
        for atom, times in right.terms:
            terms[atom] = terms.get(atom, 0) + sign * times
        kept = frozenset(term for term in terms.items() if term[1])
        if len(kept) <= MAX_TERMS:
            return Sum(kept, left.constant + sign * right.constant, min(left.size, right.size))
    if right == Sum():
        return left
    upward = _is_upward(right) == (sign > 0)
    if isinstance(left, Drift):
        return left if left.upward == upward else DOUBT  # going back, it may end where it began
    return Drift(origins(left), upward) if origins(left) else CHANGED


def _is_upward(amount: Value) -> bool:
    if not isinstance(amount, Sum):
        return True
    return sum(times for _, times in amount.terms) >= 0 if amount.terms else amount.constant >= 0


def rotate(value: Sum, bits: int, size: int) -> Sum:
    """To the left. Valgrind marks its requests with rotations that add up to none."""
    atom = value.atom if value.size >= size else None
    if atom and atom.kind == f"rotated {size}" and not value.constant and isinstance(atom.of, tuple):
        value, bits = atom.of[0], bits + atom.of[1]
    bits %= size * 8
    return derived(f"rotated {size}", (value, bits), value) if bits else value


def toggle(value: Sum, operation: str) -> Sum:
    """Apply an operation that undoes itself."""
    atom = value.atom
    if atom and atom.kind == operation and not value.constant and isinstance(atom.of, Sum):
        return atom.of
    return derived(operation, value, value)


def exclusive_or(left: Sum, right: Sum) -> Sum:
    """Kept as a set of parts, so that swapping by three `xor`s comes out."""
    parts = _xor_parts(left) ^ _xor_parts(right)
    if len(parts) > 1:
        return derived("xor", parts, *parts)._replace(size=min(left.size, right.size))
    return next(iter(parts))._replace(size=min(left.size, right.size)) if parts else Sum()


def _xor_parts(value: Sum) -> frozenset[Sum]:
    atom = value.atom
    if atom and atom.kind == "xor" and not value.constant and isinstance(atom.of, frozenset):
        return atom.of
    return frozenset({Sum(*value[:2])}) - {Sum()}


def merge(old: Value, new: Value) -> Value:
    """What holds where two paths meet. Merging only ever loses knowledge, so loops settle."""
    if old == new:
        return old
    if old is DOUBT or new is DOUBT:
        return DOUBT
    if isinstance(old, Sum) and old.equals(new) and isinstance(new, Sum):
        return Sum(old.terms, old.constant, min(old.size, new.size))
    shared = origins(old) & origins(new)
    if not shared:
        return CHANGED
    directions = {value.upward for value in (old, new) if isinstance(value, Drift)}
    directions = directions or {_is_upward(add(new, old, -1))}
    return Drift(shared, directions.pop()) if len(directions) == 1 else DOUBT


def entry(cell: Cell) -> Sum:
    return single(ENTRY, cell)


def stack_distance(pointer: Value, stack: str = "rsp") -> int | None:
    """How far a value is from the first stack pointer, if that is known: -4 after one push on i386."""
    return pointer.constant if isinstance(pointer, Sum) and pointer.terms == entry(stack).terms else None


@dataclass
class State:
    """What holds at one point. Once it is recorded for an item, it is never changed."""

    cells: dict[Cell, Value] = field(default_factory=dict)  # those that were written
    # By address. A store through some other pointer is taken not to hit what the statement saved.
    memory: dict[Sum, Value] = field(default_factory=dict)
    mislaid: frozenset[Cell] = frozenset()  # their first values were stored at addresses that are not known
    blind: bool = False  # something that was not understood has run

    def __getitem__(self, cell: Cell) -> Value:
        return self.cells.get(cell) or entry(cell)

    def copy(self) -> "State":
        return State(dict(self.cells), self.memory, self.mislaid, self.blind)


def with_lane(vector: Value, offset: int, size: int, value: Value, word: int) -> Value:
    """General registers may be parked side by side in one vector register."""
    if vector is DOUBT or value is DOUBT:
        return DOUBT
    kept = {lane for lane in _lanes(vector, word) if lane[0] + lane[1] <= offset or offset + size <= lane[0]}
    if isinstance(value, Sum):
        kept.add((offset, size, value))
    return derived(_LANES, frozenset(kept), *(held for _, _, held in kept))


def lane_of(vector: Value, offset: int, word: int) -> Value:
    if vector is DOUBT:
        return DOUBT
    return next((value for start, _, value in _lanes(vector, word) if start == offset), CHANGED)


def holds_lanes(value: Value | None) -> bool:
    return isinstance(value, Sum) and any(atom.kind == _LANES for atom, _ in value.terms)


def _lanes(vector: Value, word: int) -> frozenset[tuple[int, int, Sum]]:
    """What a plain move put there is in the lowest lane."""
    if not isinstance(vector, Sum):
        return frozenset()
    atom = vector.atom
    if atom and atom.kind == _LANES and isinstance(atom.of, frozenset):
        return atom.of
    return frozenset({(0, min(vector.size, word), vector)})
