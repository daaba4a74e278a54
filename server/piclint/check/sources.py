"""`piclint check`: units first, then what none of them included, then the branches that no guess took."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache

from piclint.check.jobs import Job, Result
from piclint.check.merging import merge
from piclint.check.notes import notes
from piclint.check.plan import Plan, Source, Surroundings
from piclint.check.shelves import Novelty
from piclint.check.triage import triage
from piclint.check.workers import Workers
from piclint.fixes.agreement import with_fixes
from piclint.languages import is_fragment
from piclint.model.findings import Report, Unchecked
from piclint.model.source import Files
from piclint.model.unit import Assumptions, Branch
from piclint.project.builds import Project
from piclint.project.includers import Includers
from piclint.project.settings import Settings

MAX_GUESS_ROUNDS = 12

_Branches = set[tuple[str, Branch]]


class SourceCheck:
    def __init__(
        self,
        paths: Sequence[str],
        settings: Settings,
        files: Files,
        workers: Workers,
        known: Surroundings | None = None,
    ) -> None:
        """Raises `InputError` for a broken database."""
        self.report = Report()
        self.plan = Plan(paths, settings, files, self.report, known)
        self._results: dict[Job, Result] = {}
        self._novelty = Novelty()  # of what was included
        self._files = files
        self._workers = workers
        self._included: set[str] = set()
        self._mentioned: set[str] = set()
        self._branches: dict[object, tuple[_Branches, _Branches]] = {}  # taken and untaken, for each file

    def run(self) -> Report:
        sources = self.plan.sources
        self._check(
            [
                job
                for path, source in sources.items()
                if self._is_unit(path, source)
                for job in self.plan.jobs(path, source)
            ]
        )
        self._check_in_context()
        self._check_alone()
        self._try_other_guesses()
        return self._conclude()

    def _is_unit(self, path: str, source: Source) -> bool:
        if source.project.database is not None:
            return bool(source.project.commands(path))
        return not is_fragment(path)

    def _check(self, jobs: list[Job]) -> None:
        for job, result in self._workers.run(jobs):
            self._results[job] = result
            if job.assumptions:
                self._drop_known_branches(job, result)
            if job.path in self._included and not job.assumptions and not self._is_compiled(job.path):
                continue
            # These are large, and only needed together.
            self._included |= result.whole(self._novelty).included - {job.path}
            self._mentioned |= result.mentioned
            result.included, result.mentioned = set(), set()

    def _drop_known_branches(self, job: Job, result: Result) -> None:
        """Generated code has tens of thousands, and each guess about its file meets them again."""
        taken, untaken = self._branches.setdefault((job.path, job.only), (set(), set()))
        result.taken = result.taken - taken
        result.untaken = {b: v for b, v in result.untaken.items() if b not in taken and b not in untaken}
        taken |= result.taken
        untaken.update(result.untaken)

    def _is_compiled(self, path: str) -> bool:
        source = self.plan.sources.get(path)
        return source is not None and bool(source.project.commands(path))

    def _check_in_context(self) -> None:
        """Files whose includers may lie outside what the user named."""
        includers = cache(lambda project: Includers(project, self._files))
        has_outside_units = cache(self._has_outside_units)
        wanted: dict[tuple[str, Project], set[str]] = defaultdict(set)
        for path, source in self.plan.sources.items():
            if path in self._included or self._is_compiled(path):
                continue
            if is_fragment(path):
                may_be_included = has_outside_units(source) and path not in self._mentioned
            else:
                may_be_included = includers(source.project).is_in_generated_unit(path)
            if source.named or may_be_included:
                for unit in includers(source.project).units_including(path):
                    if unit not in self.plan.sources:
                        wanted[unit, source.project].add(path)
        self._check(
            [
                job
                for (unit, project), paths in wanted.items()
                for job in self.plan.jobs(unit, Source(project, named=False), frozenset(paths))
            ]
        )

    def _has_outside_units(self, source: Source) -> bool:
        database = source.project.database
        return (
            not source.whole_tree
            if database is None
            else not database.commands.keys() <= self.plan.sources.keys()
        )

    def _check_alone(self) -> None:
        """What nothing includes, unless the build is known not to use it."""
        done = self._included | {job.path for job in self._results} | {u.path for u in self.report.unchecked}
        jobs = []
        for path, source in self.plan.sources.items():
            is_ruled_out = source.project.database or path in self._mentioned
            if path not in done and (source.named or not is_ruled_out):
                jobs += self.plan.jobs(path, source)
        self._check(jobs)

    def _try_other_guesses(self) -> None:
        """Each branch is tried once, in the first unit that came past it."""
        tried: set[tuple[str, Branch]] = set()
        for _ in range(MAX_GUESS_ROUNDS):
            chosen: dict[Job, list[dict[str, int | None]]] = defaultdict(list)
            for branch, (job, values) in self._untaken(tried).items():
                tried.add(branch)
                _combine(chosen[job], dict(values))
            jobs = (
                replace(job, assumptions=tuple(sorted((dict(job.assumptions) | values).items())))
                for job, sets in chosen.items()
                for values in sets
            )
            if not chosen:
                return
            self._check([job for job in dict.fromkeys(jobs) if job not in self._results])
        reason = f"this branch is past the limit of {MAX_GUESS_ROUNDS} nested guesses about a missing header"
        self.report.unchecked += [Unchecked(*branch, reason) for _, branch in self._untaken(tried)]

    def _untaken(self, tried: set[tuple[str, Branch]]) -> dict[tuple[str, Branch], tuple[Job, Assumptions]]:
        kept = self._kept_once()
        settled = tried.union(*(result.taken for result in kept.values()))
        found: dict[tuple[str, Branch], tuple[Job, Assumptions]] = {}
        for job, result in kept.items():
            for branch, values in sorted(result.untaken.items(), key=lambda entry: entry[0]):
                if branch not in settled:
                    found.setdefault(branch, (job, values))
        return found

    @property
    def results(self) -> dict[Job, Result]:
        return {job: result.whole() for job, result in self._results.items()}

    def kept(self) -> dict[Job, Result]:
        return {job: result.whole() for job, result in self._kept().items()}

    def _kept_once(self) -> dict[Job, Result]:
        """What units share is only in the result of the first."""
        novelty = Novelty()
        return {job: result.whole(novelty) for job, result in self._kept().items()}

    def _kept(self) -> dict[Job, Result]:
        """A file that turned out to be included is judged in that context only."""
        return {
            job: result
            for job, result in self._results.items()
            if job.path not in self._included or job.only is not None or self._is_compiled(job.path)
        }

    def _conclude(self) -> Report:
        report, kept = self.report, self._kept_once()
        results = kept.values()
        is_excluded = cache(self.plan.is_excluded)
        findings = (finding for result in results for finding in result.findings)
        report.findings = merge(f for f in findings if not (f.place and is_excluded(f.place.path)))
        report.findings = with_fixes(report.findings, (w for result in results for w in result.witnesses))
        read = (self._included | {job.path for job in kept}) & self.plan.sources.keys()
        if self.plan.sources and not read and not report.unchecked:  # the tree may have moved since
            reason = "this database names none of the files to be checked, so all were passed over"
            report.unchecked = [Unchecked(path, None, reason) for path in self.plan.databases]
        unchecked = {*report.unchecked, *(entry for result in results for entry in result.unchecked)}
        report.unchecked = _one_for_each_line(entry for entry in unchecked if not is_excluded(entry.path))
        report.errors += {str(error): error for result in results for error in result.errors}.values()
        report.files = len(read - {error.path for error in report.errors})
        report.statements = len(set().union(*(result.checked for result in results)))
        report.notes = list(notes(self.plan, kept, len(self.plan.sources) - len(read)))
        sightings = {job: result.sightings for job, result in kept.items()}
        triage(report, self.plan, sightings, read, self._files, self._workers.unmarked())
        return report


def _combine(sets: list[dict[str, int | None]], values: dict[str, int | None]) -> None:
    """Add the values to the first set that they do not contradict, so that one run serves many branches."""
    for existing in sets:
        if all(existing.get(name, value) == value for name, value in values.items()):
            existing |= values
            return
    sets.append(values)


def _one_for_each_line(entries: Iterable[Unchecked]) -> list[Unchecked]:
    ordered = sorted(entries, key=lambda entry: (entry.path, entry.line or 0, entry.reason))
    return list({(entry.path, entry.line): entry for entry in ordered}.values())
