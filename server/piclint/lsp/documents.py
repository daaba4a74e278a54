"""The files that are open in the editor."""

import asyncio
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from lsprotocol import types
from pygls.uris import to_fs_path

from piclint.languages import language_of
from piclint.lsp.session import Checked
from piclint.model.findings import Fix
from piclint.model.source import InputError, LimitError, SourceFile
from piclint.project.files import DiskFiles, is_within
from piclint.project.settings import Settings

_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}

# For a buffer whose name does not tell its language.
_SUFFIXES = {"c": ".c", "cpp": ".cpp"}
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")

Fixes = dict[object, tuple[Fix, ...]]  # by each finding's identity


@dataclass(frozen=True)
class Positions:
    """Between the checker's characters and the client's code units. Only CR and LF end a line."""

    encoding: str = "utf-16"

    def position(self, file: SourceFile, line: int, column: int) -> types.Position:
        """From a line and column that start at 1."""
        return types.Position(line - 1, self._units(self._mark(file, line) + file.line(line)[: column - 1]))

    def range(self, file: SourceFile, start: int, end: int) -> types.Range:
        return types.Range(
            self.position(file, *file.position(start)), self.position(file, *file.position(end))
        )

    def offset(self, file: SourceFile, position: types.Position) -> int:
        """A position past the end of its line, or of the file, means that end."""
        line = position.line + 1
        if line > len(file.line_starts):
            return len(file.text)
        mark = self._mark(file, line)
        codec, width = _CODECS[self.encoding]
        before = (mark + file.line(line)).encode(codec, "replace")[: position.character * width]
        return file.line_starts[line - 1] - len(mark) + len(before.decode(codec, "ignore"))

    def _units(self, text: str) -> int:
        codec, width = _CODECS[self.encoding]
        return len(text.encode(codec, "replace")) // width

    @staticmethod
    def _mark(file: SourceFile, line: int) -> str:
        """The byte order mark, which counts for a client that sends it as text."""
        return file.text[: file.line_starts[0]] if line == 1 else ""


@dataclass(eq=False)
class Document:
    uri: str
    file: SourceFile
    version: int
    just_saved: bool = False
    flags: Settings | None = None  # the editor's settings for it, once they were asked for
    checked: Checked | None = None  # None while it is out of date
    fixes: asyncio.Future[Fixes] | None = None  # worked out when first asked for
    # From the last check, for what cannot wait for the next.
    targets: tuple[str, ...] = ()
    headers: tuple[str, ...] = ()
    hopeless: frozenset[object] | None = None  # the findings that last had no safe fix in this file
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
    """As the checker spells it."""
    path = to_fs_path(uri)
    if path is None or "\0" in path:
        return None
    folder, name = os.path.split(path)
    return os.path.join(os.path.realpath(folder), name)


def innermost(path: str, folders: Iterable[str]) -> str | None:
    """The workspace folder that a path belongs to. One may lie inside another."""
    return max((folder for folder in folders if is_within(path, folder)), key=len, default=None)


def encodable(text: str) -> str:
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
        self._open[item.uri] = Document(item.uri, SourceFile(path, encodable(item.text)), item.version)
        return self._open[item.uri]

    def close(self, uri: str) -> Document | None:
        return self._open.pop(uri, None)

    def edit(self, document: Document, changes: Sequence[types.TextDocumentContentChangeEvent]) -> None:
        for change in changes:
            file, text = document.file, encodable(change.text)
            if isinstance(change, types.TextDocumentContentChangePartial):
                start, end = (self.positions.offset(file, p) for p in (change.range.start, change.range.end))
                text = file.text[:start] + text + file.text[end:]
            document.file = SourceFile(file.path, text)
