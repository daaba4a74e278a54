"""Which decisions of a walk rest on macros that are not known, and under what condition each arm is built."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import TypeAlias

from piclint.index.formulas import Atom, Formula, Not, formula_of, negated
from piclint.index.history import Branch, Evaluations, History, Point, tested_for
from piclint.index.names import Stance, asks_for_other, is_option, stance
from piclint.index.unreal import unreal_arms
from piclint.index.untaken import own_include
from piclint.languages.c.triggers import asm_search
from piclint.model.predefined import Predefined
from piclint.preprocessor.conditions import QUERIES
from piclint.preprocessor.macros import Macro
from piclint.preprocessor.parts import Arm, ScannedFile, Text, once_per_file
from piclint.preprocessor.walk import Inclusion, Route, Walk
from piclint.targets import TARGETS

MAX_SWITCHES = 2  # with more behind it, a macro's own name says more
MAX_DERIVATION = 40  # macros that depend on one another
VERSIONS = ("__GNUC__", "__cplusplus", "__STDC_VERSION__")  # later ones than are predefined are tried too

# Conditions that must all hold, as C spells them. With none it is certain, and None is for never.
Terms: TypeAlias = tuple[str, ...] | None

_PLAIN_NAMES = ("linux", "unix", "i386", "sun")  # the only predefined macros with no underscore
_BINDING = {"static", "extern", "__attribute__"}
_NUMBER = re.compile(r"\s+\(?-?\d\w*\)?\s*(/[/*].*)?", re.DOTALL)


@dataclass
class Effort:
    """The solver's, for all the variants of a unit."""

    steps: int = 0
    possible: dict[object, bool] = field(default_factory=dict)  # what it has found out about branches
    evaluations: Evaluations = field(default_factory=dict)


class Doubts(History):
    def __init__(self, walk: Walk, effort: Effort) -> None:
        super().__init__(walk, effort.evaluations)
        self.effort = effort
        self._target = TARGETS[walk.build.target]
        self._stated = {name.partition("(")[0] for name, _ in walk.build.macros}
        self.assumed = dict(walk.variant.assumptions)
        self.can_be: dict[tuple[Inclusion, Arm, bool], bool] = {}  # the solver's: may a condition be so?
        self._terms: dict[Branch, Terms] = {}
        self._residues: dict[tuple[Inclusion, Arm, bool], Terms] = {}
        self._depth = 0

    @cached_property
    def is_settled(self) -> bool:
        """Whether the unit has no other variant."""
        walk = self.walk
        if walk.header_missing or not walk.build.configured:
            return False
        arms = chain(self._querying_arms(), self._unknown_arms())
        return not any(self._may_bear_on_asm(each) for arm in arms for each in arm.siblings)

    def _unknown_arms(self) -> Iterator[Arm]:
        """Those that test a predefined macro which the flags leave open, by themselves or through macros."""
        files = [each.file for each in self.walk.own_inclusions]
        names = set[str]().union(*(_unknown_in(file, self.walk.predefined) for file in files)) - self._stated
        fresh = names
        while fresh:
            indexes = (file.macro_index for file in files)
            users = (
                m for index in indexes for word in fresh & index.words for m in index.by_word.get(word, ())
            )
            fresh = {macro.name for macro in users} - names
            names = names | fresh
        for file in (file for file in files if not names.isdisjoint(file.tested)):
            yield from (arm for arm in file.arms if not names.isdisjoint(arm.words))

    def _querying_arms(self) -> Iterator[Arm]:
        """Those that ask what the compiler has, by themselves or through a macro."""
        names, files = QUERIES.keys() - {"__has_include"}, [each.file for each in self.walk.own_inclusions]
        for index in (file.macro_index for file in files):
            mentioned = names & index.words
            names |= {macro.name for word in mentioned for macro in index.by_word.get(word, ())}
        for file in (file for file in files if not names.isdisjoint(file.tested)):
            yield from (
                arm for arm in file.arms if not arm.kind.endswith("def") and not names.isdisjoint(arm.words)
            )

    def _may_bear_on_asm(self, arm: Arm) -> bool:
        """Not if it holds only plain C, with no string that could be part of a template."""
        search = asm_search(self.walk)
        return any(
            not isinstance(part, Text)
            or arm.file.assembly
            or '"' in part.code
            or search.among(part.words)
            or part.words & _BINDING
            for part in arm.parts
        )

    @cached_property
    def _header_names(self) -> set[str]:
        """As in `#include CONFIG_FILE`, for which no value can be made up."""
        includes = (each for inclusion in self.walk.own_inclusions for each in inclusion.file.includes)
        return {each.text.strip() for each in includes if not each.header}

    @cached_property
    def routes(self) -> dict[str | None, list[Route]]:
        """By the file that they lead to, the includes in what was read, taken or not."""
        found: dict[str | None, list[Route]] = {}
        for inclusion in self.walk.own_inclusions:
            for directive in inclusion.file.includes:
                found.setdefault(own_include(self.walk, directive), []).append(Route(inclusion, directive))
        return found

    def terms(self, branch: Branch) -> Terms:
        if branch not in self._terms:
            self._terms[branch] = self._terms_within(branch)
            # An include that the guard made empty would have brought the same text.
            others = self.walk.repeats.get(branch.inclusion.file, ()) if branch.arm is None else ()
            if self._terms[branch] and any(self._is_certain(Branch.of(route)) for route in others):
                self._terms[branch] = ()
        return self._terms[branch]

    def is_free(self, name: str) -> bool:
        """Whether another variant may give it another value from the start."""
        if self._stance(name) not in (Stance.UNKNOWN, Stance.LIKELY):
            return False
        sources = [source for source in self.sources(name) if source.macro]
        if name in self.assumed or not sources or (self.walk.header_missing and is_option(name)):
            return True
        return any(
            name != branch.inclusion.file.guard
            and (_sets_default(branch.arm, macro) or bool(self.terms(branch)))
            for _, branch, macro in sources
            if not branch.inclusion.system and _is_flag(macro)
        )

    def barring(self, branch: Branch) -> set[str]:
        """The words of the conditions that keep every variant out of a branch."""
        conditions = (
            (inclusion, each, each is arm)
            for inclusion, arm in branch.chain()
            for each in (*arm.earlier, arm)
        )
        barred = [key[1].code_words for key in conditions if self._residue_of(*key) is None]
        return set().union(*barred) or tested_for(branch)

    def starts_undefined(self, name: str) -> bool:
        """In the first variant."""
        return self._stance(name) is Stance.UNKNOWN and name not in self.walk.predefined.values

    def _stance(self, name: str) -> Stance:
        walk, query = self.walk, name.partition("(")[0]
        if query in QUERIES:
            is_known = query == name or (query.startswith("__has_include") and self._is_found_for_sure(name))
            return Stance.OFF if is_known else Stance.UNKNOWN
        if query != name:
            is_open = walk.header_missing or not walk.build.configured
            return Stance.UNKNOWN if is_open and not asks_for_other(name, self._target) else Stance.OFF
        if name in self._stated or name in self._header_names:
            return Stance.OFF
        is_predefined = name in walk.initial and name not in self.assumed
        if walk.predefined.is_unknown(name):
            return Stance.LIKELY if is_predefined and not walk.build.configured else Stance.UNKNOWN
        if walk.build.configured and re.fullmatch(self._target.feature_macros, name):
            return Stance.OFF
        is_unstated = name in VERSIONS or (name == "__OPTIMIZE__" and walk.build.optimised is None)
        if is_unstated and not walk.build.configured and name in walk.initial:
            return Stance.LIKELY
        if is_predefined or (walk.build.configured and not walk.header_missing):
            return Stance.OFF
        return stance(name, self._target, walk.build.needs_pic if walk.header_missing else None)

    def _is_found_for_sure(self, query: str) -> bool:
        """What is installed here says nothing of a build that may be made elsewhere."""
        walk = self.walk
        path = walk.find(walk.main, query.partition("(")[2])
        return walk.build.configured or (
            path is not None and not path.startswith(walk.includes.system_folders)
        )

    def _is_certain(self, branch: Branch) -> bool:
        return self.terms(branch) == ()

    def _terms_within(self, branch: Branch) -> Terms:
        inclusion, arm = branch
        outer = self.terms(branch.outer) if branch.outer and not inclusion.system else ()
        if outer is None or arm is None or inclusion.system or self.is_settled:
            return outer if branch.is_taken else None
        unreal = unreal_arms(inclusion.file)
        terms = list(outer)
        for each in (*arm.earlier, arm):
            residue = self._residue_of(inclusion, each, each is arm)
            if (residue is None or arm in unreal) and not branch.is_taken:
                return None
            terms += () if residue is None or each in unreal else residue
        others = (each for each in arm.siblings if each is not arm and each not in unreal)
        is_the_only_way = not any(self._residue_of(inclusion, each, True) is not None for each in others)
        return outer if is_the_only_way else tuple(dict.fromkeys(terms))

    def _residue_of(self, inclusion: Inclusion, arm: Arm, truth: bool) -> Terms:
        key = inclusion, arm, truth
        if key not in self._residues:
            self._residues[key] = self._residue(formula_of(arm), truth, Branch(inclusion, arm))
        return self._residues[key]

    def _residue(self, formula: Formula, truth: bool, where: Branch) -> Terms:
        """What is left of a condition once all that is known has been put in."""
        if isinstance(formula, Not):
            return self._residue(formula.inner, not truth, where)
        if isinstance(formula, Atom):
            return self._atom_residue(formula, truth, where)
        needs_all, parts = formula.needs_all == truth, []
        for part in formula.parts:
            residue = self._residue(part, truth, where)
            if residue == (None if needs_all else ()):
                return residue
            parts += [residue] if residue else []
        if needs_all or len(parts) == 1:
            return tuple(term for part in parts for term in part)
        return (f"({' || '.join(' && '.join(part) for part in parts)})",) if parts else None

    def _atom_residue(self, atom: Atom, truth: bool, where: Branch) -> Terms:
        point = where.point
        found, read = self.truth(atom, where, lambda name: self.value(name, point))
        self._depth += 1
        try:
            is_doubted = self._depth > MAX_DERIVATION or any(
                self._is_doubted(name, point, where) for name in read
            )
        finally:
            self._depth -= 1
        if not is_doubted:
            return () if found == truth else None
        if switches := self._switches_behind(atom.tests, where):
            return switches if truth else (negated(switches),)
        return (atom.spelt(truth),)

    def _switches_behind(self, name: str | None, where: Branch) -> tuple[str, ...]:
        """If the tree defines a macro in one place, the conditions there are what a user can set."""
        if name is None or name in self.assumed or self.first_value(name) or self._depth > MAX_DERIVATION:
            return ()
        match [each for each in self.sources(name, where.point) if self.terms(each.branch) is not None]:
            case [source] if source.macro and len(terms := self.terms(source.branch) or ()) <= MAX_SWITCHES:
                return tuple(term for term in terms if term not in (self.terms(where.outer or where) or ()))
        return ()

    def _is_doubted(self, name: str, point: Point, where: Branch) -> bool:
        for _, branch, _ in reversed(self.sources(name, point)):
            terms = self.terms(branch)
            if branch.is_taken:
                return bool(terms) and not set(terms or ()) <= set(self.terms(where.outer or where) or ())
            if terms is not None:
                return True
        if name in self.assumed:
            return True
        is_trees_own = any(source.macro for source in self.sources(name))
        return self._stance(name) in (Stance.UNKNOWN, Stance.PROBED) and not is_trees_own


def _unknown_in(file: ScannedFile, predefined: Predefined) -> Iterator[str]:
    return filter(predefined.is_unknown, _reserved_words(file))


@once_per_file
def _reserved_words(file: ScannedFile) -> list[str]:
    """Those of its conditions and macros that may be the compiler's."""
    return [word for word in file.tested | file.macro_index.words if word[0] == "_" or word in _PLAIN_NAMES]


def _sets_default(arm: Arm | None, macro: Macro | None) -> bool:
    """As `#ifndef SIZE` and `#define SIZE 4` do."""
    return bool(arm and macro and arm.own_default is macro and _NUMBER.fullmatch(macro.replacement))


def _is_flag(macro: Macro | None) -> bool:
    """Only such a macro could as well come from the command line."""
    return bool(macro and (not macro.body.tokens or _NUMBER.fullmatch(macro.replacement)))
