"""One unit's check as a worker gets it, and what comes back."""

from dataclasses import dataclass, field

from piclint.engine.inputs import Inputs
from piclint.engine.sightings import Sightings
from piclint.model.build import Build
from piclint.model.findings import Finding, Unchecked, Witness
from piclint.model.source import InputError
from piclint.model.unit import Assumptions, Branch


@dataclass(frozen=True)
class Job:
    path: str
    builds: tuple[Build, ...]  # one for each target, stated or guessed
    rules: tuple[str, ...]
    assumptions: Assumptions = ()
    # For a unit that is read only as the context of files that it includes: those files.
    only: frozenset[str] | None = None


@dataclass
class Result:
    findings: list[Finding] = field(default_factory=list)
    unchecked: list[Unchecked] = field(default_factory=list)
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
    # For the cache: the files that this job was the first in its process to open, and whether they and the
    # job are all that the result depends on.
    inputs: Inputs | None = None
    repeatable: bool = False
