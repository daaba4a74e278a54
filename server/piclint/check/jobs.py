"""One unit's check as a worker gets it, and what comes back."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from piclint.check.shelves import Novelty, Share
from piclint.check.sightings import Sightings
from piclint.fixes.readers import Witness
from piclint.model.build import Build
from piclint.model.findings import Finding, Skipped, Unchecked
from piclint.model.source import InputError
from piclint.model.unit import Assumptions, Branch, Trail

if TYPE_CHECKING:
    from piclint.check.inputs import Inputs


@dataclass(frozen=True)
class Job:
    path: str
    builds: tuple[Build, ...]  # one for each target, stated or guessed
    rules: tuple[str, ...]
    assumptions: Assumptions = ()
    # For a unit that is read only as the context of files that it includes: those files.
    only: frozenset[str] | None = None


@dataclass(slots=True, repr=False, eq=False)
class Result:
    """What one job came to."""

    findings: list[Finding] = field(default_factory=list)
    unchecked: list[Unchecked] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    errors: list[InputError] = field(default_factory=list)
    witnesses: list[Witness] = field(default_factory=list)
    sightings: Sightings = field(default_factory=Sightings)
    # Statements, by a number that is the same in every unit and on every target.
    checked: set[int] = field(default_factory=set)
    foreign: set[int] = field(default_factory=set)
    targets: set[str] = field(default_factory=set)  # those that some statement was checked for
    guessed: bool = False  # some statement rests on guessed macros
    included: set[str] = field(default_factory=set)
    mentioned: set[str] = field(default_factory=set)
    # As in `Unit`, with the target.
    taken: set[tuple[str, Branch]] = field(default_factory=set)
    untaken: dict[tuple[str, Branch], Assumptions] = field(default_factory=dict)
    shared: "Share[Part] | None" = None  # what headers add to all of the above
    # For the cache: the files that this job read or rests on, and whether they and the job are all that the
    # result depends on.
    inputs: "Inputs | None" = None
    repeatable: bool = False

    def whole(self, novelty: Novelty | None = None) -> "Result":
        """With the shared parts among its own fields; with a `novelty`, only those that are new to it."""
        parts = list((novelty or Novelty()).parts(self.shared)) if self.shared else []
        if not parts:
            return self
        whole = Result()
        groups = []
        for part in parts:
            if isinstance(part, Group):
                groups.append(part)
            elif isinstance(part, Witness):
                whole.witnesses.append(part)
            else:
                whole.add_trail(*part)
        # The order on a shelf depends on which units its process happened to get.
        for group in sorted(groups, key=lambda group: group.header):
            whole._add(group.result)
        whole._add(self)
        return whole

    def add_trail(self, target: str, trail: Trail) -> None:
        self.included |= trail.included
        self.unchecked += trail.unchecked
        self.taken.update([(target, branch) for branch in trail.taken])
        for branch, values in trail.untaken:
            self.untaken[target, branch] = min(values, self.untaken.get((target, branch), values), key=repr)

    def _add(self, other: "Result") -> None:
        self.findings += other.findings
        self.unchecked += other.unchecked
        self.errors += other.errors
        self.witnesses += other.witnesses
        self.sightings.update(other.sightings)
        self.checked |= other.checked
        self.foreign |= other.foreign
        self.targets |= other.targets
        self.guessed |= other.guessed
        self.included |= other.included
        self.mentioned |= other.mentioned
        self.taken |= other.taken
        self.untaken |= other.untaken


class Group(NamedTuple):
    """What one header's statements came to, on all of a job's targets."""

    header: str
    result: Result


# A trail comes with its target.
Part: TypeAlias = tuple[str, Trail] | Group | Witness
