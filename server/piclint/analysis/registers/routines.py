"""Splits code into routines: the items between which control passes other than by a call."""

from piclint.analysis.registers.flow import Flow
from piclint.model.assembly import Instruction, Item, Label, Listing


def routines_of(listing: Listing, flow: Flow) -> dict[Item, tuple[Item, ...]]:
    """For each item, those of its routine, in order."""
    items = listing.items
    neighbours: list[list[int]] = [[] for _ in items]
    for position, successors in enumerate(flow.successors):
        for successor in (each for each in successors if each >= 0):
            # What a label follows is a table, and is not run.
            if isinstance(items[position], Instruction | Label) or not isinstance(items[successor], Label):
                neighbours[position].append(successor)
                neighbours[successor].append(position)
    found: dict[Item, tuple[Item, ...]] = {}
    for first in (position for position, item in enumerate(items) if item not in found):
        queue, seen = [first], {first}
        for position in queue:
            queue += (fresh := set(neighbours[position]) - seen)
            seen |= fresh
        routine = tuple(items[position] for position in sorted(seen))
        found |= dict.fromkeys(routine, routine)
    return found
