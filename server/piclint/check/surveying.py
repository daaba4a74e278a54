"""Runs the jobs that it takes to read all the asm in scope, and no others."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Set
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache

from piclint.check.jobs import Job, Result
from piclint.check.left_overs import as_left_over
from piclint.check.plan import Plan, Source
from piclint.check.workers import Workers
from piclint.index.contexts import MAX_FRUITLESS_UNITS, Contexts, Dependencies, Setup
from piclint.index.tree import Index
from piclint.languages import PASCAL, C, is_fragment, language_in, language_of
from piclint.model.findings import Omission, Unchecked
from piclint.model.source import InputError, LimitError
from piclint.project.builds import Project
from piclint.project.includers import Includers

MIN_JOBS_TO_STREAM = 8

_GIVEN_UP = (
    f"{MAX_FRUITLESS_UNITS} of the units that may include it do not; check it along with one that does"
)


@dataclass
class Survey:
    """What the jobs came to. A file that turned out to be included has no job of its own here."""

    results: dict[Job, Result] = field(default_factory=dict)
    early: list[Job] = field(default_factory=list)  # those that alone can have findings in their own file
    included: set[str] = field(default_factory=set)  # by some job
    read: set[str] = field(default_factory=set)  # the files in scope that some build takes in
    marked: set[str] = field(default_factory=set)  # those of them that may hold a suppression comment
    omissions: list[Omission] = field(default_factory=list)


class Surveyor:
    def __init__(
        self,
        plan: Plan,
        jobs: Mapping[str, list[Job]],
        workers: Workers,
        on_early: Callable[[Job, Result], None],
    ) -> None:
        """`jobs` are those by which each file would be read on its own, where the build allows that."""
        self.survey = Survey()
        self.index = Index(workers.checker.library)
        self._plan = plan
        self._jobs = dict(jobs)
        self._workers = workers
        self._files = plan.surroundings.files
        self._on_early = on_early
        self._left_out: set[str] = set()  # what only branches that no variant takes include

    def run(self) -> Survey:
        survey, sources = self.survey, self._plan.sources
        if len(sources) == 1 and next(iter(sources.values())).named:  # which needs no index
            self._check_in_context(sources)
            self._check(job for path in self._unread(self._jobs) for job in self._jobs[path])
            survey.read = survey.marked = (
                survey.included | {p for p, jobs in self._jobs.items() if jobs}
            ) & sources.keys()
        else:
            self._check_tree()
        # The index does not see every language's includes.
        kept = (
            job
            for job in survey.results
            if job.only or job.path not in survey.included or self._is_compiled(job.path)
        )
        survey.results = {job: survey.results[job] for job in kept}
        return survey

    def _check_tree(self) -> None:
        index, survey = self.index, self.survey
        self._drop_left_overs()
        units = {
            path: [build for job in jobs for build in job.builds] for path, jobs in self._jobs.items() if jobs
        }
        opaque = index.add(units)
        roots = [path for path in units if path not in index.includers or self._is_compiled(path)]
        with_asm = index.with_asm()
        opaque = index.able_to_name(opaque, with_asm)
        # The headers on the way to a computed include need no reading of their own.
        unknown = opaque | set[str]().union(*map(index.reaching, opaque)).intersection(roots)
        self._check_in_context(
            self._plan.sources.keys() - index.reached_from(p for p in roots if not is_fragment(p))
        )
        survey.marked = index.mentioning({"piclint"})
        with_asm |= unknown
        self._check_units([path for path in self._unread(roots) if not is_fragment(path)], with_asm, unknown)
        self._check_roots([path for path in self._unread(roots) if is_fragment(path)], with_asm)
        reached = index.reached_from(roots)
        self._check_unreached([path for path in self._unread(units) if path not in roots], with_asm, reached)
        survey.read = (reached | survey.included | units.keys()) & self._plan.sources.keys()
        survey.marked &= survey.read

    def _check_units(self, units: list[str], with_asm: set[str], unknown: Set[str]) -> None:
        """One that only repeats another's use of a macro is read if a result shows that each use counts."""
        index, survey = self.index, self.survey
        redundant = index.redundant({path: self._setup(path) for path in units}) - unknown - survey.marked
        self._check_roots(units, with_asm - redundant)
        if any(result.every_use_matters for result in survey.results.values()):
            headers = index.with_fixed_asm & with_asm & index.includers.keys()
            self._check_roots(units, redundant | headers, is_supplement=True)

    def _check_unreached(self, paths: list[str], with_asm: Set[str], reached: Set[str]) -> None:
        """These are included only in a circle, or in branches that no build takes."""
        dead = self.index.reached_from(self._left_out)

        def is_read_alone(path: str) -> bool:
            if self._plan.sources[path].named or not is_fragment(path):
                return True
            return path not in dead and (path in with_asm or path not in reached)

        alone = [path for path in paths if self._may_hold_asm(path, with_asm) and is_read_alone(path)]
        self._check(job for path in alone for job in self._jobs[path])

    def _check_roots(self, roots: list[str], with_asm: Set[str], is_supplement: bool = False) -> None:
        """Those with asm of their own, and for each header with asm as few as give it every context."""
        index = self.index
        contexts = Contexts(index, {path: self._setup(path) for path in roots})
        shared = index.reached_from(roots) & with_asm & index.includers.keys()
        for path in sorted(shared if is_supplement else shared - self.survey.included):
            if language_of(path) in (C, None):  # all of an assembly file is read with each includer
                contexts.add(path, path in index.with_fixed_asm and not is_supplement)
        own = {
            path
            for path in roots
            if self._is_wanted(path, with_asm) and (path in with_asm or not is_supplement)
        }
        is_first_round = True
        while (headers := contexts.wanted(own)) or (own and is_first_round):
            scopes = {
                path: headers.get(path, set()) | ({path} & own if is_first_round else set())
                for path in {*headers, *(own if is_first_round else ())}
            }
            jobs = [
                replace(job, scope=frozenset(scopes[path]))
                for path in sorted(scopes)
                for job in self._jobs[path]
            ]
            if len(jobs) >= MIN_JOBS_TO_STREAM:
                self.survey.early += [job for job in jobs if is_first_round and self._stands_alone(job.path)]
            self._check(jobs)
            for job in jobs:
                result = self.survey.results[job]
                for path in headers.get(job.path, ()):
                    left_out = None if path in result.included else result.left_out
                    contexts.note(job.path, path, result.dependencies.get(path, Dependencies()), left_out)
            is_first_round = False
        self.survey.omissions += [
            Unchecked(path, None, _GIVEN_UP) for path in contexts.given_up - self.survey.included
        ]

    def _check(self, jobs: Iterable[Job]) -> None:
        early = set(self.survey.early)
        for job, result in self._workers.run(list(jobs)):
            self.survey.results[job] = result
            if self._unread([job.path]):  # or two may excuse each other
                self.survey.included |= result.included - {job.path}
            self._left_out.update(path for _, path in result.left_out)
            if job in early:
                self._on_early(job, result)

    def _check_in_context(self, paths: Iterable[str]) -> None:
        """Files whose includers may lie outside what the user named."""
        includers, has_outside_units = (
            cache(lambda project: Includers(project, self._files)),
            cache(self._has_outside_units),
        )
        wanted: dict[tuple[str, Project], set[str]] = defaultdict(set)
        for path in sorted(path for path in paths if not self._is_compiled(path)):
            source, known = self._plan.sources[path], self._plan.surroundings.includers
            search = includers(source.project)
            if source.named or (
                has_outside_units(source) if is_fragment(path) else search.is_in_generated_unit(path)
            ):
                known[path] = known[path] if path in known else search.units_including(path)
                for unit in (unit for unit in known[path] if unit not in self._plan.sources):
                    wanted[unit, source.project].add(path)
        self._check(
            replace(job, scope=frozenset([unit, *included]), only=frozenset(included))
            for (unit, project), included in wanted.items()
            for job in self._plan.jobs(unit, Source(project, named=False))
        )

    def _has_outside_units(self, source: Source) -> bool:
        database = source.project.database
        return not (database.commands.keys() <= self._plan.sources.keys() if database else source.whole_tree)

    def _drop_left_overs(self) -> None:
        for path, jobs in self._jobs.items():
            if jobs and (omission := as_left_over(path, self._plan, self.index)):
                self._jobs[path] = []
                self._plan.refused[path] = omission

    def _unread(self, paths: Iterable[str]) -> list[str]:
        return [path for path in paths if path not in self.survey.included or self._is_compiled(path)]

    def _may_hold_asm(self, path: str, with_asm: Set[str]) -> bool:
        with suppress(InputError, LimitError):
            return path in with_asm or language_in(path, self._files) is not C
        return True

    def _is_wanted(self, path: str, with_asm: Set[str]) -> bool:
        return self._plan.sources[path].named or self._may_hold_asm(path, with_asm)

    def _setup(self, path: str) -> Setup:
        return tuple(build for job in self._jobs[path] for build in job.builds), self._jobs[path][0].rules

    def _stands_alone(self, path: str) -> bool:
        return (
            len(self._jobs[path]) == 1
            and path not in self.index.includers
            and not path.endswith(PASCAL.units)
        )

    def _is_compiled(self, path: str) -> bool:
        source = self._plan.sources.get(path)
        return source is not None and bool(source.project.commands(path))
