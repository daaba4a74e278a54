"""Keeps up with the editor: its start and end, its settings, its documents, and changes on the disk."""

from lsprotocol import types

from piclint.lsp.diagnostics import SOURCE, diagnostics
from piclint.lsp.documents import Positions, path_of
from piclint.lsp.locator import Locator
from piclint.lsp.server import Server


def register(server: Server) -> None:
    _follow_documents(server)
    _watch_disk(server)

    @server.feature(types.INITIALIZE)
    def initialize(params: types.InitializeParams) -> None:
        server.options.start(params.initialization_options)
        server.documents.positions = Positions(
            types.PositionEncodingKind(server.workspace.position_encoding).value
        )

    @server.feature(types.SHUTDOWN)
    def shutdown(params: None) -> None:
        server.was_shut_down = True

    @server.feature(types.WORKSPACE_DID_CHANGE_CONFIGURATION)
    def settings_changed(params: types.DidChangeConfigurationParams) -> None:
        server.options.take(params.settings)
        ask_again()

    @server.feature(types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS)
    def folders_changed(params: types.DidChangeWorkspaceFoldersParams) -> None:
        ask_again()

    def ask_again() -> None:
        for document in server.documents:
            document.flags = None
        server.checks.outdate_all()
        server.start(server.workspace_check.follow_settings())


def _follow_documents(server: Server) -> None:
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
            server.notice([] if _is_watching(server) else [path], [path])
        if document := server.documents.get(params.text_document.uri):
            document.just_saved = True
            server.checks.edited(document)

    @server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
    def closed(params: types.DidCloseTextDocumentParams) -> None:
        if document := server.documents.close(params.text_document.uri):
            server.checks.edited(document)
            server.publisher.push(document.uri, [])
            server.closed_files.show(document.path)
            server.start(server.workspace_check.renew())

    options = types.DiagnosticOptions(
        inter_file_dependencies=True, workspace_diagnostics=False, identifier=SOURCE
    )

    @server.feature(types.TEXT_DOCUMENT_DIAGNOSTIC, options)
    async def pull(params: types.DocumentDiagnosticParams) -> types.RelatedFullDocumentDiagnosticReport:
        """For the clients that prefer to ask."""
        document = server.documents.get(params.text_document.uri)
        checked = await server.checks.current(document) if document else None
        found = diagnostics(checked.path, checked.report, Locator(server.documents)) if checked else []
        return types.RelatedFullDocumentDiagnosticReport(found)


def _is_watching(server: Server) -> bool:
    return server.options.supports("workspace.did_change_watched_files.dynamic_registration")


def _watch_disk(server: Server) -> None:
    """For changes to headers, settings, version scripts, baselines and compile databases."""

    @server.feature(types.INITIALIZED)
    def subscribe(params: types.InitializedParams) -> None:
        # A header or a version script may have any name. The session knows which files it has read.
        everything = types.DidChangeWatchedFilesRegistrationOptions([types.FileSystemWatcher("**/*")])
        wanted = [types.Registration("files", types.WORKSPACE_DID_CHANGE_WATCHED_FILES, everything)]
        if _is_watching(server):
            server.client_register_capability(types.RegistrationParams(wanted))
        if server.options.supports("workspace.did_change_configuration.dynamic_registration"):
            wanted = [types.Registration("settings", types.WORKSPACE_DID_CHANGE_CONFIGURATION)]
            server.client_register_capability(types.RegistrationParams(wanted))

    @server.feature(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)
    def files_changed(params: types.DidChangeWatchedFilesParams) -> None:
        came_or_went: list[str] = []
        written: list[str] = []
        for event in params.changes:
            if path := path_of(event.uri):
                (written if event.type == types.FileChangeType.Changed else came_or_went).append(path)
        server.notice(came_or_went, written)
