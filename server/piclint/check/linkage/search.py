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
from piclint.project.database import Database
from piclint.project.discovery import source_files
from piclint.project.files import read_bytes
from piclint.project.version_script import SUFFIXES, is_version_script

MAX_FILES = 20_000
MAX_BYTES = 300 * 2**20
MAX_SCRIPT_BYTES = 2**20
MAX_KEPT_QUERIES = 5_000
_SIEVE = 5  # a library's names begin alike, so one pass over the tree serves many

Clues: TypeAlias = dict[str, Clue]  # by path
Statuses: TypeAlias = dict[str, tuple[int, ...] | None]
_UNREADABLE = Clue(is_unread=True)


@dataclass
class _Known:
    statuses: Statuses = field(default_factory=dict)
    clues: dict[Query, Clues] = field(default_factory=dict)


class TreeSearch:
    def __init__(
        self,
        tops: tuple[str, ...],
        database: Database | None,
        unsaved: Mapping[str, str],
        store: Store | None,
    ) -> None:
        """It searches the first of `tops` that is not too large."""
        self._tops = tops
        self._database = database
        self._unsaved = unsaved
        self._store = store
        self._key = tops, database and database.path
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
        named = (path for path in self._listed or () if path.endswith(SUFFIXES))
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
    def _listed(self) -> list[str] | None:
        also = (*FOREIGN_SUFFIXES, *LINKER_SCRIPTS, *SUFFIXES)
        lists = (list(islice(source_files(top, [], [], also), MAX_FILES + 1)) for top in self._tops)
        return next((paths for paths in lists if len(paths) <= MAX_FILES), None)

    @cached_property
    def _sources(self) -> tuple[Statuses, bool]:
        """Each with its status; and whether those are all."""
        units = list(self._database.commands if self._database else ())
        others = (*FOREIGN_SUFFIXES, *LINKER_SCRIPTS)
        listed = [path for path in self._listed or () if language_of(path) or path.endswith(others)]
        whole = None if self._listed is None else _statuses(listed + units)
        return (whole, True) if whole is not None else (_statuses(units[: MAX_FILES + 1]) or {}, False)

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

    def _renew(self, known: _Known, changed: Statuses) -> bool:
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


def _statuses(paths: list[str]) -> Statuses | None:
    """None if they are too much to search."""
    statuses = {path: settled_status(path) for path in dict.fromkeys(paths)}
    size = sum(status[2] if status else _size(path) for path, status in statuses.items())
    return statuses if size <= MAX_BYTES and len(statuses) <= MAX_FILES else None


def _are_alike(one: _Known, other: _Known) -> bool:
    return one.statuses == other.statuses and None not in one.statuses.values()


def _read(path: str, *limit: int) -> bytes | None:
    with suppress(InputError, LimitError):
        return read_bytes(path, *limit)
    return None


def _size(path: str) -> int:
    with suppress(OSError):
        return os.path.getsize(path)
    return 0
