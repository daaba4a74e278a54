"""Finds the units that include a file, for when they are not among those being checked."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice

from piclint.languages import C, is_fragment, language_of
from piclint.model.source import Files, InputError, LimitError, SourceFile
from piclint.project.builds import Project
from piclint.project.discovery import source_files
from piclint.project.files import ancestors, is_root, is_within, read_or_empty, slashed

MAX_INCLUDERS = 8
MAX_FILES_READ = 10_000
# Where a symbol may be given a value, or the compiler a switch.
BUILD_SCRIPTS = (
    *(".ld", ".lds", ".x", ".mk", ".mak", ".am", ".cmake", ".pro", ".gyp", ".bp"),
    *("akefile", "akefile.in", "configure.ac", "configure.in", "CMakeLists.txt", "meson.build", "SConstruct"),
)

# As C, the assemblers and Pascal write it.
_INCLUDE = re.compile(r"""include\s*(["'<][^"'<>\n]+)["'>]""")
_PASCAL_INCLUDE = re.compile(r"""\{\$i(?:nclude)?\s+'?([^\s}']+)""", re.IGNORECASE)


class Includers:
    """Goes by the text of include lines alone. Whether a unit really takes one shows when it is checked."""

    def __init__(self, project: Project, files: Files) -> None:
        self._project = project
        self._files = files
        self._read: set[str] = set()
        self._searched: set[str] = set()
        self._by_name: dict[str, list[tuple[str, str]]] = defaultdict(
            list
        )  # each includer, and what it spells

    def units_including(self, path: str) -> list[str]:
        """The nearest ones: the search widens folder by folder until it finds any."""
        for candidates in self._circles(path):
            self._index(candidates)
            if units := list(islice(self._units(path), MAX_INCLUDERS)):
                return units
        return []

    def all_including(self, path: str) -> list[str]:
        """Whether the database has them or not."""
        self._index(self._tree[:MAX_FILES_READ])
        return [
            other for other in self._chain(path) if not is_fragment(other) or self._project.commands(other)
        ]

    @property
    def is_cut_short(self) -> bool:
        return len(self._tree) > MAX_FILES_READ

    def texts(self) -> Iterator[SourceFile]:
        """The tree's source files and build scripts."""
        return (read_or_empty(self._files, path) for path in self._tree[:MAX_FILES_READ])

    def scripts(self) -> Iterator[SourceFile]:
        """The build files, and the compile database's flags for warnings and registers as one more."""
        yield from (read_or_empty(self._files, path) for path in self._tree if path.endswith(BUILD_SCRIPTS))
        if database := self._project.database:
            texts = (str(each.written) for commands in database.commands.values() for each in commands)
            flags = {flag for text in texts for flag in re.findall(r"-(?:W|ffixed-|fcall-)[\w=-]+", text)}
            yield SourceFile(database.path, " ".join(sorted(flags)))

    def named(self, name: str) -> Iterator[SourceFile]:
        return (read_or_empty(self._files, path) for path in self._tree if os.path.basename(path) == name)

    @cached_property
    def _tree(self) -> list[str]:
        """The files in and around the folder that the user named come first."""
        project = self._project
        folders = (each for each in ancestors(project.tree.given) if is_within(each, project.tree.top))
        paths: dict[str, None] = {}
        for folder in folders:
            paths |= dict.fromkeys(
                islice(source_files(folder, [], [], (*BUILD_SCRIPTS, ".mac")), MAX_FILES_READ + 1)
            )
        return list(paths | dict.fromkeys(project.database.commands if project.database else ()))

    def is_in_generated_unit(self, path: str) -> bool:
        """As in a unity build, which compiles only files that include the real ones."""
        return os.path.basename(path) in self._names_in_generated_units

    @cached_property
    def _names_in_generated_units(self) -> set[str]:
        self._index(self._generated_units)
        return set(self._by_name)

    @cached_property
    def _generated_units(self) -> list[str]:
        """Those in a build folder apart from the sources."""
        database = self._project.database
        folder = os.path.dirname(os.path.realpath(database.path)) if database else ""
        if database is None or is_within(self._project.tree.top, folder):
            return []
        return [path for path in database.commands if is_within(path, folder)]

    def _circles(self, path: str) -> Iterator[Iterable[str]]:
        folder = os.path.dirname(path)
        yield () if is_fragment(path) else self._generated_units
        with suppress(OSError):
            yield sorted(entry.path for entry in os.scandir(folder) if language_of(entry.name))
        if not is_fragment(path):  # nearly every .c file is a unit, and not worth a wider search
            return
        for each in ancestors(folder):
            if is_within(each, self._project.tree.top) and not is_root(each) and each not in self._searched:
                self._searched.add(each)
                yield source_files(each, [], [])
        yield self._project.database.commands if self._project.database else ()

    def _index(self, paths: Iterable[str]) -> None:
        fresh = (path for path in paths if path not in self._read)
        for path in islice(fresh, max(MAX_FILES_READ - len(self._read), 0)):
            self._read.add(path)
            with suppress(InputError, LimitError):
                text = self._files.read(path).text
                for name in _INCLUDE.findall(text) + (_PASCAL_INCLUDE.findall(text) if "{$" in text else []):
                    self._by_name[os.path.basename(name.lstrip("\"'<"))].append((path, name))

    def _units(self, path: str) -> Iterator[str]:
        project = self._project
        chain = self._chain(path)
        return (
            each for each in chain if (project.commands(each) if project.database else not is_fragment(each))
        )

    def _chain(self, path: str) -> Iterator[str]:
        """The files that include it, and those that include them."""
        chain, seen = [path], {path}
        for included in chain:
            for other, spelt in self._by_name.get(os.path.basename(included), ()):
                if other not in seen and language_of(other) and self._may_lead(other, spelt, included):
                    seen.add(other)
                    chain.append(other)
                    yield other

    def _may_lead(self, includer: str, spelt: str, path: str) -> bool:
        """Large trees have many headers of one name."""
        name = spelt.lstrip("\"'<")
        beside = os.path.join(os.path.dirname(includer), name)
        if spelt[0] == '"' and language_of(includer) is C and self._files.is_file(beside):
            return os.path.realpath(beside) == os.path.realpath(path)
        return slashed(path).endswith("/" + slashed(os.path.normpath(name)).rpartition("../")[2].lstrip("/"))
