"""The checks that an answer rests on. Each is run once, however many messages need it."""

import os
from contextlib import closing
from dataclasses import replace
from functools import cache

from piclint.binary.report import BinaryReport
from piclint.binary.sweep import BinaryOptions, check_binaries
from piclint.check.checker import Checker
from piclint.check.sources import SourceCheck
from piclint.check.workers import Workers
from piclint.model.build import Build, Link
from piclint.model.findings import Finding
from piclint.project.files import DiskFiles
from piclint.project.settings import Settings
from piclint.why.places import Places


class Evidence:
    def __init__(self, settings: Settings) -> None:
        self.places = Places()
        self.sources = cache(self._check_sources)
        self.binaries = cache(self._check_binaries)
        self._settings = settings
        self._files = DiskFiles()
        self._checker = Checker(self._files)

    def _check_binaries(self, paths: tuple[str, ...], link: Link) -> BinaryReport:
        return check_binaries(paths, BinaryOptions(Build("", link)), self._files)

    def _check_sources(
        self, paths: tuple[str, ...], rules: tuple[str, ...], targets: tuple[str, ...], link: Link
    ) -> SourceCheck:
        """The tool has complained, whatever the settings say should be passed over."""
        stated = self._settings
        settings = replace(
            stated,
            targets=targets or stated.targets,
            link=link,
            symbolic=False,
            local_symbols=("!*",),
            rules=rules,
            baseline="",
        )
        with closing(Workers(self._checker, os.cpu_count() or 1)) as workers:
            check = SourceCheck(paths, settings, workers)
            check.run()
        return check


def all_findings(check: SourceCheck) -> list[Finding]:
    return [*check.report.findings, *(entry.finding for entry in check.report.suppressed)]
