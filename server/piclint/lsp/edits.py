"""A fix's edits as the client takes them."""

from difflib import SequenceMatcher
from functools import cache
from itertools import accumulate

from lsprotocol import types

from piclint.lsp.documents import encodable
from piclint.lsp.locator import Locator
from piclint.model.findings import Fix
from piclint.model.source import Files, SourceFile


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
