"""From the paths that the user named to the files in scope, and from a file to its jobs."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from piclint.engine.jobs import Job
from piclint.languages import language_of
from piclint.model.findings import Report, Unchecked
from piclint.model.source import Files, InputError
from piclint.preprocessor.includes import canonical
from piclint.project.builds import Project
from piclint.project.database import Command, Database
from piclint.project.discovery import Patterns, is_left_out, patterns, source_files
from piclint.project.flags import UnsupportedBuildError
from piclint.project.settings import Settings
from piclint.rules import RULES


@dataclass(frozen=True)
class Source:
    project: Project
    named: bool  # given by itself, and not found in a folder
    whole_tree: bool = False  # everything that could include it is in scope too


class Plan:
    def __init__(self, paths: Sequence[str], settings: Settings, files: Files, report: Report) -> None:
        """Raises `InputError` for a broken database. Other problems go into the report."""
        self.sources: dict[str, Source] = {}
        self.commands: dict[Job, Command] = {}
        self.elsewhere: set[str] = set()  # files in another machine's folder
        self._settings = settings
        self._files = files
        self._report = report
        self._databases: dict[str, Database] = {}
        self._projects: dict[str, Project] = {}
        self._excludes: list[Patterns] = patterns(os.getcwd(), settings.excludes)
        for path in paths:
            self._add(os.path.join(os.getcwd(), path))

    @property
    def databases(self) -> list[str]:
        return list(self._databases)

    def is_excluded(self, path: str) -> bool:
        source = self.sources.get(path)
        return not (source and source.named) and is_left_out(path, self._excludes)

    def jobs(self, path: str, source: Source, only: frozenset[str] | None = None) -> list[Job]:
        """One for each distinct way in which the file is compiled."""
        rules = self._settings.rules
        if rules is None:
            rules = tuple(name for name, rule in RULES.items() if rule.default)
        jobs: dict[Job, None] = {}
        commands: Sequence[Command | None] = source.project.commands(path)
        for command in commands or [None]:
            try:
                builds = source.project.builds(path, self._settings, command, source.named)
            except UnsupportedBuildError as error:
                self._report.unchecked.append(Unchecked(path, None, str(error)))
                continue
            if not builds:
                self.elsewhere.add(path)
                continue
            job = Job(path, builds, rules, only=only)
            jobs[job] = None
            if command is not None:
                self.commands.setdefault(job, command)
        return list(jobs)

    def _add(self, path: str) -> None:
        if os.path.isdir(path):
            folder = os.path.realpath(path)
            project = self._project(folder)
            source = Source(project, named=False, whole_tree=folder == project.tree.top)
            self._excludes += patterns(folder, self._settings.excludes) if folder != os.getcwd() else []
            for found in source_files(folder, self._excludes, self._report.errors):
                self.sources.setdefault(found, source)
        elif not self._files.is_file(path := canonical(path)):
            message = "not a regular file" if os.path.exists(path) else "No such file or directory"
            self._report.errors.append(InputError(path, message))
        elif language_of(path) is None:
            self._report.unchecked.append(
                Unchecked(path, None, "its suffix is not that of a language piclint reads")
            )
        else:
            self.sources[path] = Source(self._project(os.path.dirname(path)), named=True)

    def _project(self, folder: str) -> Project:
        if folder not in self._projects:
            self._projects[folder] = Project(folder, self._settings, self._databases)
        return self._projects[folder]
