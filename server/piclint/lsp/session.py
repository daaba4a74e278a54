"""An editor's session: checks one open file at a time, and keeps all that a keystroke cannot change."""

import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from enum import Enum, auto

from piclint.check.checker import Checker
from piclint.check.jobs import Job
from piclint.check.judging import UnwantedError
from piclint.check.plan import Source, Surroundings
from piclint.check.sightings import identity
from piclint.check.sources import SourceCheck
from piclint.check.typing_checker import TypingChecker
from piclint.check.workers import Workers
from piclint.languages import is_fragment, language_of
from piclint.lsp.stamped_files import StampedFiles
from piclint.model.build import Build
from piclint.model.findings import Fix, Report
from piclint.model.source import InputError
from piclint.preprocessor.includes import forget_links
from piclint.project.database import FILE_NAME as DATABASE_NAME
from piclint.project.files import DiskFiles
from piclint.project.settings import Settings
from piclint.project.settings_file import FILE_NAME as SETTINGS_NAME
from piclint.project.suppressions import MARK


@dataclass(frozen=True)
class Checked:
    """What the check of one file came to."""

    path: str
    report: Report
    jobs: tuple[Job, ...] = ()
    builds: tuple[Build, ...] = ()  # those that its assembly suits, or else all that were tried
    inputs: frozenset[str] = frozenset()  # the source files that it rests on, besides the system's


class Outdated(Enum):
    """Which earlier results a change on the disk may have overtaken."""

    NONE = auto()
    INCLUDED = auto()  # those of files that are checked through their includers
    ALL = auto()

    def covers(self, checked: Checked) -> bool:
        is_included = is_fragment(checked.path) or any(job.only for job in checked.jobs)
        return self is Outdated.ALL or (self is Outdated.INCLUDED and is_included)


class Session:
    """For one thread at a time."""

    def __init__(self) -> None:
        self._buffers: dict[str, str] = {}
        self.start_over()

    def start_over(self) -> None:
        """For when a file has come or gone, which may change where any `#include` leads."""
        forget_links()
        self._sources = StampedFiles(self._buffers, lambda path: True)
        # The search for includers reads thousands of sources, and keeps none of their text.
        self._others = StampedFiles(self._buffers, lambda path: language_of(path) is None)
        self._databases = StampedFiles({}, lambda path: True)
        self._surroundings = Surroundings()
        self._typing = TypingChecker(self._sources)
        self.checker = Checker(self._sources, runs_nasm=False)  # for fixes and the cursor

    def take_buffers(self, buffers: Mapping[str, str]) -> None:
        """The text of every open file."""
        changed = [
            path for path in {*buffers, *self._buffers} if buffers.get(path) != self._buffers.get(path)
        ]
        came_or_went = any(
            (path in buffers) != (path in self._buffers) and not os.path.isfile(path) for path in changed
        )
        for path in changed:
            self.checker.forget(path)
            # A statement knows of suppression comments from the text that it was read in.
            is_alike = (MARK in buffers.get(path, "")) == (MARK in self._buffers.get(path, ""))
            is_edit = is_alike and path in buffers and path in self._buffers
            (self._typing.note_edit if is_edit else self._typing.forget)(path)
        self._buffers.clear()
        self._buffers.update(buffers)
        if came_or_went:
            self.start_over()

    def notice(self, came_or_went: Collection[str] = (), written: Collection[str] = ()) -> Outdated:
        """Catch up with the disk."""
        changed = [path for path in self._sources.changed() if path not in self._buffers]
        is_gone = not all(map(os.path.isfile, changed))
        if is_gone or any(map(self._may_be_read, came_or_went)) or self._databases.changed():
            self.start_over()
            return Outdated.ALL
        for path in changed:
            self._typing.forget(path)
            self.checker.forget(path)
        # A saved file may have gained or lost an `#include` of an open one.
        if saved := set(filter(language_of, written)):
            includers = self._surroundings.includers
            self._surroundings.includers = {path: includers[path] for path in includers if {path} == saved}
        has_changed = bool(self._others.changed() or changed)
        return Outdated.ALL if has_changed else Outdated.INCLUDED if saved else Outdated.NONE

    def _may_be_read(self, path: str) -> bool:
        """An editor tells of a new folder, and not of the files in it."""
        names = {DATABASE_NAME, SETTINGS_NAME, *self._sources.missed}
        return language_of(path) is not None or os.path.basename(path) in names or os.path.isdir(path)

    def check(
        self, path: str, flags: Settings, runs_nasm: bool, between_units: Callable[[], None]
    ) -> Checked:
        """Of an open file, without fixes. `between_units` may raise, to give up a check that is outdated."""
        self._typing.runs_nasm = runs_nasm
        return self._run(self._typing, path, flags, between_units)

    def fixes(
        self, path: str, flags: Settings, is_wanted: Callable[[], bool]
    ) -> dict[object, tuple[Fix, ...]]:
        """By each finding's `identity`. Empty as soon as they are no longer wanted."""
        self.checker.is_wanted = is_wanted
        try:
            findings = self._run(self.checker, path, flags, lambda: None).report.findings
        except UnwantedError:
            return {}
        return {identity(each): each.fixes for each in findings}

    def _run(
        self, checker: Checker, path: str, flags: Settings, between_units: Callable[[], None]
    ) -> Checked:
        workers = Workers(checker, progress=lambda done, total: between_units())
        try:
            return _FileCheck(path, flags, self._others, workers, self._surroundings).checked()
        except InputError as error:
            self._databases.stamp(error.path)
            return Checked(path, Report(errors=[error]))
        finally:
            for database in self._surroundings.databases:
                self._databases.stamp(database)


class _FileCheck(SourceCheck):
    """`piclint check FILE`, in surroundings that are known already. Settings files are read anew."""

    def __init__(
        self, path: str, flags: Settings, files: DiskFiles, workers: Workers, known: Surroundings
    ) -> None:
        super().__init__([path], flags, files, workers, known)
        self._path = path
        self._includers = known.includers

    def checked(self) -> Checked:
        report, kept = self.run(), self._kept_once()
        tried = dict.fromkeys(build for job in kept for build in job.builds)
        used = set().union(*(result.targets for result in kept.values()))
        builds = [build for build in tried if build.target in used] or tried
        inputs = frozenset([self._path, *self._included, *(job.path for job in self._results)])
        return Checked(self._path, report, tuple(kept), tuple(builds), inputs)

    def _check_in_context(self) -> None:
        path = self._path
        if path not in self._includers or path not in self.plan.sources:
            super()._check_in_context()
            self._includers[path] = list(dict.fromkeys(job.path for job in self._results if job.only))
            return
        source = Source(self.plan.sources[path].project, named=False)
        only = frozenset([path])
        self._check([job for unit in self._includers[path] for job in self.plan.jobs(unit, source, only)])
