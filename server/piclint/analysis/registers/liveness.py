"""Which registers and flags hold a value that is still needed."""

from collections.abc import Mapping
from functools import cache
from heapq import heappop, heappush

from piclint.analysis.registers.flow import Flow
from piclint.analysis.registers.operands import Cell
from piclint.analysis.registers.paths import Paths


def live_before(
    flow: Flow | Paths,
    at_exits: Mapping[int, frozenset[Cell]],
    everything: frozenset[Cell],
    trusts_calls: bool = True,
) -> list[frozenset[Cell]]:
    """For each item, the cells that some path from it reads before writing them.

    Only those of `everything` are followed, as the bits of a number. Without `trusts_calls`, a function that
    is called may read them all.
    """
    bit_of = {cell: 1 << number for number, cell in enumerate(everything)}
    bits = cache(lambda cells: sum(bit_of.get(cell, 0) for cell in cells))
    count = len(flow.steps)
    live = dict.fromkeys(range(count), 0) | {way_out: bits(cells) for way_out, cells in at_exits.items()}
    # The last item comes first, so that code with no loop takes one pass.
    pending = list(range(1 - count, 1))
    waiting = [True] * count
    while pending:
        position = -heappop(pending)
        waiting[position] = False
        step, after = flow.steps[position], 0
        for successor in flow.successors[position]:
            after |= live[successor]
        is_unknown = step.opaque or (step.stem == "call" and not trusts_calls)
        before = bits(everything) if is_unknown else after & ~bits(step.kills) | bits(step.reads)
        if before != live[position]:
            live[position] = before
            for earlier in flow.predecessors.get(position, ()):
                if not waiting[earlier]:
                    waiting[earlier] = True
                    heappush(pending, -earlier)
    cells = cache(lambda number: frozenset(cell for cell, bit in bit_of.items() if number & bit))
    return [cells(live[position]) for position in range(count)]
