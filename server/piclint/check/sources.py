"""`piclint check`: from the paths that the user named to the report."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain
from typing import TypeVar

from piclint.check.accounts import Accounts
from piclint.check.jobs import Job, Result
from piclint.check.linkage.facts import Facts, Knowledge
from piclint.check.linkage.scripts import with_version_script
from piclint.check.merging import merge, with_when
from piclint.check.notes import notes
from piclint.check.plan import Plan, Source, Surroundings
from piclint.check.staleness import report_staleness
from piclint.check.surveying import Survey, Surveyor
from piclint.check.triage import triage
from piclint.check.witnesses import Witnesses
from piclint.check.workers import Workers
from piclint.fixes.agreement import with_fixes
from piclint.languages import NASM, language_of
from piclint.model.findings import Finding, Omission, Report, Skipped, Unchecked
from piclint.project.settings import Settings

Kind = TypeVar("Kind", bound=Omission)


class SourceCheck:
    def __init__(
        self,
        paths: Sequence[str],
        settings: Settings,
        workers: Workers,
        *,
        proposes_fixes: bool = True,
        known: Surroundings | None = None,
    ) -> None:
        """Raises `InputError` for a broken database.

        `known` is an editor's, which wants only what the one named file has a part in, and no ledger.
        """
        self.report = Report()
        self.survey = Survey()
        self._files = known.files if known else workers.checker.files
        self.plan = Plan(paths, settings, self._files, self.report, proposes_fixes, known)
        knowledge = self.plan.surroundings.linkage or Knowledge(self._files.unsaved, workers.store)
        self.facts = Facts(knowledge, self.plan.configuration, self.plan.project_of)
        workers.checker.link_by(self.facts)
        self.witnesses = Witnesses(self.plan, workers)
        self._workers = workers
        self._is_for_editor = known is not None
        self._is_excluded = cache(self.plan.is_excluded)

    @property
    def results(self) -> dict[Job, Result]:
        return self.survey.results

    def run(self, show: Callable[[list[Finding]], None] | None = None) -> Report:
        """`show` gets some findings as soon as they are final, in an order that never varies."""
        plan, shown = self.plan, set[Job]()
        jobs = {path: self._jobs(path) for path, source in plan.sources.items() if _may_be_unit(path, source)}

        def show_early(job: Job, result: Result) -> None:
            if show and job not in shown and result.findings:
                shown.add(job)
                self.witnesses.units.add(job.path)
                show(self._final(job, result))

        def survey() -> tuple[Survey, bool]:
            surveyor = Surveyor(plan, jobs, self._workers, show_early)
            found = surveyor.run()
            if not self._is_for_editor:
                found.omissions += list(Accounts(plan, found, surveyor.index, self._files).omissions())
            # The search for includers outside the scope lists folders, which no cache watches.
            return found, not plan.surroundings.includers

        self.survey = self._workers.remembered((jobs, plan.outline()), survey, self._renew)
        self.witnesses.units.update(job.path for job in self.results)
        for job in self.survey.early:
            if job in self.results:
                show_early(job, self.results[job])
        report = self._conclude()
        self.facts.known.rest()
        return report

    def _renew(self, survey: Survey) -> bool:
        """Runs the jobs that rest on more than source files, as those of NASM do."""
        before = {job: result for job, result in survey.results.items() if not result.repeatable}
        survey.results.update(self._workers.run(list(before)))
        return all(_coverage(result) == _coverage(survey.results[job]) for job, result in before.items())

    def _jobs(self, path: str) -> list[Job]:
        jobs = self.plan.jobs(path)
        return [replace(job, scope=frozenset([path])) for job in jobs] if self._is_for_editor else jobs

    def _final(self, job: Job, result: Result) -> list[Finding]:
        """The findings that no other job can change. A baseline is matched against all at once."""
        own = [f for f in merge(result.findings) if _paths(f) == {job.path}]
        # One search of the tree serves all premises.
        own = [f for f in own if not any(each.premises for each in f.proposals)]
        report = Report(self._settled(own, [result]))
        if self.plan.configuration.settings(job.path).baseline:
            return []
        triage(report, self.plan, {job: result.whereabouts}, set(), set(), self._files)
        return report.findings

    def _settled(self, findings: Iterable[Finding], results: Iterable[Result]) -> list[Finding]:
        kept = merge(f for f in findings if not (f.place and self._is_excluded(f.place.path)))
        kept = [with_version_script(each, self.facts, self.plan.configuration) for each in kept]
        others, vetoes = self.witnesses.about(kept)
        readers = (each for result in results for each in result.readers)
        return with_fixes(map(with_when, kept), chain(readers, others), vetoes)

    def _conclude(self) -> Report:
        report, survey, results = self.report, self.survey, self.results.values()
        report.findings = self._settled(
            (finding for result in results for finding in result.findings), results
        )
        omissions = [
            *report.unchecked,
            *survey.omissions,
            *(e for r in results for e in (*r.unchecked, *r.skipped)),
        ]
        if self.plan.sources and not survey.read and not self.plan.refused:  # the tree may have moved since
            reason = (
                "this database names none of the files to be checked; make it again, or check them without it"
            )
            omissions += [Unchecked(path, None, reason) for path in self.plan.databases]
        omissions = [entry for entry in omissions if not self._is_excluded(entry.path)]
        report.unchecked = _one_for_each_line(each for each in omissions if isinstance(each, Unchecked))
        report.skipped = _one_for_each_line(each for each in omissions if isinstance(each, Skipped))
        report.errors += {str(error): error for result in results for error in result.errors}.values()
        report.files = len(survey.read - {error.path for error in report.errors})
        report.statements = sum({key: n for result in results for key, n in result.checked.items()}.values())
        report.notes = list(notes(self.plan, self.results, report.findings))
        if not self._is_for_editor:
            report_staleness(report, self.plan, survey.read)
        whereabouts = {job: result.whereabouts for job, result in self.results.items()}
        triage(report, self.plan, whereabouts, survey.read, survey.marked, self._files)
        return report


def _may_be_unit(path: str, source: Source) -> bool:
    """Whether it may be read on its own: not where the build is known to have no use for that."""
    project = source.project
    if project.database is None or source.named or project.commands(path):
        return True
    return language_of(path) is NASM and not project.knows_nasm_files


def _coverage(result: Result) -> object:
    """All of a result that a survey goes by."""
    read = result.included, result.left_out, result.ledger, result.dependencies
    return read, result.unchecked, result.skipped, bool(result.checked), list(map(str, result.errors))


def _paths(finding: Finding) -> set[str]:
    """Of its place, and of all that its fixes need to agree on."""
    paths = {edit.path for proposal in finding.proposals for edit in proposal.edits}
    paths.update(mark[0] for each in finding.proposals for mark, _ in (*each.claims, *each.uses_written))
    return paths | {finding.place.path if finding.place else ""}


def _one_for_each_line(entries: Iterable[Kind]) -> list[Kind]:
    ordered = sorted(
        entries, key=lambda entry: (entry.path, entry.line or 0, entry.end_line or 0, entry.reason)
    )
    return list({(entry.path, entry.line): entry for entry in ordered}.values())
