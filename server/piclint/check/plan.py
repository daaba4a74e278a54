"""From the paths that the user named to the files in scope, and from a file to its jobs."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from piclint.check.jobs import Job
from piclint.check.linkage.facts import Knowledge
from piclint.languages import NASM, PASCAL, language_in, language_of
from piclint.languages.dialects import UNREAD_SUFFIXES, unread_language
from piclint.model.findings import Omission, Report, Skipped, Unchecked
from piclint.model.source import Files, InputError, LimitError
from piclint.preprocessor.includes import canonical
from piclint.project.builds import Project
from piclint.project.compilers import OtherMachineError, UnsupportedBuildError
from piclint.project.configuration import Configuration
from piclint.project.database import Command, Database
from piclint.project.discovery import Patterns, is_left_out, patterns, source_files
from piclint.project.files import nearness
from piclint.project.includers import Includers
from piclint.project.settings import Settings
from piclint.rules import RULES

_ELF_ONLY = "it is built for Windows or Darwin, and piclint judges NASM and Pascal for ELF only"
_MAY_BE_BINARY = re.compile(r"^\._|\.[pc]p$")  # macOS's metadata, SELinux's policies and the console's fonts
_NO_SOURCE = "it cannot be read as text, so it is taken to be no source file"


@dataclass(frozen=True)
class Source:
    project: Project
    named: bool  # given by itself, and not found in a folder
    whole_tree: bool = False  # everything that could include it is in scope too


@dataclass(eq=False)
class Surroundings:
    """What is slow to find out in a large tree. An editor keeps it from one check to the next."""

    files: Files  # for settings, and for the search for includers
    databases: dict[str, Database] = field(default_factory=dict)
    projects: dict[tuple[str, str | None], Project] = field(default_factory=dict)
    includers: dict[str, list[str]] = field(default_factory=dict)
    searches: dict[Project, Includers] = field(default_factory=dict)  # of whole trees, for fixes
    linkage: Knowledge | None = None

    def search(self, project: Project) -> Includers:
        return self.searches.get(project) or self.searches.setdefault(project, Includers(project, self.files))


class Plan:
    def __init__(
        self,
        paths: Sequence[str],
        settings: Settings,
        files: Files,
        report: Report,
        proposes_fixes: bool = False,
        known: Surroundings | None = None,
    ) -> None:
        """Raises `InputError` for broken settings or a broken database. Other problems go into the report."""
        self.sources: dict[str, Source] = {}
        self._commands: dict[object, Command] = {}
        self.refused: dict[str, Omission] = {}
        self.configuration = Configuration(settings, files)
        self._flags = settings
        self._files = files
        self._report = report
        self.surroundings = known = known or Surroundings(files)
        self._proposes_fixes = proposes_fixes
        self._databases, self._projects = known.databases, known.projects
        self._excludes: list[Patterns] = patterns(os.getcwd(), settings.excludes)
        self._rules: dict[object, tuple[str, ...]] = {}
        self._wanted: tuple[str, ...] = ()  # folders that were named though the settings exclude them
        for path in paths:
            self._add(os.path.join(os.getcwd(), path))

    @property
    def databases(self) -> list[str]:
        return list(self._databases)

    def outline(self) -> object:
        """Equal for two plans that have the same files in scope, for the same reasons."""
        sources = [
            (path, each.named, each.whole_tree, each.project.database is None)
            for path, each in self.sources.items()
        ]
        databases = {each.project.database for each in self.sources.values()}
        return (
            sources,
            dict(self.refused),
            sorted(path for each in databases if each for path in each.commands),
        )

    def project_of(self, path: str) -> Project:
        """A file outside the scope belongs with the nearest one in it."""
        nearest = (
            path if path in self.sources else max(self.sources, key=partial(nearness, path), default=None)
        )
        return self.sources[nearest].project if nearest else self._project(os.path.dirname(path), path)

    def is_excluded(self, path: str) -> bool:
        source = self.sources.get(path)
        return not (source and source.named) and self._matches_exclude(path)

    def _matches_exclude(self, path: str) -> bool:
        return is_left_out(path, self._excludes_in(os.path.dirname(path)))

    def _excludes_in(self, folder: str) -> list[Patterns]:
        is_wanted = (folder + os.sep).startswith(self._wanted)
        return ([] if is_wanted else self.configuration.excludes(folder)) + self._excludes

    def _is_elf_only(self, path: str) -> bool:
        try:
            return language_in(path, self._files) in (NASM, PASCAL)
        except (InputError, LimitError):  # its job will say so
            return False

    def jobs(self, path: str, source: Source | None = None) -> list[Job]:
        """One for each distinct way in which the file is compiled. With none, `refused` says why."""
        source = source or self.sources[path]
        settings = self.configuration.settings(path)
        rules = self._rules_to_run(path, settings)
        jobs: dict[Job, None] = {}
        commands: Sequence[Command | None] = source.project.commands(path)
        for command in commands or [None]:
            try:
                builds = source.project.builds(path, settings, command, source.named)
            except UnsupportedBuildError as error:
                kind = Skipped if isinstance(error, OtherMachineError) else Unchecked
                self.refused[path] = kind(path, None, str(error))
                continue
            if not builds:
                self.refused[path] = Skipped(
                    path, None, "its path names a machine or system that is not being checked"
                )
                continue
            if not all(build.is_elf for build in builds) and self._is_elf_only(path):
                self.refused[path] = Unchecked(path, None, _ELF_ONLY)
                if not (builds := tuple(build for build in builds if build.is_elf)):
                    continue
            jobs[Job(path, builds, rules, self._proposes_fixes)] = None
            if command is not None:
                self._commands.setdefault((path, builds), command)
        return list(jobs)

    def command(self, job: Job) -> Command | None:
        """The job's own, from the compile database."""
        return self._commands.get((job.path, job.builds))

    def _rules_to_run(self, path: str, settings: Settings) -> tuple[str, ...]:
        key = self.configuration.nearest(os.path.dirname(path)), settings
        if key not in self._rules:
            wanted = self.configuration.rules_to_run(path)
            self._rules[key] = tuple(name for name in RULES if name in wanted)
        return self._rules[key]

    def _add(self, path: str) -> None:
        if os.path.isdir(path):
            self._add_folder(os.path.realpath(path))
        elif not self._files.is_file(path := canonical(path)):
            message = "not a regular file" if os.path.exists(path) else "No such file or directory"
            self._report.errors.append(InputError(path, message))
        elif self._flags.force_exclude and self._matches_exclude(path):
            return
        elif language_of(path) is None:
            self._add_unread(
                path, "its suffix is not that of a language piclint reads; --stdin-filename gives it another"
            )
        else:
            self.sources[path] = Source(self._project(os.path.dirname(path), path), named=True)

    def _add_folder(self, folder: str) -> None:
        self._excludes += patterns(folder, self._flags.excludes) if folder != os.getcwd() else []
        if not self._flags.force_exclude and is_left_out(
            folder + os.sep, self.configuration.excludes(folder)
        ):
            self._wanted += (folder + os.sep,)
        outer = self.configuration.nearest(folder)
        for path in source_files(folder, self._excludes_in(folder), self._report.errors, UNREAD_SUFFIXES):
            # A folder further down may have settings of its own.
            if self.configuration.nearest(os.path.dirname(path)) is not outer and self._matches_exclude(path):
                continue
            if language_of(path) is None:
                self._add_unread(path, None)
            elif _MAY_BE_BINARY.search(os.path.basename(path)) and not self._is_text(path):
                self._report.unchecked.append(Unchecked(path, None, _NO_SOURCE))
            else:
                project = self._project(folder, path)
                self.sources.setdefault(
                    path, Source(project, named=False, whole_tree=folder == project.tree.top)
                )

    def _add_unread(self, path: str, otherwise: str | None) -> None:
        """A file in a language that piclint does not read may still hold assembly."""
        try:
            reason = unread_language(path, self._files.read(path).text) or otherwise
        except (InputError, LimitError):  # with such a suffix, it is something else
            reason = otherwise
        self._report.unchecked += [Unchecked(path, None, reason)] if reason else []

    def _is_text(self, path: str) -> bool:
        try:
            self._files.read(path)
        except (InputError, LimitError):
            return False
        return True

    def _project(self, folder: str, path: str) -> Project:
        """The surroundings of a file, which was reached through `folder`."""
        key = folder, self.configuration.settings(path).database
        if key not in self._projects:
            self._projects[key] = Project(*key, self._databases)
        return self._projects[key]
