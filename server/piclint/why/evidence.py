"""The files and checks that an answer rests on. Each check is run once, however many messages need it."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import cache, cached_property
from itertools import islice
from typing import NamedTuple

from piclint.analysis.site import Site
from piclint.binary.report import BinaryReport
from piclint.binary.sweep import BinaryOptions, check_binaries
from piclint.check.checker import Checker
from piclint.check.sources import SourceCheck
from piclint.check.workers import Workers
from piclint.languages import GAS, C, language_of
from piclint.model.build import Build, Link
from piclint.model.findings import Finding
from piclint.model.source import Place
from piclint.model.symbols import Binding
from piclint.project.discovery import repository_top
from piclint.project.files import DiskFiles, is_within, nearness, read_or_empty
from piclint.project.settings import Settings

MAX_FOLDERS = 100_000
SYSTEM_FOLDERS = ("/usr/lib", "/usr/local/lib", "/lib", "/opt/")
_STRING = re.compile(r'"(?:\\.|[^"\\\n])*"')


class Mention(NamedTuple):
    """A reference in assembly, faulty or not."""

    place: Place
    name: str
    relocation: str
    is_local: bool
    is_defined_in_c: bool


def words_in_strings(text: str) -> set[str]:
    return set(re.findall(r"\w+", " ".join(_STRING.findall(text))))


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

    def sources_named(self, stem: str) -> tuple[str, ...]:
        """Those that `stem.o` may be made from. CMake keeps the source's suffix in the stem."""
        names = (name for name in self._by_name if stem in (name, os.path.splitext(name)[0]))
        return tuple(path for name in names if language_of(name) for path in self._by_name[name])

    def quoting(self, word: str) -> tuple[str, ...]:
        """The C files that have asm, and this word in a string."""
        return tuple(path for path, words in self._quoted.items() if word in words)

    def spelling(self, word: str) -> tuple[str, ...]:
        """The C files that have this word anywhere."""
        return tuple(path for path, text in self._c_texts() if word in text)

    def _c_texts(self) -> Iterator[tuple[str, str]]:
        paths = (path for name, paths in self._by_name.items() if language_of(name) is C for path in paths)
        return ((path, read_or_empty(DiskFiles(), path).text) for path in paths)

    @cached_property
    def _quoted(self) -> dict[str, set[str]]:
        return {path: words_in_strings(text) for path, text in self._c_texts() if "asm" in text}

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
        self.mentions = cache(self._find_mentions)
        self._settings = settings
        self._files = DiskFiles()
        self._checker = Checker(self._files)

    def _check_binaries(self, paths: tuple[str, ...], link: Link) -> BinaryReport:
        return check_binaries(paths, BinaryOptions(Build("", link)), self._files)

    def _find_mentions(self, paths: tuple[str, ...], targets: tuple[str, ...]) -> list[Mention]:
        """As for a program, since a library leaves out the definitions beside `main`."""
        check, found = self.sources(paths, ("absolute-address",), targets, Link.PIE), []
        self._checker.link_by(check.facts)
        for job, result in check.results.items():
            for build, assumptions in result.variants if language_of(job.path) in (C, GAS) else ():
                view = self._checker.units(job).view(build, assumptions)
                found += [each for key in view.statements for each in _mentions(view.site(key))]
        return found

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


def _mentions(site: Site) -> Iterator[Mention]:
    for reference in site.references:
        symbol = site.linked(reference.symbol)
        is_in_c = symbol.source_name is not None if reference.symbol.defined else bool(symbol.definitions)
        place, is_local = reference.text.origin.span.place, symbol.binding is Binding.LOCAL
        yield Mention(
            place, symbol.name, reference.relocation.name, is_local, is_in_c and not reference.operand
        )


def all_findings(check: SourceCheck) -> list[Finding]:
    return [*check.report.findings, *(entry.finding for entry in check.report.suppressed)]
