"""An editor's session: checks one open file at a time, and keeps all that a keystroke cannot change."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from enum import Enum, auto

from piclint.check.checker import Checker
from piclint.check.jobs import Job
from piclint.check.judging import UnwantedError
from piclint.check.linkage.facts import Facts, Knowledge
from piclint.check.plan import Surroundings
from piclint.check.sources import SourceCheck
from piclint.check.store import Store
from piclint.check.workers import Workers
from piclint.languages import is_fragment, language_of
from piclint.model.build import Assumptions, Build
from piclint.model.findings import Fix, Report
from piclint.model.source import InputError, SourceFile
from piclint.preprocessor.includes import forget_links
from piclint.project.configuration import Layer
from piclint.project.database import FILE_NAME as DATABASE_NAME
from piclint.project.files import DiskFiles
from piclint.project.settings import Settings
from piclint.project.settings_file import FILE_NAME as SETTINGS_NAME
from piclint.project.suppressions import MARK


class StampedFiles(DiskFiles):
    """Knows which of the files that were read have changed on the disk since."""

    def __init__(self, unsaved: Mapping[str, str], is_kept: Callable[[str], bool]) -> None:
        super().__init__(unsaved)
        self._is_kept = is_kept
        self._stamps: dict[str, object] = {}
        self.missed: set[str] = set()  # the names of files that were looked for in vain

    def is_file(self, path: str) -> bool:
        if super().is_file(path):
            return True
        self.missed.add(os.path.basename(path))
        return False

    def read(self, path: str) -> SourceFile:
        if path not in self.unsaved and self._is_kept(path):
            self.stamp(path)
        return super().read(path)

    def stamp(self, path: str) -> None:
        if path not in self._stamps:
            self._stamps[path] = stamp_of(path)

    def changed(self) -> list[str]:
        """Each is told once."""
        paths = [path for path, stamp in self._stamps.items() if stamp_of(path) != stamp]
        for path in paths:
            del self._stamps[path]
        return paths


def stamp_of(path: str) -> object:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino


@dataclass(frozen=True)
class Checked:
    """What the check of one file came to."""

    path: str
    report: Report
    jobs: tuple[Job, ...] = ()
    builds: tuple[Build, ...] = ()  # those that its assembly suits, or else all that were tried
    inputs: frozenset[str] = frozenset()  # the source files that it rests on, besides the system's
    variants: tuple[tuple[Job, Build, Assumptions], ...] = ()  # those in which some of its asm was checked
    facts: Facts | None = None
    target_origin: str = ""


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
        self._linkage = Knowledge(self._buffers, Store())
        self._surroundings = Surroundings(self._others, linkage=self._linkage)
        # What this one keeps across edits has the right lines and columns, but older offsets.
        self._typing = Checker(self._sources, runs_nasm=False, keeps_units=True)
        self.checker = Checker(self._sources, runs_nasm=False, keeps_units=True)  # for fixes and the cursor

    def take_buffers(self, buffers: Mapping[str, str]) -> None:
        """The text of every open file."""
        changed = [
            path for path in {*buffers, *self._buffers} if buffers.get(path) != self._buffers.get(path)
        ]
        came_or_went = any(
            (path in buffers) != (path in self._buffers) and not os.path.isfile(path) for path in changed
        )
        for path in changed:
            self.checker.library.forget(path)
            self._linkage.forget(path)
            # A statement knows of suppression comments from the text that it was read in.
            is_alike = (MARK in buffers.get(path, "")) == (MARK in self._buffers.get(path, ""))
            is_edit = is_alike and path in buffers and path in self._buffers
            (self._typing.library.note_edit if is_edit else self._typing.library.forget)(path)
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
            self._typing.library.forget(path)
            self.checker.library.forget(path)
            self._linkage.forget(path)
        # A saved file may have gained or lost an `#include` of an open one.
        if saved := set(filter(language_of, written)):
            includers = self._surroundings.includers
            self._surroundings.includers = {path: includers[path] for path in includers if {path} == saved}
            self._surroundings.searches.clear()
        has_changed = any([self._others.changed(), changed, self._linkage.notice([*written, *changed])])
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
        return {each.identity: each.fixes for each in findings}

    def _run(
        self, checker: Checker, path: str, flags: Settings, between_units: Callable[[], None]
    ) -> Checked:
        workers = Workers(checker, progress=lambda done, total: between_units())
        try:
            check = SourceCheck(
                [path], flags, workers, proposes_fixes=checker is self.checker, known=self._surroundings
            )
            return _checked(path, check)
        except InputError as error:
            self._databases.stamp(error.path)
            return Checked(path, Report(errors=[error]))
        finally:
            for database in self._surroundings.databases:
                self._databases.stamp(database)


def _checked(path: str, check: SourceCheck) -> Checked:
    report, results = check.run(), check.results
    used = [build for result in results.values() for build, _ in result.variants]
    builds = dict.fromkeys(used or [build for job in results for build in job.builds])
    variants = [(job, *variant) for job, result in results.items() for variant in result.variants]
    defining = (each for result in results.values() for each in result.lookups.files)
    inputs = frozenset([path, *check.survey.included, *(job.path for job in results), *defining])
    origin = _target_origin(check.plan.configuration.layers(path), builds) if results else ""
    return Checked(path, report, tuple(results), tuple(builds), inputs, tuple(variants), check.facts, origin)


def _target_origin(layers: Iterable[Layer], builds: Iterable[Build]) -> str:
    """What chose the target, and what that overrides."""
    stating = [layer.path for layer in layers if layer.settings.targets]
    names = dict.fromkeys(path or "the setting piclint.targets" for path in reversed(stating))
    is_guessed = any("target" in build.assumed for build in builds)
    return ", which overrides ".join(names) or ("the code" if is_guessed else "the compile database")
