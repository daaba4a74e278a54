"""From findings' places and fixes' edits to the client's URIs, ranges and edits."""

import os
from difflib import SequenceMatcher
from functools import cache
from itertools import accumulate
from pathlib import Path
from urllib.parse import quote

from lsprotocol import types

from piclint.lsp.documents import Documents, encodable, innermost
from piclint.model.findings import Fix
from piclint.model.source import BOM, Files, Place, SourceFile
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


def edit_for_fix(fix: Fix, locator: Locator, files: Files, versioned: bool) -> types.WorkspaceEdit:
    changes: dict[str, list[types.TextEdit]] = {}
    read = cache(files.read)
    for edit in fix.edits:
        extent = locator.range(edit.place_in(read(edit.path)))
        changes.setdefault(edit.path, []).append(types.TextEdit(extent, encodable(edit.text)))
    return _workspace_edit(changes, locator, versioned)


def edit_for_text(path: str, text: str, locator: Locator, versioned: bool) -> types.WorkspaceEdit:
    """Replaces only the lines that differ, so that the cursor and folds stay where they are."""
    file = locator.file(path)
    old, new = _lines(file), _lines(SourceFile(path, text))
    starts = [0, *accumulate(map(len, old))]
    edits = [
        types.TextEdit(locator.positions.range(file, starts[first], starts[last]), "".join(new[start:end]))
        for tag, first, last, start, end in SequenceMatcher(None, old, new).get_opcodes()
        if tag != "equal"
    ]
    return _workspace_edit({path: edits}, locator, versioned)


def _lines(file: SourceFile) -> list[str]:
    """With their endings. A byte order mark is a line by itself."""
    starts = file.line_starts
    return [file.text[start:end] for start, end in zip([0, *starts], [*starts, len(file.text)], strict=True)]


def _workspace_edit(
    changes: dict[str, list[types.TextEdit]], locator: Locator, versioned: bool
) -> types.WorkspaceEdit:
    """With versions, the client refuses an edit for text that has changed since."""
    if not versioned:
        return types.WorkspaceEdit(changes={locator.uri(path): edits for path, edits in changes.items()})

    def identifier(path: str) -> types.OptionalVersionedTextDocumentIdentifier:
        document = locator.documents.at(path)
        return types.OptionalVersionedTextDocumentIdentifier(
            locator.uri(path), document.version if document else None
        )

    return types.WorkspaceEdit(
        document_changes=[types.TextDocumentEdit(identifier(path), edits) for path, edits in changes.items()]
    )
