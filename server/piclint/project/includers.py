"""Finds the units that include a file, for when they are not among those being checked."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice

from piclint.languages import is_fragment, language_of
from piclint.model.source import Files, InputError, LimitError
from piclint.project.builds import Project
from piclint.project.discovery import source_files
from piclint.project.files import nearness

MAX_INCLUDERS = 8
MAX_FILES_READ = 5_000  # for one file, nearest first

_INCLUDE = re.compile(r"""include\s*["<]([^"<>\n]+)[">]|\{\$[iI](?:nclude)?\s+'?([^\s}']+)""")


class Includers:
    """Goes by the text of include lines alone. Whether a unit really takes one shows when it is checked."""

    def __init__(self, project: Project, files: Files) -> None:
        self._project = project
        self._files = files
        self._names: dict[str, frozenset[str]] = {}

    def units_including(self, path: str) -> list[str]:
        # Nearly every .c file is a unit, so only its neighbours are searched.
        candidates = self._all_files if is_fragment(path) else list(_neighbours(path))
        nearest = sorted(candidates, key=lambda other: -nearness(path, other))
        return list(islice(self._units(path, nearest[:MAX_FILES_READ]), MAX_INCLUDERS))

    def _units(self, path: str, candidates: list[str]) -> Iterator[str]:
        chain = [path]
        for included in chain:
            name = os.path.basename(included)
            for other in candidates:
                if name in self._included_names(other) and other not in chain:
                    chain.append(other)
                    if self._project.commands(other) if self._project.database else not is_fragment(other):
                        yield other

    @cached_property
    def _all_files(self) -> list[str]:
        database = self._project.database
        return sorted(
            {*source_files(self._project.tree.top, [], []), *(database.commands if database else ())}
        )

    def _included_names(self, path: str) -> frozenset[str]:
        if path not in self._names:
            self._names[path] = frozenset()
            with suppress(InputError, LimitError):
                found = _INCLUDE.findall(self._files.read(path).text)
                self._names[path] = frozenset(os.path.basename(c or pascal) for c, pascal in found)
        return self._names[path]


def _neighbours(path: str) -> Iterable[str]:
    with suppress(OSError):
        return [entry.path for entry in os.scandir(os.path.dirname(path)) if language_of(entry.name)]
    return []
