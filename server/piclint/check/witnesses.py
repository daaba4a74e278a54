"""Asks the rest of the tree about the fixes: the other units and builds that read the edited text."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from piclint.check.jobs import Job, Result
from piclint.check.plan import Plan, Source
from piclint.check.workers import Workers
from piclint.fixes.agreement import Reader, Vetoes
from piclint.languages import GAS, NASM, C, is_fragment, language_of
from piclint.model.findings import Fact, Finding, Premise, Proposal
from piclint.model.source import InputError
from piclint.project.builds import Project
from piclint.project.files import read_or_empty
from piclint.project.includers import MAX_FILES_READ
from piclint.project.premises import unproven
from piclint.project.switches import defined_by_build, switched_on
from piclint.targets import TARGETS

MAX_WITNESSES = 100  # units that include one edited file

_DEFINES_ASM = re.compile(r'define\b(?:\\\r?\n|.)*(?:asm|")')
# Such a file serves both widths, whatever its folder is called.
_TESTS_WIDTH = re.compile(r"(?m)^[ \t]*#[ \t]*(el)?if.*\b_+(x86_64|amd64|i386|LP64|aarch64|arm)_*\b")


def _lightened(job: Job, claimed: set[str]) -> Job:
    """A NASM file need not be read for the sake of macros that are added to a file which it includes."""
    is_spared = language_of(job.path) is NASM and claimed.isdisjoint(job.only or ())
    return replace(job, proposes_fixes=False) if is_spared else job


def _what_is_unknown(job: Job, result: Result) -> str | None:
    if not result.repeatable:
        return f"`{os.path.basename(job.path)}` may read the same text, and could not be checked"
    for path, line in sorted((each.path, each.line) for each in result.unchecked if each.line)[:1]:
        return f"no build was read that takes the branch at {os.path.basename(path)}:{line}"
    return None


class Witnesses:
    def __init__(self, plan: Plan, workers: Workers) -> None:
        self.units: set[str] = set()  # the files that the check read on their own
        self.results: dict[Job, Result] = {}
        self._plan = plan
        self._workers = workers
        self._files = plan.surroundings.files
        self._vetoes: dict[Premise | str, str] = {}
        self._proven: set[Premise] = set()

    def about(self, findings: Iterable[Finding]) -> tuple[list[Reader], Vetoes]:
        """Only what could be a safe fix is worth asking about."""
        proposals = {each for finding in findings for each in finding.proposals if not each.doubts}
        paths = {edit.path for each in proposals for edit in each.edits}
        claimed = {path for each in proposals for (path, _), _ in each.claims}
        jobs = [_lightened(job, claimed) for job in self._jobs_for(paths)]
        self._hear(jobs)
        self._prove(proposals)
        return [reader for job in jobs for reader in self.results[job].readers], self._vetoes

    def _hear(self, jobs: Sequence[Job]) -> None:
        self.results.update(self._workers.run([job for job in jobs if job not in self.results]))
        for job in jobs:
            if reason := _what_is_unknown(job, self.results[job]):
                self._vetoes |= dict.fromkeys(job.only or (), reason)

    def _jobs_for(self, paths: set[str]) -> Iterator[Job]:
        """For each unit, one about its own file and one about all that it includes."""
        included: dict[tuple[str, Project], set[str]] = defaultdict(set)
        for path in sorted(paths):
            project = self._plan.project_of(path)
            yield from self._jobs(path, project, {path}) if path in self.units else ()
            for unit in self._includers(path, project):
                included[unit, project].add(path)
        for (unit, project), edited in included.items():
            yield from self._jobs(unit, project, edited)

    def _includers(self, path: str, project: Project) -> list[str]:
        search, name = self._plan.surroundings.search(project), os.path.basename(path)
        units = search.all_including(path)
        if len(units) > MAX_WITNESSES:
            self._vetoes[path] = f"more than {MAX_WITNESSES} units may include `{name}`, too many to read"
            return []
        if search.is_cut_short and is_fragment(path):
            self._vetoes[path] = f"only {MAX_FILES_READ:,} files were searched for includers of `{name}`"
        return [unit for unit in units if language_of(unit) in (C, GAS, NASM)]

    def _jobs(self, unit: str, project: Project, edited: set[str]) -> list[Job]:
        try:
            jobs = self._plan.jobs(unit, Source(project, named=True))
        except InputError as error:
            self._vetoes |= dict.fromkeys(edited, f"another unit may read the same text, but {error}")
            return []
        # Any other header may use an included file's macros.
        texts = (read_or_empty(self._files, path).text for path in edited - {unit})
        scope = None if any(map(_DEFINES_ASM.search, texts)) else frozenset([unit, *edited])
        is_shared = any(_TESTS_WIDTH.search(read_or_empty(self._files, p).text) for p in (unit, *edited))
        by_folder = None if is_shared else project.tree.targets_for(os.path.dirname(unit))
        targets = by_folder or tuple(TARGETS)
        return [replace(job, scope=scope, only=frozenset(edited), witness_on=targets) for job in jobs]

    def _prove(self, proposals: Iterable[Proposal]) -> None:
        open_by_project: dict[Project, set[Premise]] = {}
        for proposal in proposals:
            if fresh := proposal.premises - self._proven - self._vetoes.keys():
                open_by_project.setdefault(self._plan.project_of(proposal.edits[0].path), set()).update(fresh)
        for project, premises in open_by_project.items():
            search = self._plan.surroundings.search(project)
            switches = {each for each in premises if each.fact is Fact.BUILT_WITHOUT}
            words = {each for each in premises if each.fact is Fact.NO_MACRO}
            scripts = list(search.scripts()) if switches or words else []
            failed = dict(switched_on(switches, scripts))
            failed |= defined_by_build(words, scripts, search.named)
            if of_symbols := premises - switches - words:
                failed |= unproven(of_symbols, search.texts(), search.is_cut_short)
            self._vetoes.update(failed.items())
            self._proven |= premises - failed.keys()
