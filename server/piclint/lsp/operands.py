"""Inlay hints, highlights, references and rename, for the operands and labels of one statement."""

import re
from collections.abc import Iterator

from lsprotocol import types
from pygls.exceptions import JsonRpcInvalidParams

from piclint.languages import C, language_of
from piclint.lsp.documents import Document
from piclint.lsp.server import Server
from piclint.lsp.sketches import Entry, Piece, Sketch, sketch_at, sketches

MAX_HINT = 24  # characters

Edits = list[tuple[Piece, str]]


def c_document(server: Server, uri: str) -> Document | None:
    document = server.documents.get(uri)
    return document if document and language_of(document.path) is C else None


def text_edits(server: Server, document: Document, edits: Edits) -> list[types.TextEdit]:
    positions = server.documents.positions
    return [types.TextEdit(positions.range(document.file, old.start, old.end), new) for old, new in edits]


def register(server: Server) -> None:
    _register_hints(server)

    def under_cursor(
        params: types.TextDocumentPositionParams | types.RenameParams,
    ) -> tuple[Document, "_Named"] | None:
        document = c_document(server, params.text_document.uri)
        offset = server.documents.positions.offset(document.file, params.position) if document else 0
        sketch = sketch_at(document.file.text, offset) if document else None
        named = _named_at(sketch, offset) if sketch else None
        return (document, named) if document and named else None

    def ranges(document: Document, pieces: list[Piece]) -> list[types.Range]:
        return [server.documents.positions.range(document.file, each.start, each.end) for each in pieces]

    @server.feature(types.TEXT_DOCUMENT_DOCUMENT_HIGHLIGHT)
    def highlight(params: types.TextDocumentPositionParams) -> list[types.DocumentHighlight] | None:
        found = under_cursor(params)
        return found and list(map(types.DocumentHighlight, ranges(found[0], found[1].pieces)))

    @server.feature(types.TEXT_DOCUMENT_REFERENCES)
    def references(params: types.ReferenceParams) -> list[types.Location] | None:
        found = under_cursor(types.TextDocumentPositionParams(params.text_document, params.position))
        pieces = found[1].pieces[not params.context.include_declaration :] if found else []
        return found and [types.Location(found[0].uri, each) for each in ranges(found[0], pieces)]

    @server.feature(types.TEXT_DOCUMENT_PREPARE_RENAME)
    def prepare_rename(params: types.TextDocumentPositionParams) -> types.Range | None:
        found = under_cursor(params)
        return ranges(found[0], [found[1].at])[0] if found and found[1].can_be_renamed else None

    @server.feature(types.TEXT_DOCUMENT_RENAME)
    def rename(params: types.RenameParams) -> types.WorkspaceEdit | None:
        found = under_cursor(params)
        if found is None or not found[1].can_be_renamed:
            return None
        edits = text_edits(server, found[0], found[1].renamed(params.new_name))
        return types.WorkspaceEdit(changes={found[0].uri: edits})


def _register_hints(server: Server) -> None:
    @server.feature(types.TEXT_DOCUMENT_INLAY_HINT)
    def hints(params: types.InlayHintParams) -> list[types.InlayHint]:
        document, positions = c_document(server, params.text_document.uri), server.documents.positions
        if document is None:
            return []
        file = document.file
        first, last = (positions.offset(file, each) for each in (params.range.start, params.range.end))
        found = (hint for sketch in sketches(file.text, first, last) for hint in _hints(sketch))
        return [
            types.InlayHint(
                positions.position(file, *file.position(at)),
                label,
                padding_left=is_after,
                padding_right=not is_after,
            )
            for at, label, is_after in found
            if first <= at <= last
        ]


def _hints(sketch: Sketch) -> Iterator[tuple[int, str, bool]]:
    """Each with its offset, and whether it follows what it is about."""
    for piece, entry, end in sketch.uses:
        if entry and entry.expression not in ("", piece.text):
            yield end, entry.expression[:MAX_HINT] + "…" * (len(entry.expression) > MAX_HINT), True
    yield from (
        (each.start, f"%{'l' * (not each.constraint)}{each.number}", False) for each in sketch.entries
    )


class _Named:
    """An operand or a label, with its definition first among the `pieces`."""

    def __init__(self, sketch: Sketch, at: Piece, pieces: list[Piece], entry: Entry | None = None) -> None:
        self.at = at
        self.pieces = pieces
        self._sketch = sketch
        self._entry = entry

    @property
    def can_be_renamed(self) -> bool:
        """Not a label of C's, nor what code outside the statement may name."""
        sketch, entry = self._sketch, self._entry
        name = (entry.name.text if entry.name else None) if entry else self.at.text
        if entry and entry.constraint is None:
            return False
        outside = sketch.text[: sketch.start] + sketch.text[sketch.end :]
        if entry or self.at.text.isdigit():
            return (
                name is None
                or not sketch.has_macros
                or re.search(rf"%\w?\[{name}\]|\b{name}[bf]\b", outside) is None
            )
        return not sketch.has_macros and re.search(rf"\b{re.escape(self.at.text)}", outside) is None

    def renamed(self, name: str) -> Edits:
        sketch, entry = self._sketch, self._entry
        if self.at.text.endswith("%="):  # without it, a second copy of the statement would not assemble
            name = name.removesuffix("%=") + "%="
        taken = (
            [each.name.text for each in sketch.entries if each.name]
            if entry
            else [each[0].text for each in sketch.labels]
        )
        form = (
            r"\d+"
            if not entry and self.at.text.isdigit()
            else r"[A-Za-z_]\w*"
            if entry
            else r"[A-Za-z_.][\w.]*(%=)?"
        )
        if not re.fullmatch(form, name, re.ASCII) or (name in taken and name != self.at.text):
            raise JsonRpcInvalidParams("That name is taken in this statement, or cannot stand there.")
        return naming(sketch, entry, name) if entry else [(each, name) for each in self.pieces]


def naming(sketch: Sketch, entry: Entry, name: str) -> Edits:
    """Gives an operand a name, and has the template use that."""
    uses = (use.piece for use in sketch.uses if use.entry == entry)
    own = (entry.name, name) if entry.name else (Piece(entry.start, ""), f"[{name}] ")
    return [own, *((each, f"[{name}]" if each.text.isdigit() else name) for each in uses)]


def _named_at(sketch: Sketch, offset: int) -> _Named | None:
    for entry in sketch.entries:
        pieces = [entry.name or entry.constraint or Piece(entry.start, "")]
        pieces += [use.piece for use in sketch.uses if use.entry == entry]
        # The cursor may stand on the `%` or the modifier.
        near = (
            each
            for each in pieces
            if each.holds(offset) or re.fullmatch(r"%\w?\[?|[a-zA-Z\[]\[?", sketch.text[offset : each.start])
        )
        if at := next(near, None):
            return _Named(sketch, at, pieces, entry)
    for pieces in sketch.labels:
        if at := next((each for each in pieces if each.holds(offset)), None):
            return _Named(sketch, at, pieces)
    return None
