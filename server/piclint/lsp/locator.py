"""From findings' places and fixes' edits to the client's URIs, ranges and edits."""

import os
from difflib import SequenceMatcher
from functools import cache
from itertools import accumulate
from pathlib import Path
from urllib.parse import quote

from lsprotocol import types

from piclint.lsp.documents import Documents, encodable, innermost
from piclint.lsp.options import Options
from piclint.model.findings import Fix
from piclint.model.source import BOM, Files, Place, SourceFile
from piclint.project.files import DiskFiles, read_or_empty, slashed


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
            inner = quote(os.fsencode(slashed(os.path.relpath(path, folder))))
            return f"{self._folders[folder].rstrip('/')}/{inner}"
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


def edit_for_fix(fix: Fix, own: str, locator: Locator, files: Files, options: Options) -> types.WorkspaceEdit:
    """One that reaches beyond the `own` file is shown before it is made."""
    changes: dict[str, list[types.TextEdit]] = {}
    read = cache(files.read)
    for edit in fix.edits:
        extent = locator.range(edit.place_in(read(edit.path)))
        changes.setdefault(edit.path, []).append(types.TextEdit(extent, encodable(edit.text)))
    made = workspace_edit(changes, locator, options)
    if changes.keys() - {own} and options.supports("workspace.workspace_edit.change_annotation_support"):
        made.change_annotations = {
            "fix": types.ChangeAnnotation(encodable(fix.title), needs_confirmation=True)
        }
        for change in (
            each for each in made.document_changes or () if isinstance(each, types.TextDocumentEdit)
        ):
            plain = (each for each in change.edits if isinstance(each, types.TextEdit))
            change.edits = [types.AnnotatedTextEdit("fix", each.range, each.new_text) for each in plain]
    return made


def edit_for_text(path: str, text: str, locator: Locator, options: Options) -> types.WorkspaceEdit:
    """Replaces only the lines that differ, so that the cursor and folds stay where they are."""
    file = locator.file(path)
    old, new = _lines(file), _lines(SourceFile(path, text))
    starts = [0, *accumulate(map(len, old))]
    edits = [
        types.TextEdit(locator.positions.range(file, starts[first], starts[last]), "".join(new[start:end]))
        for tag, first, last, start, end in SequenceMatcher(None, old, new).get_opcodes()
        if tag != "equal"
    ]
    return workspace_edit({path: edits}, locator, options)


def _lines(file: SourceFile) -> list[str]:
    """With their endings. A byte order mark is a line by itself."""
    starts = file.line_starts
    return [file.text[start:end] for start, end in zip([0, *starts], [*starts, len(file.text)], strict=True)]


def workspace_edit(
    changes: dict[str, list[types.TextEdit]], locator: Locator, options: Options
) -> types.WorkspaceEdit:
    """With versions, the client refuses an edit for text that has changed since."""
    if not options.supports("workspace.workspace_edit.document_changes"):
        return types.WorkspaceEdit(changes={locator.uri(path): edits for path, edits in changes.items()})

    def identifier(path: str) -> types.OptionalVersionedTextDocumentIdentifier:
        document = locator.documents.at(path)
        return types.OptionalVersionedTextDocumentIdentifier(
            locator.uri(path), document.version if document else None
        )

    return types.WorkspaceEdit(
        document_changes=[types.TextDocumentEdit(identifier(path), edits) for path, edits in changes.items()]
    )
