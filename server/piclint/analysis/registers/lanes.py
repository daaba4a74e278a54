"""General registers that are parked side by side in one vector register."""

from piclint.analysis.registers.values import CHANGED, DOUBT, Sum, Value, derived

LANE_SIZES = {
    f"{v}p{verb}{s}": size for v in ("", "v") for verb in ("insr", "extr") for s, size in (("d", 4), ("q", 8))
}
_LANES = "lanes"  # of a set of offsets, sizes and values


def with_lane(vector: Value, offset: int, size: int, value: Value, word: int) -> Value:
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
