"""Chooses the lines through which a register holds a base: as few as can be, and outside the loops.

Lines in a macro run once for each use, and in each configuration, so a choice must suit all those runs.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import islice
from typing import NamedTuple

from piclint.analysis.nasm import Assembled, Faulty
from piclint.fixes.nasm.bases import Base
from piclint.fixes.nasm.stretches import Choices, StackUse, Stretches
from piclint.languages.nasm.blocks import Block, Line
from piclint.model.findings import Premise
from piclint.targets.x86.registers import family_of

MAX_BRANCHES = 4  # that a region may start before its first reference
MAX_PLANS = 12  # each takes one more macro out of the regions around it


class _Run(NamedTuple):
    stretches: Stretches
    bounds: list[int]


@dataclass(frozen=True, eq=False)
class Region:
    first: Line
    last: Line
    base: Base
    family: str
    is_pushed: bool
    has_no_op: bool  # on `esp`, which must then keep its meaning
    premises: frozenset[Premise]
    runs: tuple[tuple[Assembled, range], ...]


class _Clash(Exception):
    """A block needs a region of its own, and some run of it lies in another."""


def regions_for(
    codes: Sequence[Assembled], bases: Mapping[Faulty, Base], trusts_callers: bool
) -> dict[Faulty, Region]:
    runs: dict[Block, list[_Run]] = defaultdict(list)
    depths: dict[Block, int] = {}
    for code in codes:
        stretches = Stretches(code, trusts_callers)
        for block, passes in code.reading.runs.items():
            runs[block] += [_Run(stretches, each.bounds) for each in passes]
            depths[block] = max(depths.get(block, 0), *(each.depth for each in passes))
    # `%exitrep` may leave a block before the line that would end a region.
    whole = [block for block in runs if all(len(run.bounds) > len(block.lines) for run in runs[block])]
    apart: list[Block] = []
    for _ in range(MAX_PLANS):
        planner = _Planner(codes, bases, runs, depths, apart)
        try:
            for block in sorted(whole, key=lambda block: (_is_shared(block, codes[0]), depths[block])):
                planner.cover(block)
        except _Clash:
            apart.append(block)
        else:
            return planner.regions
    return {}


def _is_shared(block: Block, code: Assembled) -> bool:
    """Such blocks are a last resort, since the other files that include them must agree."""
    return bool(block.lines) and block.lines[0].span.file.path != code.reading.inputs.main.path


class _Planner:
    def __init__(
        self,
        codes: Sequence[Assembled],
        bases: Mapping[Faulty, Base],
        runs: Mapping[Block, list[_Run]],
        depths: Mapping[Block, int],
        apart: list[Block],
    ) -> None:
        self.regions: dict[Faulty, Region] = {}
        self._bases = bases
        self._runs = runs
        self._depths = depths
        self._apart = apart
        self._open = {code: {f.position: f for f in code.faults if f in bases} for code in codes}
        self._taken: dict[Assembled, dict[int, int]] = defaultdict(dict)  # each with its region's depth

    def cover(self, block: Block) -> None:
        runs = self._runs[block]
        needs = [self._faults_in(runs, at) for at in range(len(block.lines))]
        floor = 0
        for at, faults in enumerate(needs):
            if faults and at >= floor and (found := self._best(block, needs, floor, at)):
                region, floor = found
                self._take(region, self._depths[block])

    def _faults_in(self, runs: list[_Run], line: int) -> list[tuple[_Run, Faulty]]:
        return [
            (run, faults[at])
            for run in runs
            if (faults := self._open[run.stretches.assembled])
            for at in range(run.bounds[line], run.bounds[line + 1])
            if at in faults
        ]

    def _take(self, region: Region, depth: int) -> None:
        for code, positions in region.runs:
            if not self._taken[code].keys().isdisjoint(positions):
                raise _Clash
            self._taken[code] |= dict.fromkeys(positions, depth)
            self.regions |= {self._open[code].pop(at): region for at in positions if at in self._open[code]}

    def _best(
        self, block: Block, needs: list[list[tuple[_Run, Faulty]]], floor: int, line: int
    ) -> tuple[Region, int] | None:
        """With the line that follows it."""
        base = self._bases[needs[line][0][1]]
        heads = {
            bisect_right(run.bounds, head) - 1
            for run, fault in needs[line]
            for head in run.stretches.loop_heads(fault.position)
        }
        best: tuple[tuple[int, ...], int, int, Choices] | None = None
        for start in self._starts(needs[line][0][0], floor, line, heads):
            served = 0
            for end, choices in enumerate(self._choices(block, start, base), start + 1):
                served += len(needs[end - 1])
                rank = (-sum(head < start for head in heads), served, bool(choices.free))
                if end > line and (choices.free or choices.unused) and (best is None or rank > best[0]):
                    best = rank, start, end, choices
        if best is None or (best[1:3] == (line, line + 1) and block.lines[line].word.startswith("if")):
            return None  # or it is better placed in the arm that needs it
        _, start, end, choices = best
        return self._region(block, _before_padding(block, start, floor), end, choices, base), end

    def _starts(self, run: _Run, floor: int, line: int, heads: set[int]) -> list[int]:
        """The latest first: the line itself, its loops, and the branches that lead to those."""
        own = {line, *(each for each in heads if floor <= each < line)}
        earlier = (
            at for at in reversed(range(floor, min(own))) if run.stretches.branches(*run.bounds[at : at + 2])
        )
        return sorted({*own, *islice(earlier, MAX_BRANCHES)}, reverse=True)

    def _choices(self, block: Block, start: int, base: Base) -> Iterator[Choices]:
        barred = {code: self._barred(code, block, base) for code in self._open}
        each_run = [
            run.stretches.choices(run.bounds[start:], barred[run.stretches.assembled], family_of(base.added))
            for run in self._runs[block]
        ]
        return (reduce(Choices.shared_with, found) for found in zip(*each_run, strict=False))

    def _barred(self, code: Assembled, block: Block, base: Base) -> set[int]:
        """What needs another base, or sets one for itself."""
        found = {at for at, fault in self._open[code].items() if self._bases[fault] != base}
        found |= {at for at, depth in self._taken[code].items() if depth > self._depths[block]}
        for run in (run for each in self._apart if each is not block for run in self._runs[each]):
            if run.stretches.assembled is code and not self._holds(run, block):
                found.update(range(run.bounds[0], run.bounds[-1]))
        return found

    def _holds(self, outer: _Run, block: Block) -> bool:
        inner = (run for run in self._runs[block] if run.stretches is outer.stretches)
        return any(outer.bounds[0] <= run.bounds[0] < run.bounds[-1] <= outer.bounds[-1] for run in inner)

    def _region(self, block: Block, start: int, end: int, choices: Choices, base: Base) -> Region:
        family, premises = next(iter(choices.free.items()), None) or (choices.unused[0], frozenset())
        runs = tuple(
            (r.stretches.assembled, range(r.bounds[start], r.bounds[end])) for r in self._runs[block]
        )
        return Region(
            block.lines[start],
            block.lines[end - 1],
            base,
            family,
            not choices.free,
            StackUse.NO_OP in choices.stack,
            premises,
            runs,
        )


def _before_padding(block: Block, start: int, floor: int) -> int:
    """A loop's head stays aligned."""
    is_aligned = start > floor and block.lines[start - 1].tokens[0].text.lower() == "align"
    return start - is_aligned
