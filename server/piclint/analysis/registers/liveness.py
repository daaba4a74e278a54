"""Which registers and flags hold a value that is still needed."""

from collections.abc import Mapping

from piclint.analysis.registers.flow import Flow
from piclint.analysis.registers.operands import Cell


def live_before(
    flow: Flow, at_exits: Mapping[int, frozenset[Cell]], everything: frozenset[Cell]
) -> list[frozenset[Cell]]:
    """For each item, the cells that some path from it reads before writing them."""
    count = len(flow.steps)
    predecessors: list[list[int]] = [[] for _ in range(count)]
    for position, successors in enumerate(flow.successors):
        for successor in successors:
            if successor >= 0:
                predecessors[successor].append(position)
    live: list[frozenset[Cell]] = [frozenset()] * count
    pending = list(range(count))
    while pending:
        position = pending.pop()
        step = flow.steps[position]
        after = frozenset[Cell]().union(
            *(live[s] if s >= 0 else at_exits[s] for s in flow.successors[position])
        )
        before = everything if step.opaque else (after - step.kills) | step.reads
        if not before <= live[position]:
            live[position] |= before
            pending += predecessors[position]
    return live
