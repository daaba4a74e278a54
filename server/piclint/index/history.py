"""What each macro is at each point of a finished walk, and what it would be had other arms been taken."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple, TypeAlias

from piclint.index.formulas import Atom
from piclint.model.source import LimitError
from piclint.preprocessor.conditions import OPERATORS, QUERIES, evaluate
from piclint.preprocessor.macros import Macro
from piclint.preprocessor.parts import Arm, ScannedFile
from piclint.preprocessor.segments import UNPARSED
from piclint.preprocessor.table import MacroMap, MacroTable
from piclint.preprocessor.walk import Inclusion, Route, Walk

# A point of the unit: the offset of each include that leads there, and then that in the file.
Point: TypeAlias = tuple[int, ...]
_KEYWORDS = {"defined", "true", "false", *OPERATORS}
END: Point = (2**62,)


class Branch(NamedTuple):
    """An arm in one reading of its file. With no arm, it is the text outside all conditionals."""

    inclusion: Inclusion
    arm: Arm | None

    @classmethod
    def of(cls, route: Route) -> "Branch":
        return cls(route.parent, route.directive.arm)

    @property
    def point(self) -> Point:
        return (*self.inclusion.order, self.arm.siblings[0].start if self.arm else 0)

    @property
    def is_taken(self) -> bool:
        return self.arm is None or self.arm in self.inclusion.taken

    @property
    def is_within_reach(self) -> bool:
        """Whether the walk came to its conditional."""
        return self.outer is None or self.outer.is_taken

    @property
    def outer(self) -> "Branch | None":
        if self.arm is not None:
            return Branch(self.inclusion, self.arm.arm)
        return Branch.of(self.inclusion.route) if self.inclusion.route else None

    def chain(self) -> Iterator[tuple[Inclusion, Arm]]:
        """The arms that must be taken to come here, from the innermost outwards and through includes."""
        branch: Branch | None = self
        while branch is not None:
            if branch.arm is not None:
                yield branch.inclusion, branch.arm
            branch = branch.outer


class Source(NamedTuple):
    """A `#define` or `#undef`, taken or not."""

    point: Point
    branch: Branch
    macro: Macro | None


# For each condition, by the macros that were read so far: the next to read, or the outcome.
Evaluations: TypeAlias = dict[Atom, dict[tuple[Macro | None, ...], str | bool]]


class _Asking(MacroTable):
    def __init__(self, ask: Callable[[str], Macro | None]) -> None:
        super().__init__()
        self._ask = ask
        self.asked: MacroMap = {}

    def get(self, name: str) -> Macro | None:
        if name not in self.asked:
            self.asked[name] = None if name in _KEYWORDS else self._ask(name)
        return self.asked[name]


class History:
    def __init__(self, walk: Walk, evaluations: Evaluations) -> None:
        self.walk = walk
        self._sources: dict[str, list[Source]] = {}
        self._evaluations = evaluations

    @cached_property
    def by_order(self) -> dict[Point, Inclusion]:
        return {inclusion.order: inclusion for inclusion in self.walk.own_inclusions}

    @cached_property
    def _flaws(self) -> dict[tuple[ScannedFile, int], str]:
        return {
            (flaw.file, flaw.offset): flaw.reason for _, segment in self.walk.log for flaw in segment.flaws
        }

    def refusal(self, arm: Arm | None) -> str | None:
        """Why its condition could not be worked out, if it is past a limit."""
        reason = self._flaws.get((arm.file, arm.start)) if arm else None
        return reason if reason != UNPARSED else None

    def sources(self, name: str, before: Point = END) -> list[Source]:
        """In order."""
        if name not in self._sources:
            found = [
                Source((*inclusion.order, part.start), Branch(inclusion, part.arm), part.macros[name])
                for inclusion in self.walk.inclusions
                for part in inclusion.file.definitions.get(name, ())
            ]
            # What the system's headers leave out is no build of the user's.
            kept = (each for each in found if not each.branch.inclusion.system or each.branch.is_taken)
            self._sources[name] = sorted(kept, key=lambda source: source.point)
        sources = self._sources[name]
        return sources[: bisect_left(sources, before, key=lambda source: source.point)]

    def value(self, name: str, point: Point) -> Macro | None:
        taken = (source.macro for source in reversed(self.sources(name, point)) if source.branch.is_taken)
        return next(taken, self.first_value(name))

    def first_value(self, name: str) -> Macro | None:
        """Before the unit's first line."""
        return self.walk.supposed.get(name) or self.walk.initial.get(name)

    def truth(self, atom: Atom, where: Branch, ask: Callable[[str], Macro | None]) -> tuple[bool, MacroMap]:
        """With the macros that it read."""
        table = _Asking(ask)
        if atom.tests and not atom.tests.startswith("__has_"):
            return table.get(atom.tests) is not None, table.asked
        if atom.text.isidentifier() and atom.text not in _KEYWORDS and atom.text not in QUERIES:
            macro = table.get(atom.text)
            if macro is None or macro.replacement.strip().isdigit():
                return macro is not None and bool(macro.replacement.strip().strip("0")), table.asked
        truth = not self.refusal(where.arm) and self._evaluated(atom, where.inclusion.file, table)
        called = {name.partition("(")[0] for name in table.asked if name.endswith(")")}
        return bool(truth), {
            name: macro for name, macro in table.asked.items() if name not in called | _KEYWORDS
        }

    def _evaluated(self, atom: Atom, file: ScannedFile, table: _Asking) -> bool:
        """The solver tries the same few values again and again. Each answer decides what is asked next."""
        known = self._evaluations.setdefault(atom, {})
        answers: tuple[Macro | None, ...] = ()
        while isinstance(following := known.get(answers), str):
            answers += (table.get(following),)
        if following is not None:
            return following
        truth = None
        with suppress(LimitError):
            truth = evaluate(atom.tokens, table, lambda name: bool(self.walk.find(file, name)))
        answers = tuple(table.asked.values())
        known |= {answers[:count]: name for count, name in enumerate(table.asked)} | {answers: bool(truth)}
        return bool(truth)

    def names_behind(self, names: Iterable[str]) -> set[str]:
        """With every macro that bears on their values, in any variant."""
        queue = list(names)
        seen = set(queue)
        for name in queue:
            for _, branch, macro in self.sources(name):
                if not branch.inclusion.system:
                    words = macro.words.difference(macro.body.parameters or ()) if macro else frozenset()
                    fresh = words.union(tested_for(branch)) - seen
                    queue += fresh
                    seen |= fresh
        return seen


def tested_for(branch: Branch) -> set[str]:
    """The words of the conditions that lead to a branch, include guards aside."""
    arms = (each for _, arm in branch.chain() for each in (*arm.earlier, arm) if each.kind != "else")
    return {word for arm in arms for word in arm.words if word != arm.file.guard} - {"defined"}
