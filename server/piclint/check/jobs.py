"""One unit's check as a worker gets it, and what comes back."""

import glob
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from piclint.check.inputs import Inputs
from piclint.check.ledger import Ledger
from piclint.check.occurrences import Whereabouts
from piclint.fixes.agreement import Reader
from piclint.fixes.verifying import Code
from piclint.index.contexts import Dependencies
from piclint.model.build import Assumptions, Build
from piclint.model.findings import Finding, Skipped, Unchecked
from piclint.model.source import InputError
from piclint.model.symbols import Linkage, Symbol
from piclint.platforms.elf.judge import binds_locally, linked


class Variant(NamedTuple):
    build: Build
    assumptions: Assumptions


@dataclass(frozen=True)
class Job:
    path: str
    builds: tuple[Build, ...]  # one for each target, stated or guessed
    rules: tuple[str, ...]
    proposes_fixes: bool = True
    scope: frozenset[str] | None = None  # the files whose asm is wanted; None is for all that it includes
    # For a unit outside what the user named, which is read as the context of some files: those files.
    only: frozenset[str] | None = None
    # With these, it reports nothing, but tells what every build would make of a fix, on these targets too.
    witness_on: tuple[str, ...] | None = None


@dataclass
class Lookups:
    """What the bindings of a job's symbols rest on, outside its unit."""

    answers: dict[tuple[str, tuple[object, ...]], object] = field(default_factory=dict)  # of `Facts`
    files: set[str] = field(default_factory=set)
    found: dict[tuple[str, str], Linkage] = field(default_factory=dict)  # by target and name


@dataclass(slots=True, repr=False, eq=False)
class Result:
    """What one job came to."""

    findings: list[Finding] = field(default_factory=list)
    unchecked: list[Unchecked] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    errors: list[InputError] = field(default_factory=list)
    ledger: Ledger = field(default_factory=Ledger)
    readers: list[Reader] = field(default_factory=list)
    # For a witness that proposes no fixes: by variant, what each statement comes to.
    codes: dict[Variant, set[Code]] = field(default_factory=dict)
    whereabouts: Whereabouts = field(default_factory=Whereabouts)
    # By a key that is the same in every unit and variant, how many statements it stands for.
    checked: dict[int, int] = field(default_factory=dict)
    variants: list[tuple[Build, Assumptions]] = field(default_factory=list)  # those in which some was checked
    included: set[str] = field(default_factory=set)
    left_out: set[tuple[str, str]] = field(default_factory=set)  # includes that no variant took: from, to
    dependencies: dict[str, Dependencies] = field(default_factory=dict)  # of the headers in scope
    every_use_matters: bool = False  # of some macro whose asm has no operands
    lookups: Lookups = field(default_factory=Lookups)
    # For the cache: the files that it read, and whether they and the job are all that it depends on.
    inputs: Inputs | None = None
    repeatable: bool = False

    @property
    def targets(self) -> set[str]:
        return {build.target for build, _ in self.variants}


def as_linked(build: Build, results: Iterable[Result]) -> Build:
    """With the bindings that a unit's results found, for judging its object, which shows none of them."""
    lookups = (each for result in results for each in result.lookups.found.items())
    found = {name: linkage for (target, name), linkage in lookups if target == build.target}
    symbols = (linked(Symbol(name), found.__getitem__) for name in sorted(found))
    patterns = ["!" * (not binds_locally(each, build)) + glob.escape(each.name) for each in symbols]
    is_symbolic = build.symbolic and not any(each.is_foreign for each in found.values())
    return replace(build, symbolic=is_symbolic, local_symbols=(*patterns, *build.local_symbols))
