"""Checks the files that are not open: all of them on request, and later those that may have changed."""

import asyncio
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from piclint.check.checker import Checker
from piclint.check.merging import merge
from piclint.check.sources import SourceCheck
from piclint.check.workers import Workers
from piclint.lsp.closed_files import ClosedFiles
from piclint.lsp.diagnostics import Publisher
from piclint.lsp.documents import Documents, innermost
from piclint.lsp.options import Options
from piclint.model.findings import Report
from piclint.model.source import InputError
from piclint.project.files import DiskFiles, is_within
from piclint.project.settings import Settings

PAUSE_SECONDS = 0.5  # changes come in bursts

Progress = Callable[[int, int], None]


class Workspace:
    """It has checkers of its own, so that typing need not wait for it."""

    def __init__(self, documents: Documents, options: Options, publisher: Publisher) -> None:
        self.closed_files = ClosedFiles(documents, publisher)
        self.is_checking = False
        self._documents = documents
        self._options = options
        self._publisher = publisher
        self._turn = asyncio.Lock()
        self._requests = 0

    async def check(self, advance: Progress) -> Report:
        self.is_checking = True
        try:
            async with self._turn:
                reports = [await self._check(each, [each], advance) for each in self._options.folders()]
                report = _together(reports)
                self.closed_files.take(report)
        finally:
            self.is_checking = False
        return report

    async def renew(self) -> None:
        """After a pause, check the listed files that changes may have overtaken."""
        self._requests = request = self._requests + 1
        await asyncio.sleep(PAUSE_SECONDS)
        async with self._turn:
            outdated = self.closed_files.take_outdated() if request == self._requests else set()
            folders = self._options.folders()
            for folder in {innermost(path, folders) for path in outdated}:
                own = {path for path in outdated if innermost(path, folders) == folder}
                present = sorted(filter(os.path.isfile, own))
                report = await self._check(folder, present) if folder and present else Report()
                if report.files or not report.errors:  # a slip in the settings makes no file clean
                    self.closed_files.take(report, own)

    async def follow_settings(self) -> None:
        """For when the editor's settings or folders have changed."""
        folders = self._options.folders()
        for folder, before in list(self.closed_files.flags.items()):
            with suppress(InputError):
                if folder in folders and await self._options.flags(folders[folder], folder) == before:
                    continue
            self.closed_files.changed(folder)
        await self.renew()

    async def _check(self, folder: str, paths: Sequence[str], advance: Progress = lambda *_: None) -> Report:
        folders = self._options.folders()
        try:
            flags = self.closed_files.flags[folder] = await self._options.flags(folders[folder], folder)
            report = await asyncio.to_thread(_check, paths, flags, self._documents.buffers(), advance)
        except InputError as error:
            report = Report(errors=[error])
        self._publisher.mark_settings(error.path for error in report.errors)
        # A workspace folder inside this one is checked with its own settings.
        inner = [each for each in folders if each != folder and is_within(each, folder)]
        report.findings = [f for f in report.findings if not (f.place and innermost(f.place.path, inner))]
        return report


def _check(paths: Sequence[str], flags: Settings, buffers: Mapping[str, str], progress: Progress) -> Report:
    """Runs no program."""
    workers = Workers(Checker(DiskFiles(buffers), runs_nasm=False), 1, progress)
    return SourceCheck(list(paths), flags, workers, proposes_fixes=False).run()


def _together(reports: list[Report]) -> Report:
    """Folders may share headers."""
    return Report(
        findings=merge(finding for report in reports for finding in report.findings),
        unchecked=list(dict.fromkeys(entry for report in reports for entry in report.unchecked)),
        errors=[error for report in reports for error in report.errors],
        files=sum(report.files for report in reports),
    )
