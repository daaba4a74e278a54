"""One unit's check as a worker gets it, and what comes back."""

from dataclasses import dataclass, field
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
    # For the cache: the files that it read, and whether they and the job are all that it depends on.
    inputs: Inputs | None = None
    repeatable: bool = False

    @property
    def targets(self) -> set[str]:
        return {build.target for build, _ in self.variants}
