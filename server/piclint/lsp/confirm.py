"""The command `piclint.confirmFile`, the only one that runs anything from the project."""

import asyncio
from dataclasses import replace

from lsprotocol import types

from piclint.lsp.documents import Document
from piclint.lsp.one_off import confirm_saved
from piclint.lsp.progress import progress
from piclint.lsp.server import Server

COMMAND = "piclint.confirmFile"
TITLE = "Confirm this file with the compiler"
_WARNING = types.MessageType.Warning


def register(server: Server) -> None:
    @server.command(COMMAND)
    async def confirm_file(*uris: str) -> None:
        document = server.documents.get(uris[0]) if uris else None
        if not server.options.trusted:
            server.say("confirming runs the project's compiler, so it needs a trusted workspace", _WARNING)
        elif not uris:
            server.say("this command needs a file's URI; use the code action on a finding instead", _WARNING)
        elif document is None:
            server.say("open a file that piclint reads, and confirm that", _WARNING)
        elif not document.is_saved():
            server.say("the compiler reads the saved file, so save this one first", _WARNING)
        else:
            async with progress(server, "piclint: compiling"):
                await _confirm(server, document)


async def _confirm(server: Server, document: Document) -> None:
    file = document.file
    flags = await server.options.flags(document.uri, file.path)
    report = await asyncio.to_thread(confirm_saved, file.path, flags)
    checked = await server.checks.current(document)
    if report.errors:
        server.say(str(report.errors[0]), _WARNING)
    elif checked is None or document.file is not file:
        server.say("the file changed while it was being compiled", _WARNING)
    else:
        document.checked = replace(checked, report=report)
        server.publisher.checked(document, document.checked)
        server.publisher.ask_for_pulls()
        server.say(report.notes[-1])
