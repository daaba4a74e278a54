"""The files at one stage of fixing, and the repairs that lead to the next."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from piclint.check.jobs import Job, Result
from piclint.check.sources import SourceCheck
from piclint.model.findings import Finding, Fix


class Repair(NamedTuple):
    fix: Fix
    findings: list[Finding]

    @property
    def paths(self) -> set[str]:
        return {edit.path for edit in self.fix.edits}


@dataclass
class State:
    """The files at one stage of fixing, and what a check makes of them."""

    texts: dict[str, str]  # those that differ from the disk
    check: SourceCheck
    results: dict[Job, Result]  # the witnesses' too
    compared: dict[Job, Result] = field(default_factory=dict)  # their instructions

    def jobs_reading(self, paths: set[str]) -> list[Job]:
        return [job for job, result in self.results.items() if reads(job, result, paths)]


# Why the repairs that led from one state to the next must not stand, or None.
Objection: TypeAlias = Callable[[State, State, Sequence[Repair]], str | None]


def reads(job: Job, result: Result, paths: set[str]) -> bool:
    return job.path in paths or not paths.isdisjoint(result.included | result.lookups.files)
