"""Finds values for the unknown macros that lead into some arms and keep out of others.

It goes by one walk, and does not see what other values would change elsewhere. The next walk is the proof.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple, TypeAlias

from piclint.index.doubts import VERSIONS, Doubts
from piclint.index.formulas import Atom, Formula, Not, formula_of
from piclint.index.history import Branch, Source, tested_for
from piclint.index.unreal import unreal_arms
from piclint.preprocessor.macros import Macro, built_in
from piclint.preprocessor.parts import Arm
from piclint.preprocessor.walk import Inclusion

MAX_STEPS = 5_000  # conditions tried
SOME_STEPS = 1_000
FEW_STEPS = 200
MAX_UNIT_STEPS = 30_000  # after which each search gets only a few
MAX_DERIVATION = 4  # macros that are given a value by way of others

# What has been chosen for each macro, by its name and the number of its sources that have gone by.
_Choices: TypeAlias = dict[tuple[str, int], Macro | None]
# Gives each way to extend the choices so that something holds.
_Demand: TypeAlias = Callable[[_Choices], Iterator[_Choices]]


class UndecidedError(Exception):
    """The search was given up."""


class Solution(NamedTuple):
    changed: dict[str, int | None]
    kept: frozenset[str]  # the macros that must stay as they are in this walk


def solve(doubts: Doubts, enter: Sequence[Branch], leave: Sequence[Branch] = ()) -> Solution | None:
    """None if there are no such values. Raises `UndecidedError`."""
    if doubts.effort.steps > MAX_UNIT_STEPS:
        return _Solver(doubts, FEW_STEPS, is_direct=True).solve(enter, leave)
    with suppress(UndecidedError):
        return _Solver(doubts, SOME_STEPS).solve(enter, leave)
    # A header of settings may have hundreds of ways to define an option that a user would simply give.
    return _Solver(doubts, MAX_STEPS, is_direct=True).solve(enter, leave)


def is_possible(doubts: Doubts, branch: Branch, truth: bool = True) -> bool:
    """Whether some variant may take a branch, or else leave it. In doubt, it may."""
    if branch.is_taken == truth or doubts.is_settled:
        return branch.is_taken == truth
    # Once the outer arms are taken, their own macros may make a difference.
    key = branch.inclusion.order, branch.arm, truth, branch.is_within_reach
    if key not in doubts.effort.possible:
        try:
            is_barred = truth and branch.outer is not None and not is_possible(doubts, branch.outer)
            enter, leave = ([branch], []) if truth else ([], [branch])
            doubts.effort.possible[key] = (
                not is_barred and _Solver(doubts, FEW_STEPS).solve(enter, leave) is not None
            )
        except UndecidedError:
            doubts.effort.possible[key] = True
    return doubts.effort.possible[key]


def _defines(arm: Arm, name: str) -> bool:
    return any(arm.start < part.start < arm.limit for part in arm.file.definitions.get(name, ()))


def _never(choices: _Choices) -> Iterator[_Choices]:
    return iter(())


def _all_of(demands: Sequence[_Demand], choices: _Choices) -> Iterator[_Choices]:
    """Backtracks without recursion, since a conditional may have thousands of arms."""
    ways = [iter([choices])]
    while ways:
        if (chosen := next(ways[-1], None)) is None:
            ways.pop()
        elif len(ways) > len(demands):
            yield chosen
        else:
            ways.append(demands[len(ways) - 1](chosen))


class _Solver:
    def __init__(self, doubts: Doubts, steps: int, is_direct: bool = False) -> None:
        """With `is_direct`, a macro that can be given a value is not given one by way of others."""
        self._is_direct = is_direct
        self._doubts = doubts
        self._steps_left = steps
        self._is_cut_short = False  # a macro lay too deep to be followed

    def solve(self, enter: Sequence[Branch], leave: Sequence[Branch]) -> Solution | None:
        demands = [demand for branch in enter for demand in self.entering(branch, 0)]
        demands += [partial(self.leaving, branch, "", 0) for branch in leave]
        choices = next(_all_of(demands, {}), None)
        if choices is None and self._is_cut_short:
            raise UndecidedError
        if choices is None:
            return None
        first = {name: macro for (name, passed), macro in choices.items() if not passed}
        changed = {
            name: macro for name, macro in first.items() if macro is not self._doubts.first_value(name)
        }
        values = {name: int(macro.replacement) if macro else None for name, macro in changed.items()}
        return Solution(values, frozenset(first.keys() - changed))

    def entering(self, branch: Branch, depth: int) -> list[_Demand]:
        """The innermost condition first, as it is the likeliest to be impossible."""
        demands: list[_Demand] = []
        for inclusion, arm in branch.chain():
            if arm in unreal_arms(inclusion.file) and arm not in inclusion.taken:
                return [_never]
            if not inclusion.system and not arm.is_guard:
                demands += self._deciding(inclusion, arm, depth)
            if _never in demands[-1:]:
                return [_never]
        return demands

    def leaving(self, branch: Branch, name: str, depth: int, choices: _Choices) -> Iterator[_Choices]:
        """By way of an arm that does not define `name`."""
        for inclusion, arm in branch.chain():
            for other in arm.siblings if not inclusion.system else ():
                if (
                    other is not arm
                    and other not in unreal_arms(inclusion.file)
                    and not _defines(other, name)
                ):
                    yield from _all_of(self._deciding(inclusion, other, depth), choices)

    def _deciding(self, inclusion: Inclusion, arm: Arm, depth: int) -> list[_Demand]:
        demands: list[_Demand] = []
        for each in (arm, *reversed(arm.earlier)):
            demands.append(
                partial(self._making, formula_of(each), each is arm, Branch(inclusion, each), depth)
            )
            if not self._may_be_met(demands[-1], (inclusion, each, each is arm), depth):
                return [_never]
        return demands

    def _may_be_met(self, demand: _Demand, key: tuple[Inclusion, Arm, bool], depth: int) -> bool:
        """By itself. Most conditions can go only one way, and are asked about again and again."""
        known = self._doubts.can_be
        if key not in known and not depth:
            is_met = next(demand({}), None) is not None
            if not is_met and self._is_cut_short:  # that proves nothing to a later search
                return False
            known[key] = is_met
        return known.get(key, True)

    def _making(
        self, formula: Formula, truth: bool, where: Branch, depth: int, choices: _Choices
    ) -> Iterator[_Choices]:
        if isinstance(formula, Not):
            return self._making(formula.inner, not truth, where, depth, choices)
        if isinstance(formula, Atom):
            return self._making_atom(formula, truth, where, depth, choices)
        if formula.needs_all == truth:
            return _all_of(
                [partial(self._making, part, truth, where, depth) for part in formula.parts], choices
            )
        return self._making_one(formula.parts, truth, where, depth, choices)

    def _making_one(
        self, parts: list[Formula], truth: bool, where: Branch, depth: int, choices: _Choices
    ) -> Iterator[_Choices]:
        """A part that holds already comes first, so that no macro is changed without need."""
        for part in sorted(parts, key=lambda part: self._holds(part, where, choices) != truth):
            for chosen in self._making(part, truth, where, depth, choices):
                yield chosen
                if not any(self._doubts.is_free(name) or passed for name, passed in chosen.keys() - choices):
                    return  # it cost nothing, so no other way can be better

    def _holds(self, formula: Formula, where: Branch, choices: _Choices) -> bool:
        if isinstance(formula, Not):
            return not self._holds(formula.inner, where, choices)
        if isinstance(formula, Atom):
            return self._evaluate(formula, where, choices)[0]
        return (all if formula.needs_all else any)(
            self._holds(part, where, choices) for part in formula.parts
        )

    def _evaluate(self, atom: Atom, where: Branch, choices: _Choices) -> tuple[bool, _Choices]:
        """With the present values of the macros that it read, as far as nothing is chosen for them."""
        self._steps_left -= 1
        self._doubts.effort.steps += 1
        if self._steps_left < 0:
            raise UndecidedError
        doubts, point = self._doubts, where.point
        unchosen: _Choices = {}

        def ask(name: str) -> Macro | None:
            sources = doubts.sources(name, point)
            key = (
                name,
                len(sources)
                if any(source.branch.is_taken for source in sources) or (name, len(sources)) in choices
                else 0,
            )
            return choices[key] if key in choices else unchosen.setdefault(key, doubts.value(name, point))

        truth, read = doubts.truth(atom, where, ask)
        return truth, {key: macro for key, macro in unchosen.items() if key[0] in read}

    def _making_atom(
        self, atom: Atom, truth: bool, where: Branch, depth: int, choices: _Choices
    ) -> Iterator[_Choices]:
        found, unchosen = self._evaluate(atom, where, choices)
        if found == truth:
            keeping = self._keeping(unchosen, depth)
            yield from _all_of(keeping, choices | unchosen)
            if atom.tests and not keeping:  # no other value would do anything that this does not
                return
        for (name, passed), present in unchosen.items():
            for chosen, demands in self._other_values(name, atom, where, depth, choices):
                for met in self._making_atom(atom, truth, where, depth, chosen):
                    yield from _all_of(demands(), met)
            choices = choices | {(name, passed): present}

    def _keeping(self, unchosen: _Choices, depth: int) -> list[_Demand]:
        """What it takes to keep the definitions that this variant's values brought about."""
        doubts, demands = self._doubts, []
        for name, passed in unchosen if doubts.assumed and not depth else ():
            taken = [each.branch for each in doubts.sources(name)[:passed] if each.branch.is_taken]
            if taken and not tested_for(taken[-1]).isdisjoint(doubts.assumed):
                demands += self.entering(taken[-1], depth + 1)
        return demands

    def _other_values(
        self, name: str, atom: Atom, where: Branch, depth: int, choices: _Choices
    ) -> Iterator[tuple[_Choices, Callable[[], list[_Demand]]]]:
        """Each with what it takes. The tree's own definitions come first."""
        doubts = self._doubts
        sources = doubts.sources(name, where.point)
        key, taken = (name, len(sources)), [source for source in sources if source.branch.is_taken]
        if depth == MAX_DERIVATION:
            arms = (arm for source in sources for _, arm in source.branch.chain())
            self._is_cut_short |= any(not arm.is_guard for arm in arms)
        if taken and depth == MAX_DERIVATION:
            return

        def letting_win(source: Source | None) -> list[_Demand]:
            later = [each for each in taken if source is None or each.point > source.point]
            demands = self.entering(source.branch, depth + 1) if source else []
            return demands + [
                partial(self.leaving, each.branch, "" if source else name, depth + 1) for each in later
            ]

        is_given = self._is_direct and not taken and doubts.is_free(name)
        for source in reversed(sources) if depth < MAX_DERIVATION and not is_given else ():
            if [source] != taken[-1:]:
                yield choices | {key: source.macro}, partial(letting_win, source)
        for macro in [choices[name, 0]] if (name, 0) in choices else self._first_values(name, atom):
            if taken or macro is not doubts.first_value(name):
                yield choices | {key: macro, (name, 0): macro}, partial(letting_win, None)

    def _first_values(self, name: str, atom: Atom) -> list[Macro | None]:
        """A number is split at the values that it is compared with."""
        values = [self._doubts.first_value(name)]
        if self._doubts.is_free(name):
            signs = (1, -1) if "-" in atom.text else (1,)
            near = [sign * number + step for number in atom.numbers for sign in signs for step in (0, 1, -1)]
            numbers: list[int | None] = [None, 1] if atom.tests else [None, 1, *near, 2**31 - 1]
            if name.endswith(")"):
                numbers = [1, 0, *near]
            elif name in VERSIONS and values[0]:
                present = int(values[0].replacement.rstrip("L"))
                numbers = [number for number in near if number > present]
            values += [None if number is None else built_in(name, f" {number}") for number in numbers]
        return list(dict.fromkeys(values))
