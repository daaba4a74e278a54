"""Documents being opened, changed, saved and closed."""

from lsprotocol import types

from piclint.lsp.documents import path_of
from piclint.lsp.server import Server
from piclint.lsp.watching import is_watching


def register(server: Server) -> None:
    @server.feature(types.TEXT_DOCUMENT_DID_OPEN)
    def opened(params: types.DidOpenTextDocumentParams) -> None:
        if document := server.documents.open(params.text_document):
            server.closed_files.hide(document.path)
            server.checks.edited(document)

    @server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
    def changed(params: types.DidChangeTextDocumentParams) -> None:
        if document := server.documents.get(params.text_document.uri):
            server.documents.edit(document, params.content_changes)
            document.version, document.just_saved = params.text_document.version, False
            server.closed_files.changed(document.path)
            server.checks.edited(document)

    @server.feature(types.TEXT_DOCUMENT_DID_SAVE)
    def saved(params: types.DidSaveTextDocumentParams) -> None:
        if path := path_of(params.text_document.uri):
            # Without watchers, a save is the only chance to find the files that have come or gone.
            server.notice([] if is_watching(server) else [path], [path])
        if document := server.documents.get(params.text_document.uri):
            document.just_saved = True
            server.checks.edited(document)

    @server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
    def closed(params: types.DidCloseTextDocumentParams) -> None:
        if document := server.documents.close(params.text_document.uri):
            server.checks.edited(document)
            server.publisher.push(document.uri, [])
            server.closed_files.show(document.path)
