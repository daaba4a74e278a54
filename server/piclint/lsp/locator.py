"""From findings' places to the client's URIs and ranges."""

import os
from functools import cache
from pathlib import Path
from urllib.parse import quote

from lsprotocol import types

from piclint.lsp.documents import Documents, innermost
from piclint.model.source import BOM, Place, SourceFile
from piclint.project.files import DiskFiles, read_or_empty


class Locator:
    """For open and closed files alike. It lives for one answer."""

    def __init__(self, documents: Documents) -> None:
        self.documents = documents
        self.positions = documents.positions
        self.file = cache(self._file)
        self._folders = documents.folders()

    def _file(self, path: str) -> SourceFile:
        """As the editor would show it."""
        if document := self.documents.at(path):
            return document.file
        return SourceFile(path, read_or_empty(DiskFiles(), path).text.removeprefix(BOM))

    def uri(self, path: str) -> str:
        """Under the name that the editor has for its folder, which may lead through a link."""
        if document := self.documents.at(path):
            return document.uri
        if folder := innermost(path, self._folders):
            return f"{self._folders[folder].rstrip('/')}/{quote(os.fsencode(os.path.relpath(path, folder)))}"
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
