"""Splits code into routines, and follows control through jump tables and the calls between them."""

from collections.abc import Callable
from functools import cached_property
from itertools import takewhile

from piclint.analysis.registers.flow import LOCAL_CALL, Exit, Flow
from piclint.analysis.registers.paths import Paths, closure
from piclint.analysis.registers.steps import OPAQUE, Step
from piclint.model.assembly import (
    Data,
    Direct,
    Instruction,
    Item,
    Label,
    Listing,
    Memory,
    Modified,
    Name,
    expression_of,
    leaves,
    names_in,
)

_CALL = Step(LOCAL_CALL, None, frozenset({"rsp"}), frozenset({"rsp"}))


class Routines:
    """A routine is the items between which control passes other than by a call."""

    def __init__(self, listing: Listing, flow: Flow) -> None:
        self._listing = listing
        self._flow = flow
        self.tables: set[Item] = set()  # the entries of the jump tables that were followed
        self.within = Paths(flow.steps, [self._successors(at) for at in range(len(listing.items))])
        self.members: list[tuple[int, ...]] = [()] * len(listing.items)  # by position, those of its routine
        for first in (position for position, members in enumerate(self.members) if not members):
            members = tuple(sorted(closure([first], self._neighbours)))
            for position in members:
                self.members[position] = members

    def _neighbours(self, position: int) -> list[int]:
        return [*self.within.successors[position], *self.within.predecessors.get(position, ())]

    def _successors(self, position: int) -> tuple[int, ...]:
        items, successors = self._listing.items, self._flow.successors[position]
        item = items[position]
        if (
            successors == (Exit.TAIL_CALL,)
            and self._flow.steps[position].stem == "jmp"
            and not self._is_named(item)
        ):
            successors = (Exit.LOST,)
        if (
            isinstance(item, Instruction)
            and successors == (Exit.LOST,)
            and self._flow.steps[position].stem == "jmp"
        ):
            return self._cases(item) or successors
        # Data in front of a label is a table, and is not run.
        is_table = not isinstance(item, Instruction | Label) and successors and successors[0] >= 0
        return (Exit.LOST,) if is_table and isinstance(items[successors[0]], Label) else successors

    def _is_named(self, branch: Item) -> bool:
        """Whether it goes to a function elsewhere whose name is known, directly or by its GOT slot."""
        if not isinstance(branch, Instruction) or not branch.arguments:
            return False
        goal, names = branch.arguments[-1], list(names_in(branch))
        value = expression_of(goal)
        is_slot = isinstance(value, Modified) and value.modifier in ("got", "gotpcrel", "tlscall")
        is_elsewhere = not any(self._listing.label(name, branch) for name in names)
        return bool(names) and is_elsewhere and (isinstance(goal, Direct) or is_slot)

    def calls_unknown(self, position: int) -> bool:
        """Nothing says what a function behind a pointer takes, keeps or destroys."""
        return self._flow.steps[position].stem == "call" and not self._is_named(self._listing.items[position])

    def _cases(self, jump: Instruction) -> tuple[int, ...]:
        """Of `jmp *table(,%eax,4)`, where the table is constant, private and holds only labels."""
        listing, names = self._listing, list(names_in(jump))
        label = (
            listing.label(names[0], jump)
            if len(names) == 1 and isinstance(jump.arguments[0], Memory)
            else None
        )
        if label is None or "global" in listing.attributes.get(label.name, ()):
            return ()
        if label.section.writable and not label.section.name.startswith(".data.rel.ro"):
            return ()
        entries = list(
            takewhile(lambda each: isinstance(each, Data), listing.items[listing.positions[label] + 1 :])
        )
        values = (
            (value, each)
            for each in entries
            if isinstance(each, Data)
            for value in each.values
            if any(leaves(value))
        )
        cases = [
            listing.label(value.text, entry) if isinstance(value, Name) else None for value, entry in values
        ]
        if None in cases:
            return ()
        self.tables.update(entries)
        return tuple(dict.fromkeys(listing.positions[case] for case in cases if case))

    @cached_property
    def calls(self) -> dict[int, int]:
        """From each call of a label to that."""
        listing, found = self._listing, dict[int, int]()
        for position, item in enumerate(listing.items):
            if isinstance(item, Instruction) and self._flow.steps[position].stem == LOCAL_CALL:
                label = next(filter(None, (listing.label(name, item) for name in names_in(item))), None)
                found |= {position: listing.positions[label]} if label else {}
        return found

    def across_calls(self, way_out: Callable[[int, int], tuple[int, ...]]) -> Paths:
        """A return leads to each local call's next item, and to whatever `way_out` makes of its exit."""
        steps, successors = list(self._flow.steps), list(self.within.successors)
        returns: dict[int, list[int]] = {}
        for call, callee in self.calls.items():
            returns.setdefault(self.members[callee][0], []).extend(successors[call])
            steps[call], successors[call] = _CALL, (callee,)
        for position in range(len(steps)):
            if exits := [each for each in successors[position] if each in (Exit.RETURN, Exit.TAIL_CALL)]:
                others = (each for each in successors[position] if each not in exits)
                callers = returns.get(self.members[position][0], ())
                successors[position] = (*others, *callers, *way_out(position, exits[0]))
            elif self.calls_unknown(position):
                steps[position] = OPAQUE
        return Paths(steps, successors)
