"""What the editor says: its options at start-up, and its settings for each file."""

import os
from functools import reduce
from typing import Any

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from piclint.lsp.documents import innermost, path_of
from piclint.model.build import Link
from piclint.model.source import InputError
from piclint.project.settings import Settings, target_name

SECTION = "piclint"


class Options:
    def __init__(self, server: LanguageServer) -> None:
        self._server = server
        # Only the editor itself can say this, at start-up. Settings may come from the project's files.
        self.trusted = False
        self.wants_status = False
        self._sent: dict[str, Any] = {}

    def start(self, given: object) -> None:
        options = _table(given)
        self.trusted = options.get("trusted") is True
        self.wants_status = options.get("status") is True
        self._sent = _table(options.get("settings"))

    def take(self, settings: object) -> None:
        """From a client that sends its settings unasked."""
        self._sent = _table(_table(settings).get(SECTION, self._sent))

    def supports(self, capability: str) -> bool:
        given: object = self._server.client_capabilities
        return bool(reduce(lambda part, name: getattr(part, name, None), capability.split("."), given))

    def folders(self) -> dict[str, str]:
        """The workspace's folders: each real path with its URI."""
        workspace = self._server.workspace
        uris = [folder.uri for folder in workspace.folders.values()] or [workspace.root_uri or ""]
        return {os.path.realpath(path): uri for uri in uris if uri and (path := path_of(uri))}

    async def flags(self, uri: str, path: str) -> Settings:
        """The editor's settings for a file or folder, which act as flags do. Raises `InputError`."""
        values = self._sent
        if self.supports("workspace.configuration"):
            item = types.ConfigurationItem(scope_uri=uri, section=SECTION)
            answers = await self._server.workspace_configuration_async(types.ConfigurationParams([item]))
            values = values | _table(next(iter(answers or ()), None))
        try:
            return _settings(values, innermost(path, self.folders()) or os.path.dirname(path))
        except ValueError as error:
            raise InputError("the editor's settings", str(error)) from error


def _table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _settings(values: dict[str, Any], folder: str) -> Settings:
    targets, link, database = values.get("targets") or [], values.get("link"), values.get("databaseFolder")
    if link and link not in list(Link):
        raise ValueError(f"unknown link {link!r}; choose from {', '.join(Link)}")
    names = (target_name(str(name)) for name in (targets if isinstance(targets, list) else [targets]))
    database = os.path.expanduser(str(database or "").replace("${workspaceFolder}", folder))
    return Settings(
        targets=tuple(dict.fromkeys(names)),
        link=Link(link) if link else None,
        database=os.path.join(folder, database) if database else None,
        force_exclude=True,
    )
