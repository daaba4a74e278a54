"""`initialize`, `shutdown`, and changes to the editor's settings and folders."""

from lsprotocol import types

from piclint.lsp.positions import Positions
from piclint.lsp.server import Server
from piclint.lsp.workspace import withdraw_outdated


def register(server: Server) -> None:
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
        server.start(withdraw_outdated(server))
