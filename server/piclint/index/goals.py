"""What the variants of a unit must cover: each arm that holds asm, and each way to make up a statement."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Set
from functools import cached_property
from itertools import product, takewhile
from math import prod
from typing import NamedTuple

from piclint.index.doubts import Doubts
from piclint.index.formulas import are_opposite, negated, simplified
from piclint.index.history import END, Branch, Point
from piclint.index.inert import arms_with_assembly, is_inert
from piclint.index.routes import detours, earlier_routes
from piclint.index.solver import is_possible
from piclint.index.untaken import Untaken
from piclint.languages.c.triggers import asm_search
from piclint.languages.c.words import ASM
from piclint.preprocessor.includes import FRAGMENT_SUFFIXES
from piclint.preprocessor.parts import Arm, Definitions, Directive, Text
from piclint.preprocessor.search import Search
from piclint.preprocessor.walk import Inclusion

MAX_COMBINATIONS = 6  # of the choices in one statement; with more, each is tried by itself
MAX_COMBINATIONS_FOR_FIX = 32  # with more, no fix is safe
MAX_PIECES = 4  # of a declaration, on either side of its name
_SPECIFIERS = re.compile(r"[^;{}=]*")


class Goal(NamedTuple):
    """A variant to read. The first arm is what it is about."""

    enter: tuple[Branch, ...]
    leave: tuple[Branch, ...] = ()
    is_site: bool = False  # otherwise it only reads known asm in another way

    @property
    def key(self) -> object:
        """The same in every walk."""
        return frozenset([branch.arm for branch in self.enter]), frozenset(
            [branch.arm for branch in self.leave]
        )

    @property
    def key_by_route(self) -> object:
        """What one reading of a file cannot come to, another may."""
        return self.key, tuple(branch.inclusion.order for branch in self.enter if self.is_site)

    @property
    def is_met(self) -> bool:
        return all(branch.is_taken for branch in self.enter) and not any(b.is_taken for b in self.leave)


class Reach(NamedTuple):
    """What one statement depends on."""

    inclusion: Inclusion
    start: int  # in that file
    end: int
    macros: frozenset[str]
    symbols: frozenset[str] = frozenset()
    declaring: frozenset[str] = frozenset()  # the macros in the declarations of those
    is_file: bool = False

    @property
    def branch(self) -> Branch:
        return Branch(self.inclusion, None if self.is_file else self.inclusion.file.arm_at(self.start))


# The ways in which one thing can be, each as a goal. The present one is among them.
Choice = tuple[Goal, ...]


class Goals:
    """For one walk."""

    def __init__(self, doubts: Doubts, scope: Set[str] | None) -> None:
        """`scope` has the files whose asm is wanted. None is for all."""
        self.doubts = doubts
        self.uncombined: set[Reach] = set()  # statements with too many choices to try them together
        self._walk = doubts.walk
        self._scope = scope
        self._possible: dict[Branch, bool] = {}
        self._untaken = Untaken(doubts.walk, self._is_possible)
        self._choices: dict[tuple[str, Point], Choice] = {}

    @cached_property
    def inclusions(self) -> list[Inclusion]:
        """Those in scope. No index can tell what a computed include leads to, so that is in scope too."""
        chosen: dict[Inclusion, None] = {}
        for each in self._walk.own_inclusions:
            is_computed = each.route and not each.route.directive.header and each.route.directive.start >= 0
            if self._scope is None or each.file.path in self._scope or is_computed:
                chosen[each] = None
        return list(chosen)

    def sites(self) -> Iterator[Goal]:
        """The arms that hold asm or lead to some, the deepest first."""
        holding = [branch for inclusion in self.inclusions for branch in self._holding_asm(inclusion)]
        if not self.doubts.is_settled:
            holding += self._untaken.leading_to_asm(self._scope, self.inclusions)
        for branch in holding:
            yield Goal((branch,), is_site=True)
        for branch in dict.fromkeys(filter(None, map(_first_untaken, holding))):
            yield Goal((branch,), is_site=True)
        if not self._walk.main.assembly and not self.doubts.is_settled:
            yield from (goal for each in self.inclusions for goal in self._unexpanded(each))
            for branch in self.ruled_out:
                yield from around(branch, self.doubts)

    def variations(self, reach: Reach, is_for_fix: bool = False) -> Iterator[Goal]:
        """The other ways in which a statement may read."""
        inner, outer = self._choices_in(reach)
        limit = MAX_COMBINATIONS_FOR_FIX if is_for_fix else MAX_COMBINATIONS
        combines = prod(map(len, inner)) <= limit and not reach.is_file
        if not combines and not reach.is_file and sum(len(choice) > 1 for choice in inner) > 1:
            self.uncombined.add(reach)
        for choice in (*inner, *outer):
            yield from (goal._replace(enter=(*goal.enter, reach.branch)) for goal in choice)
        for goals in product(*inner) if combines and inner[1:] else ():
            entered = [branch for goal in goals for branch in goal.enter]
            yield Goal((*entered, reach.branch), tuple(branch for goal in goals for branch in goal.leave))

    def deciding(self, reach: Reach) -> list[Branch]:
        """The arms that this walk took, and in whose place others would change the statement."""
        inner, outer = self._choices_in(reach)
        branches = {
            branch for choice in (*inner, *outer) for goal in choice for branch in (*goal.enter, *goal.leave)
        }
        conditionals = {
            (inclusion, arm.siblings[0]) for branch in branches for inclusion, arm in branch.chain()
        }
        taken = (Branch(inclusion, arm) for inclusion, first in conditionals for arm in first.siblings)
        return sorted((branch for branch in taken if branch.is_taken), key=lambda branch: branch.point)

    def keeping(self, reach: Reach) -> Iterator[str]:
        """The conditions under which the macros that lead to a statement are defined as they are here."""
        doubts, held, avoided = self.doubts, list[str](), list[Branch]()
        for name in sorted(self._with_sites(reach.macros)) if not reach.is_file else ():
            for point, branch, _ in reversed(doubts.sources(name, (*reach.inclusion.order, reach.start))):
                if branch.is_taken:
                    held += doubts.terms(branch) or ()
                    is_from_includer = point < reach.inclusion.order and not branch.inclusion.file.guard
                    avoided += earlier_routes(reach.inclusion, point, doubts) if is_from_includer else []
                    break
                avoided.append(branch)
        yield from held
        given = {*held, *(doubts.terms(reach.branch) or ())} if avoided else set()
        ways = (tuple(term for term in doubts.terms(each) or () if term not in given) for each in avoided)
        open_ways = (way for way in ways if not any(are_opposite(a, b) for a in way for b in given))
        yield from map(negated, simplified(filter(None, open_ways)))

    @property
    def ruled_out(self) -> list[Branch]:
        """The arms that would have borne on asm, and that no variant takes on this target."""
        return [branch for branch, is_possible in self._possible.items() if not is_possible]

    def _is_possible(self, branch: Branch) -> bool:
        if branch not in self._possible:
            self._possible[branch] = is_possible(self.doubts, branch)
        return self._possible[branch]

    def _holding_asm(self, inclusion: Inclusion) -> Iterator[Branch]:
        file = inclusion.file
        if file.assembly:
            arms: Iterable[Arm | None] = arms_with_assembly(file)
        else:
            arms = (text.arm for text, _ in self._triggers_in(inclusion))
            if inclusion.route is None and file.path.endswith(
                FRAGMENT_SUFFIXES
            ):  # its macros are read unused
                definitions = (part for part in file.parts if isinstance(part, Definitions))
                arms = [*arms, *(part.arm for part in definitions if not ASM.isdisjoint(part.code_words))]
        return (Branch(inclusion, arm) for arm in dict.fromkeys(arms) if arm)

    def _triggers_in(self, inclusion: Inclusion) -> Iterator[tuple[Text, set[str]]]:
        search = self._search
        for text in inclusion.file.texts if search.among(inclusion.file.words) else ():
            if search.among(text.words) and (found := search.among(text.code_words)):
                yield text, set[str]().union(*found.values())

    @cached_property
    def _search(self) -> Search:
        return asm_search(self._walk)

    def _unexpanded(self, inclusion: Inclusion) -> Iterator[Goal]:
        """The definitions under which a macro that live text uses would lead to asm."""
        for text, names in self._triggers_in(inclusion):
            here, queue = Branch(inclusion, text.arm), sorted(names)
            for name in queue if here.is_within_reach and is_possible(self.doubts, here) else ():
                choice = self._definitions(name, (*inclusion.order, text.start))
                for source in self.doubts.sources(name, (*inclusion.order, text.start)):
                    leads_to = self._search.among(source.macro.words) if source.macro else {}
                    queue += sorted(set[str]().union(*leads_to.values()).difference(queue))
                    for goal in choice if leads_to else ():
                        if goal.enter[0] == source.branch:
                            yield Goal((*goal.enter, here), goal.leave, is_site=True)

    def _choices_in(self, reach: Reach) -> tuple[list[Choice], list[Choice]]:
        """Those in its own text and macros, and those in the declarations of what it names."""
        if self.doubts.is_settled:
            return [], []
        inclusion, point = reach.inclusion, END if reach.is_file else (*reach.inclusion.order, reach.start)
        if reach.is_file:
            held = (
                (each, arm) for each in self._walk.own_inclusions for arm in arms_with_assembly(each.file)
            )
            defined = (
                name
                for each in self._walk.own_inclusions
                for name in each.file.definitions.keys() & reach.macros
            )
            macros = frozenset(defined) | self._untaken.defined_among(reach.macros)
        else:
            arms, macros = inclusion.file.arms, reach.macros - self._with_sites(reach.macros)
            first, last = (
                bisect_left(arms, at, key=lambda arm: arm.start) for at in (reach.start, reach.end)
            )
            held = ((inclusion, arm) for arm in arms[first:last])
        inner = [*self._conditionals(held), *(self._definitions(name, point) for name in sorted(macros))]
        outer = [
            *self._mentioning(reach.symbols),
            *(self._definitions(name, END) for name in sorted(reach.declaring)),
        ]
        return _distinct(inner), _distinct(outer)

    def _with_sites(self, names: frozenset[str]) -> set[str]:
        """Their definitions with asm are goals already, and those without make no statement."""

        def has_keyword(name: str) -> bool:
            macros = [source.macro for source in self.doubts.sources(name) if source.macro]
            return all(not ASM.isdisjoint(macro.words) or '"' not in macro.replacement for macro in macros)

        return set(filter(has_keyword, names & self._search.triggers))

    def _conditionals(self, arms: Iterable[tuple[Inclusion, Arm | None]]) -> Iterator[Choice]:
        """Generated code repeats one conditional for every instruction, and the first speaks for all."""
        distinct: dict[object, Branch] = {}
        for first in dict.fromkeys(Branch(inclusion, arm.siblings[0]) for inclusion, arm in arms if arm):
            if first.arm and not first.arm.is_guard:
                conditions = tuple((arm.kind, arm.text) for arm in first.arm.siblings)
                words = sorted({word for arm in first.arm.siblings for word in arm.words})
                passed = tuple(len(self.doubts.sources(word, first.point)) for word in words)
                distinct.setdefault((first.outer, conditions, passed), first)
        for inclusion, arm in distinct.values():
            branches = (Branch(inclusion, each) for each in (arm.siblings if arm else ()))
            yield tuple(Goal((branch,)) for branch in branches if self._is_possible(branch))

    def _mentioning(self, symbols: frozenset[str]) -> Iterator[Choice]:
        """The conditionals in and around their declarations, and around the includes that lead there."""
        arms: list[tuple[Inclusion, Arm | None]] = []
        for each in self._walk.own_inclusions if symbols else ():
            file = each.file
            for at, text in enumerate(file.texts if not symbols.isdisjoint(file.words) else ()):
                if not symbols.isdisjoint(text.words) and not symbols.isdisjoint(text.code_words):
                    pieces = _with_loose_ends(file.texts, at)
                    arms += (pair for piece in pieces for pair in Branch(each, piece.arm).chain())
            parts = file.parts if "visibility" in file.words and "pragma" in file.words else ()
            arms += [(each, p.arm) for p in parts if isinstance(p, Directive) and "GCC visibility" in p.text]
        return self._conditionals(arms)

    def _definitions(self, name: str, point: Point) -> Choice:
        """One goal for each definition that may be in force at a point."""
        sources = self.doubts.sources(name, point)
        key = name, sources[-1].point if sources else ()
        if key not in self._choices:
            goals: dict[str, Goal] = {}
            later: tuple[Branch, ...] = ()
            are_inert = all(is_inert(source.macro) for source in sources if source.macro)
            for _, branch, macro in reversed(sources):
                if macro and (branch.is_taken or not are_inert) and self._is_possible(branch):
                    is_current = branch.is_taken and not later
                    if is_current or macro.replacement not in goals:
                        goals[macro.replacement] = Goal((branch,), later)
                if branch.is_taken:
                    if not is_possible(self.doubts, branch, False):
                        break
                    later += (branch,)
            self._choices[key] = (
                *goals.values(),
                *(Goal((branch,)) for branch in self._untaken.defining(name)),
            )
        return self._choices[key]


def around(barred: Branch, doubts: Doubts) -> Iterator[Goal]:
    return (Goal((taken,), (avoided,)) for taken, avoided in detours(barred, doubts))


def _with_loose_ends(texts: list[Text], at: int) -> Iterator[Text]:
    """A text, and the short ones beside it that are no whole declaration, such as `static`."""
    yield texts[at]
    for side in reversed(texts[max(at - MAX_PIECES, 0) : at]), texts[at + 1 : at + 1 + MAX_PIECES]:
        yield from takewhile(lambda text: _SPECIFIERS.fullmatch(text.code), side)


def _distinct(choices: list[Choice]) -> list[Choice]:
    return list(
        dict.fromkeys(choice for choice in choices if choice[1:] or (choice and not choice[0].is_met))
    )


def _first_untaken(branch: Branch) -> Branch | None:
    """The outermost arm on the way there that this walk did not take."""
    untaken = [Branch(inclusion, arm) for inclusion, arm in branch.chain() if arm not in inclusion.taken]
    return untaken[-1] if untaken else None
