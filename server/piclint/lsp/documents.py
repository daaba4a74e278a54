"""The files that are open in the editor."""

import asyncio
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from urllib.parse import quote

from lsprotocol import types
from pygls.uris import to_fs_path

from piclint.engine.session import Checked
from piclint.languages import language_of
from piclint.lsp.positions import Positions
from piclint.model.findings import Fix
from piclint.model.source import BOM, InputError, LimitError, Place, SourceFile
from piclint.project.files import DiskFiles
from piclint.project.paths import is_within
from piclint.project.settings import Settings

# For a buffer whose name does not tell its language.
_SUFFIXES = {"c": ".c", "cpp": ".cpp"}
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")

Fixes = dict[object, tuple[Fix, ...]]  # by each finding's identity


@dataclass(eq=False)
class Document:
    uri: str
    file: SourceFile
    version: int
    just_saved: bool = False
    flags: Settings | None = None  # the editor's settings for it, once they were asked for
    checked: Checked | None = None  # None while it is out of date
    fixes: asyncio.Future[Fixes] | None = None  # worked out when first asked for
    generation: int = 0  # goes up whenever a check that is under way has come too late

    @property
    def path(self) -> str:
        return self.file.path

    def is_saved(self) -> bool:
        def skeleton(text: str) -> list[bytes]:
            """The editor may have decoded the file otherwise, or changed its line ends."""
            return text.encode("ascii", "ignore").splitlines()

        try:
            return skeleton(DiskFiles().read(self.path).text) == skeleton(self.file.text)
        except (InputError, LimitError):
            return False


def path_of(uri: str) -> str | None:
    """As the engine spells it."""
    path = to_fs_path(uri)
    if path is None or "\0" in path:
        return None
    folder, name = os.path.split(path)
    return os.path.join(os.path.realpath(folder), name)


def innermost(path: str, folders: Iterable[str]) -> str | None:
    """The workspace folder that a path belongs to. One may lie inside another."""
    return max((folder for folder in folders if is_within(path, folder)), key=len, default=None)


def printable(text: str) -> str:
    """Without the stand-ins for undecodable bytes, which strict JSON readers refuse."""
    return text if text.isascii() else _LONE_SURROGATE.sub("\ufffd", text)


class Documents:
    def __init__(self, folders: Callable[[], Mapping[str, str]]) -> None:
        """`folders` gives the workspace's folders: each real path with its URI."""
        self.folders = folders
        self.positions = Positions()
        self._open: dict[str, Document] = {}

    def __iter__(self) -> Iterator[Document]:
        return iter(list(self._open.values()))

    def get(self, uri: str) -> Document | None:
        return self._open.get(uri)

    def at(self, path: str) -> Document | None:
        return next((document for document in self if document.path == path), None)

    def buffers(self) -> dict[str, str]:
        return {document.path: document.file.text for document in self}

    def open(self, item: types.TextDocumentItem) -> Document | None:
        """None for a document that piclint has nothing to say about."""
        path = path_of(item.uri)
        if path is None and item.language_id in _SUFFIXES:  # never saved: it is checked in an empty folder
            path = os.path.join(os.path.dirname(os.devnull), "untitled", re.sub(r"\W", "-", item.uri), "new")
        if path is not None and language_of(path) is None:
            path += _SUFFIXES.get(item.language_id, "")
        if path is None or language_of(path) is None:
            return None
        # Through a linked folder, one file can be open twice. Each text must keep its own places and edits.
        while (twin := self.at(path)) and twin.uri != item.uri:
            path = "{} (copy){}".format(*os.path.splitext(path))
        self._open[item.uri] = Document(item.uri, SourceFile(path, printable(item.text)), item.version)
        return self._open[item.uri]

    def close(self, uri: str) -> Document | None:
        return self._open.pop(uri, None)

    def edit(self, document: Document, changes: Sequence[types.TextDocumentContentChangeEvent]) -> None:
        for change in changes:
            file, text = document.file, printable(change.text)
            if isinstance(change, types.TextDocumentContentChangePartial):
                start, end = (self.positions.offset(file, p) for p in (change.range.start, change.range.end))
                text = file.text[:start] + text + file.text[end:]
            document.file = SourceFile(file.path, text)


class Locator:
    """Places as the client counts them, in open and closed files alike. It lives for one answer."""

    def __init__(self, documents: Documents) -> None:
        self.documents = documents
        self.positions = documents.positions
        self.file = cache(self._file)
        self._folders = cache(documents.folders)

    def _file(self, path: str) -> SourceFile:
        """As the editor would show it."""
        if document := self.documents.at(path):
            return document.file
        try:
            return SourceFile(path, DiskFiles().read(path).text.removeprefix(BOM))
        except (InputError, LimitError):
            return SourceFile(path, "")

    def uri(self, path: str) -> str:
        """Under the name that the editor has for its folder, which may lead through a link."""
        if document := self.documents.at(path):
            return document.uri
        if folder := innermost(path, self._folders()):
            return (
                f"{self._folders()[folder].rstrip('/')}/{quote(os.fsencode(os.path.relpath(path, folder)))}"
            )
        return Path(os.path.abspath(path)).as_uri()

    def range(self, place: Place) -> types.Range:
        """A place with no columns is its whole line, without the indentation."""
        file, line = self.file(place.path), place.line or 1
        text = file.line(line)
        start = self.positions.position(file, line, place.column or len(text) - len(text.lstrip()) + 1)
        end = self.positions.position(file, place.end_line or line, place.end_column or len(text) + 1)
        return types.Range(start, end)

    def location(self, place: Place) -> types.Location:
        return types.Location(self.uri(place.path), self.range(place))
