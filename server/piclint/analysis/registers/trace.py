"""Executes items on symbolic values, along every path until nothing more changes."""

from collections.abc import Callable, Iterable
from heapq import heappop, heappush

from piclint.analysis.registers.flow import LOCAL_CALL, Exit, Flow
from piclint.analysis.registers.operands import Cell
from piclint.analysis.registers.steps import Step
from piclint.analysis.registers.values import DOUBT, State, entry, merge, origins


class Trace:
    """The state before each item that can be reached, and at each kind of exit."""

    def __init__(
        self, flow: Flow, run: Callable[[int, State], State], starts: Iterable[tuple[int, State]]
    ) -> None:
        self._flow = flow
        self._state_after = run
        self.before: dict[int, State] = {}
        self._pending: list[int] = []
        self._entrances = [len(flow.predecessors.get(position, ())) for position in range(len(flow.steps))]
        for position, state in starts:
            if position >= 0:
                self._entrances[position] += 1
            self._reach(position, state)
        while self._pending:
            position = heappop(self._pending)
            if self._pending[:1] != [position]:  # it may wait more than once
                self._run(position)

    @property
    def end(self) -> State | None:
        """Where the compiler's code takes over, if it ever does."""
        return self.before.get(Exit.END)

    def after(self, position: int) -> State:
        return self._state_after(position, self.before[position])

    def _run(self, position: int) -> None:
        """Go on to the end of a straight run, whose states simply replace those of an earlier pass."""
        successors = self._flow.successors
        while True:
            state, following = self.after(position), successors[position]
            if len(following) != 1 or following[0] < 0 or self._entrances[following[0]] > 1:
                break
            position = following[0]
            self.before[position] = state
        for successor in following:
            self._reach(successor, state)

    def _reach(self, position: int, state: State) -> None:
        old = self.before.get(position)
        joins = position < 0 or self._entrances[position] > 1
        new = _merged(old, state) if old and joins else state
        if new != old:
            self.before[position] = new
            if position >= 0:
                heappush(self._pending, position)


def _merged(old: State, new: State) -> State:
    cells = {cell: merge(old[cell], new[cell]) for cell in old.cells | new.cells}
    memory, mislaid = {}, old.mislaid | new.mislaid
    for address, value in old.memory.items():
        memory[address] = merge(value, new.memory.get(address, DOUBT))
    for address, value in new.memory.items():
        if address not in old.memory:  # saved on one path only
            mislaid |= origins(value)
    return State(cells, memory, mislaid, old.blind or new.blind)


def after_unknown(step: Step, state: State, followed: frozenset[Cell], stack: str) -> State:
    """Unknown code may put back whatever was saved, or whatever earlier unknown code could have saved."""
    if step.stem == LOCAL_CALL:
        return State(dict.fromkeys(followed, DOUBT) | {stack: state[stack]}, blind=True)
    kept = [*state.cells.values(), *state.memory.values()]
    cells = {
        cell: DOUBT if value != entry(cell) and (state.blind or entry(cell) in kept) else value
        for cell, value in state.cells.items()
    }
    return State(cells | {stack: state[stack]}, state.memory, state.mislaid, blind=True)
