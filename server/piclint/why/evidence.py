"""The files and checks that an answer rests on. Each check is run once, however many messages need it."""

import os
from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from functools import cache, cached_property
from itertools import islice

from piclint.binary.report import BinaryReport
from piclint.binary.sweep import BinaryOptions, check_binaries
from piclint.check.checker import Checker
from piclint.check.sources import SourceCheck
from piclint.check.workers import Workers
from piclint.model.build import Build, Link
from piclint.model.findings import Finding
from piclint.project.discovery import repository_top
from piclint.project.files import DiskFiles, is_within, nearness
from piclint.project.settings import Settings

MAX_FOLDERS = 100_000
SYSTEM_FOLDERS = ("/usr/lib", "/usr/local/lib", "/lib", "/opt/")


class Places:
    """Finds the files that a log names, though it was written in another folder or on another machine."""

    def __init__(self) -> None:
        self.top = repository_top(os.getcwd()) or os.getcwd()

    def find(self, name: str, folders: Iterable[str]) -> str | None:
        """In one of the folders, or else the one file in the tree whose path ends most like it."""
        for folder in folders:
            if os.path.isfile(path := os.path.abspath(os.path.join(folder, name))):
                return path
        best = self.alike(name)
        return best[0] if len(best) == 1 else None

    def is_system(self, path: str) -> bool:
        """Whether a file was installed, and not built here."""
        return path.startswith(SYSTEM_FOLDERS) and not is_within(path, self.top)

    def alike(self, name: str, near: str = "") -> list[str]:
        """The files of that name that share the longest tail with it, the nearest first."""

        def tail(path: str) -> int:
            return len(os.path.commonprefix([path.split(os.sep)[::-1], name.split("/")[::-1]]))  # noqa: RUF071

        paths = self._by_name.get(os.path.basename(name), [])
        longest = max(map(tail, paths), default=0)
        return sorted(
            (p for p in paths if tail(p) == longest), key=lambda path: (-nearness(near, path), path)
        )

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        """Ignored files too, since objects are among them."""
        by_name = defaultdict(list)
        for folder, inner, names in islice(os.walk(self.top), MAX_FOLDERS):
            inner[:] = [name for name in inner if name not in (".git", ".pc")]
            for name in names:
                by_name[name].append(os.path.join(folder, name))
        return by_name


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
