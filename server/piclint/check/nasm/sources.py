"""Finds what a NASM file includes. Without the build's `-I`, that may lie anywhere in the tree."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import islice

from piclint.check.nasm.directives import outline
from piclint.model.build import Build
from piclint.model.source import Files, InputError, LimitError, SourceFile
from piclint.preprocessor.includes import canonical
from piclint.project.files import is_root
from piclint.project.tree import MAX_FOLDERS_SEARCHED, Tree


class Sources:
    """A file and all that it may include, in whichever branch. NASM 2.16's `-MD` leaves the includes out."""

    def __init__(self, main: SourceFile, build: Build, files: Files) -> None:
        self.main = main
        # A file that the database lacks borrows a C file's flags, and those may force a C header.
        self.forced = [path for path in build.search.forced if not path.endswith(".h")]
        self.by_name: dict[str, SourceFile] = {}
        self.missing: set[str] = set()
        self.was_searched = False  # for a file that lies in none of the usual folders
        self._build = build
        self._files = files
        own = os.path.dirname(main.path)
        self._folders = [*build.search.user, *([own] if build.configured else self._up_from(own))]
        wanted = [(name, main) for name in (*self.forced, *outline(main.text).includes)]
        for name, includer in wanted:
            if name not in self.by_name and (source := self._open(name, includer)):
                self.by_name[name] = source
                wanted += [(inner, source) for inner in outline(source.text).includes]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sources) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    @property
    def _identity(self) -> tuple[object, ...]:
        return *((each.path, each.text) for each in self.all), *self.options, frozenset(self.missing)

    @property
    def all(self) -> list[SourceFile]:
        return [self.main, *self.by_name.values()]

    @property
    def options(self) -> list[str]:
        """Those with which nasm finds the same files."""
        folders = (*self._folders, *self._build.search.guessed)
        return [*(f"-I{folder}/" for folder in folders), *(f"-P{path}" for path in self.forced)]

    @cached_property
    def tree(self) -> Tree:
        return Tree(self._build.search.tree or os.path.dirname(self.main.path))

    def _open(self, name: str, includer: SourceFile) -> SourceFile | None:
        def holds(folder: str) -> bool:
            return self._files.is_file(canonical(os.path.join(folder, name)))

        folder = next(filter(holds, self._folders), None)
        if folder is None and not self._build.configured and name not in self.missing:
            self.was_searched = True
            nearest = islice(self._around(os.path.dirname(includer.path)), MAX_FOLDERS_SEARCHED)
            folder = next(filter(holds, nearest), None)
            self._folders += [folder] if folder else []
        if folder is None:
            self.missing.add(name)
            return None
        with suppress(InputError, LimitError):  # nasm may yet read it
            return self._files.read(canonical(os.path.join(folder, name)))
        return None

    def _up_from(self, folder: str) -> Iterator[str]:
        yield folder
        while folder.startswith(os.path.join(self.tree.top, "")) and not is_root(folder):
            folder = os.path.dirname(folder)
            yield folder

    def _around(self, start: str) -> Iterator[str]:
        """The tree's folders, the nearest first, without those of other machines."""
        searched = None
        for above in self._up_from(start):
            queue = [above]
            for folder in queue:
                allowed = self.tree.targets_for(folder)
                if allowed is None or self._build.target in allowed:
                    yield folder
                with suppress(OSError):
                    inner = _subfolders(folder, os.stat(folder).st_mtime_ns)
                    queue += [path for path in inner if path != searched]
            searched = above


@lru_cache(maxsize=MAX_FOLDERS_SEARCHED)
def _subfolders(folder: str, modified: int) -> list[str]:
    return sorted(e.path for e in os.scandir(folder) if e.is_dir(follow_symlinks=False) and e.name[0] != ".")
