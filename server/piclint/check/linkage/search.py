"""Searches a tree for the files that may define a name, and remembers what each file gave."""

import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import TypeAlias

from piclint.check.inputs import settled_status
from piclint.check.store import Store
from piclint.languages import language_of
from piclint.languages.clues import FOREIGN_SUFFIXES, LINKER_SCRIPTS, Clue, Query, clue
from piclint.model.source import InputError, LimitError, decode, encode
from piclint.project.builds import Project
from piclint.project.discovery import source_files
from piclint.project.files import read_bytes
from piclint.project.version_script import SUFFIXES, is_version_script

MAX_FILES = 20_000
MAX_BYTES = 300 * 2**20
MAX_SCRIPT_BYTES = 2**20
MAX_KEPT_QUERIES = 5_000
_SIEVE = 5  # a library's names begin alike, so one pass over the tree serves many

Clues: TypeAlias = dict[str, Clue]  # by path
_UNREADABLE = Clue(defines=True)


@dataclass
class _Known:
    statuses: dict[str, tuple[int, ...] | None] = field(default_factory=dict)
    clues: dict[Query, Clues] = field(default_factory=dict)


class TreeSearch:
    def __init__(self, project: Project, unsaved: Mapping[str, str], store: Store | None) -> None:
        self._project = project
        self._unsaved = unsaved
        self._store = store
        self._key = project.tree.top, project.database and project.database.path
        self._texts: dict[str, bytes | None] = {}
        self._sieved: dict[bytes, list[str]] = {}
        self._in_buffers: dict[str, tuple[str, dict[Query, Clue | None]]] = {}

    def clues(self, query: Query, besides: str | None = None) -> Clues:
        """In name order. The file that is being typed in is best left out, since it would be read anew."""
        if query not in self._known.clues:
            self._search(query)
        found: dict[str, Clue | None] = dict(self._known.clues[query])
        for path in self._unsaved:
            if path != besides and path in self._known.statuses:
                found[path] = self._in_buffer(query, path)
        return {path: each for path, each in sorted(found.items()) if each and path != besides}

    @property
    def is_whole(self) -> bool:
        """Whether every file is searched, and not only the compile database's units."""
        return self._sources[1]

    @cached_property
    def version_scripts(self) -> list[str]:
        named = (path for path in self._listed if path.endswith(SUFFIXES) and len(self._listed) <= MAX_FILES)
        return [path for path in named if is_version_script(decode(_read(path, MAX_SCRIPT_BYTES) or b""))]

    def rest(self) -> None:
        """Frees the tree's text."""
        self._texts.clear()
        self._sieved.clear()

    def notice(self, written: Collection[str]) -> bool:
        """Whether these files now give other clues."""
        paths = [path for path in written if "_known" in vars(self) and path in self._known.statuses]
        self.rest()
        return bool(paths) and self._renew(self._known, {path: settled_status(path) for path in paths})

    @cached_property
    def _listed(self) -> list[str]:
        also = (*FOREIGN_SUFFIXES, *LINKER_SCRIPTS, *SUFFIXES)
        return list(islice(source_files(self._project.tree.top, [], [], also), MAX_FILES + 1))

    @cached_property
    def _sources(self) -> tuple[dict[str, tuple[int, ...] | None], bool]:
        """Each with its status; and whether those are all."""
        units = list(self._project.database.commands if self._project.database else ())
        others = (*FOREIGN_SUFFIXES, *LINKER_SCRIPTS)
        listed = [path for path in self._listed if language_of(path) or path.endswith(others)]
        for paths, is_whole in ((listed + units, True), (units, False)):
            if len(self._listed if is_whole else paths) <= MAX_FILES:
                statuses = {path: settled_status(path) for path in dict.fromkeys(paths)}
                if sum(status[2] if status else _size(p) for p, status in statuses.items()) <= MAX_BYTES:
                    return statuses, is_whole
        return {}, False

    @cached_property
    def _known(self) -> _Known:
        statuses = self._sources[0]
        known: _Known = (self._store and self._store.load("names", self._key)) or _Known()
        gone = known.statuses.keys() - statuses.keys()
        changed = {path: new for path, new in statuses.items() if not new or new != known.statuses.get(path)}
        if len(known.clues) > MAX_KEPT_QUERIES or len(changed) > len(statuses) // 2:
            return _Known(dict(statuses))
        for path in gone:
            del known.statuses[path]
            for clues in known.clues.values():
                clues.pop(path, None)
        self._renew(known, changed)
        if self._store and (gone or any(changed.values())):
            self._store.save("names", self._key, known)
        return known

    def _renew(self, known: _Known, changed: Mapping[str, tuple[int, ...] | None]) -> bool:
        differs = False
        known.statuses |= changed
        for path in changed if known.clues else ():
            data = _read(path)
            text = None if data is None else decode(data)
            for query, clues in known.clues.items():
                found = _UNREADABLE if text is None else clue(query, path, text)
                differs |= found != clues.pop(path, None)
                clues.update({path: found} if found else {})
        return differs

    def _search(self, query: Query) -> None:
        known = self._known
        # Another worker may have searched meanwhile.
        if (stored := self._store and self._store.load("names", self._key)) and _are_alike(stored, known):
            known.clues |= stored.clues
        if query not in known.clues:
            word = encode(query.word)
            texts = ((path, self._text(path)) for path in self._holding(word[:_SIEVE]))
            found = (
                (path, _UNREADABLE if data is None else clue(query, path, decode(data)))
                for path, data in texts
                if data is None or word in data
            )
            known.clues[query] = {path: each for path, each in found if each}
            if self._store:
                self._store.save("names", self._key, known)

    def _holding(self, start: bytes) -> list[str]:
        if start not in self._sieved:
            texts = ((path, self._text(path)) for path in self._known.statuses)
            self._sieved[start] = [path for path, data in texts if data is None or start in data]
        return self._sieved[start]

    def _text(self, path: str) -> bytes | None:
        if path not in self._texts:
            self._texts[path] = _read(path)
        return self._texts[path]

    def _in_buffer(self, query: Query, path: str) -> Clue | None:
        text = self._unsaved[path]
        if path not in self._in_buffers or self._in_buffers[path][0] is not text:
            self._in_buffers[path] = text, {}
        clues = self._in_buffers[path][1]
        if query not in clues:
            clues[query] = clue(query, path, text)
        return clues[query]


def _are_alike(one: _Known, other: _Known) -> bool:
    return one.statuses == other.statuses and None not in one.statuses.values()


def _read(path: str, *limit: int) -> bytes | None:
    """None if it may hold anything, as a unit does that the build has yet to generate."""
    with suppress(InputError, LimitError):
        return read_bytes(path, *limit)
    return None


def _size(path: str) -> int:
    with suppress(OSError):
        return os.path.getsize(path)
    return 0
