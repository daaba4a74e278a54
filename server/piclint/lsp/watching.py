"""Changes on the disk: to headers, settings, version scripts, baselines and compile databases."""

from lsprotocol import types

from piclint.lsp.documents import path_of
from piclint.lsp.server import Server


def is_watching(server: Server) -> bool:
    return server.options.supports("workspace.did_change_watched_files.dynamic_registration")


def register(server: Server) -> None:
    @server.feature(types.INITIALIZED)
    def subscribe(params: types.InitializedParams) -> None:
        # A header or a version script may have any name. The session knows which files it has read.
        everything = types.DidChangeWatchedFilesRegistrationOptions([types.FileSystemWatcher("**/*")])
        wanted = [types.Registration("files", types.WORKSPACE_DID_CHANGE_WATCHED_FILES, everything)]
        if is_watching(server):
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
