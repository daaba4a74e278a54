"""What all requests share."""

import asyncio
import logging
from collections.abc import Collection, Coroutine
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException, JsonRpcInternalError, JsonRpcInvalidRequest
from pygls.lsp.server import LanguageServer
from pygls.protocol import LanguageServerProtocol, lsp_method

from piclint import __version__
from piclint.lsp.checks import Checks, Rewrites
from piclint.lsp.diagnostics import Publisher
from piclint.lsp.documents import Documents, encodable
from piclint.lsp.options import Options
from piclint.lsp.workspace import Workspace


class _Protocol(LanguageServerProtocol):
    @lsp_method(types.TEXT_DOCUMENT_DID_CHANGE)
    def lsp_text_document__did_change(self, params: types.DidChangeTextDocumentParams) -> Any:
        """`Documents` holds the text, since pygls takes a form feed for the end of a line."""
        self.fm.features[types.TEXT_DOCUMENT_DID_CHANGE](params)

    def handle_message(self, message: Any) -> None:
        """pygls would leave a request after `shutdown` without an answer."""
        if self._shutdown and hasattr(message, "id") and hasattr(message, "method"):
            self._send_response(
                message.id, error=JsonRpcInvalidRequest("The server is shut down.").to_response_error()
            )
        else:
            super().handle_message(message)

    def _send_response(self, msg_id: Any, result: Any = None, error: Any = None) -> None:
        """Editors show a failed request in a pop-up. What was not expected is in the log by now."""
        is_unexpected = error is not None and error.code == JsonRpcInternalError.CODE
        super()._send_response(msg_id, result, None if is_unexpected else error)


class Server(LanguageServer):
    def __init__(self) -> None:
        super().__init__("piclint", __version__, protocol_cls=_Protocol)
        self.options = Options(self)
        self.documents = Documents(self.options.folders)
        self.publisher = Publisher(self, self.documents, self.options)
        self.checks = Checks(self.documents, self.options, self.publisher)
        self.rewrites = Rewrites(self.documents)
        self.workspace_check = Workspace(self.documents, self.options, self.publisher)
        self.closed_files = self.workspace_check.closed_files
        self.was_shut_down = False
        self._tasks: set[asyncio.Task[None]] = set()

    def start(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)  # the event loop holds it only weakly
        task.add_done_callback(self._tasks.discard)

    def notice(self, came_or_went: Collection[str], written: Collection[str]) -> None:
        """Of changes on the disk."""
        for path in {*came_or_went, *written}:
            self.closed_files.changed(path)
        self.publisher.mark_settings({*came_or_went, *written})
        self.start(self.workspace_check.renew())
        self.start(self.checks.notice(came_or_went, written))
        self.start(self.rewrites.notice(came_or_went, written))

    def say(self, message: str, kind: types.MessageType = types.MessageType.Info) -> None:
        # VS Code turns `[text](target)` in a message into a link, and messages quote the user's files.
        self.window_show_message(
            types.ShowMessageParams(kind, encodable(f"piclint: {message}").replace("](", "] ("))
        )

    def report_server_error(self, error: Exception, source: object) -> None:
        """In the editor's log, where pygls would raise a pop-up."""
        if isinstance(error, JsonRpcException):  # a refusal that the client was told of
            self.window_log_message(types.LogMessageParams(types.MessageType.Info, f"refused: {error}"))
            return
        logging.error("%s", error, exc_info=error)
        self.window_log_message(types.LogMessageParams(types.MessageType.Error, f"piclint failed: {error}"))
